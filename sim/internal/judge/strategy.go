package judge

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// switches are PipeCD's annotations, in rising precedence.
var switches = []struct {
	annotation, on, off string
	strategy            scenario.Strategy
}{
	{"pipecd.dev/server-side-apply", "true", "false", scenario.ServerSide},
	{"pipecd.dev/sync-by-replace", "enabled", "disabled", scenario.Replace},
	{"pipecd.dev/force-sync-by-replace", "enabled", "disabled", scenario.ForceReplace},
}

// strategyOf is empty for a manifest whose annotation has a value that the subject must refuse.
// To a subject without the feature, the annotations are like any other.
func (s *step) strategyOf(manifest *unstructured.Unstructured) scenario.Strategy {
	strategy := s.Strategy
	if manifest == nil || !s.Subject.Has(scenario.FeatureAnnotations) {
		return strategy
	}
	for _, each := range switches {
		switch value := object.PathOf("metadata", "annotations", each.annotation).In(manifest.Object); {
		case value == each.on:
			strategy = each.strategy
		case value == each.off && strategy == each.strategy:
			strategy = scenario.ClientSide
		case value != nil && value != each.off:
			return ""
		}
	}
	return strategy
}

func (o *Object) isReplaced() bool {
	return o.Strategy == scenario.Replace || o.Strategy == scenario.ForceReplace
}

// historyOf adds this step to an object's history.
func (s *step) historyOf(o *Object) record.History {
	next := o.History
	for _, write := range o.Writes {
		if !write.BySubject() || !object.SameUID(write.Before, write.After) || write.Before.GetResourceVersion() != write.After.GetResourceVersion() {
			write.Request = journal.Entry{}
			next.Writes = append(next.Writes, write)
		}
	}
	switch {
	case s.Pods != nil && s.Named[s.Pods.Of] == o.Object:
		next.WasStuck = next.WasStuck || s.Pods.Stuck != ""
	case s.Status != nil && s.Named[s.Status.Of] == o.Object:
		next.IsScripted = !slices.ContainsFunc(s.Status.Script, func(at scenario.StatusAt) bool { return !at.Observed })
	case len(o.Writes) > 0 || o.Manifest != nil && !s.dryRun():
		next.IsScripted = false
	}
	if s.stores() && s.prunes(o) {
		next.Stored, next.Good = nil, nil
	}
	if left := o.Left(); left != nil && (o.LastWrite() >= 0 && len(next.Manifests) > 0 || o.Manifest != nil && !s.dryRun() && (o.LastWrite() >= 0 || len(o.Unstored) == 0)) {
		next.UID = left.GetUID()
	}
	if o.Manifest == nil || s.dryRun() {
		return next
	}
	if s.stores() {
		next.Good = o.Manifest
	}
	if next.Namespace = s.Apply.Namespace; len(o.Unstored) == 0 {
		next.Stored = o.Manifest
	}
	if len(next.Manifests) == 0 || next.Manifests[len(next.Manifests)-1] != o.Manifest {
		next.Manifests = append(next.Manifests, o.Manifest)
	}
	steady := !object.SameUID(o.found, o.After) || object.SameUID(next.Left, o.After) && next.Strategy == o.Strategy
	if next.Strategy = ""; !s.failed() || next.Left == nil {
		next.Left = o.After
	}
	if steady && !s.failed() && !o.Edited() {
		next.Strategy = o.Strategy
	}
	return next
}
