package law

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/explore/internal/generate"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// arrives is convergence: an apply fails only for a cause.
func (h hearing) arrives() *Breach {
	refusals := h.Result.Steps[h.Step].Errors
	excused, claims := h.disturbance()
	if len(refusals) == 0 || len(h.step.Apply.Manifests()) == 0 || excused || slices.ContainsFunc(refusals, h.justified) {
		return nil
	}
	// Admission may forbid a change that it would allow in a new object, such as a claim's growth.
	if slices.ContainsFunc(h.Entries, func(entry journal.Entry) bool { return entry.Code == http.StatusForbidden }) {
		return nil
	}
	for _, each := range h.Objects {
		if h.obstructs(each.Ref, each.Before, each.After) {
			return nil
		}
	}
	for _, manifest := range h.step.Apply.Manifests() {
		if !knowsAnnotations(manifest.Object) || pinsAnAddress(manifest.Object) && h.Result.Steps[h.Step].Outcomes[manifest.Ref().String()] == string(scenario.Failed) {
			return nil
		}
		switch _, err := h.dryRun(manifest.Object, nil); {
		case err == nil || apierrors.IsAlreadyExists(err):
		case (meta.IsNoMatchError(err) || apierrors.IsNotFound(err)) && h.provides(manifest.Ref(), err):
			claims = append(claims, scenario.FeatureOrdering)
		default:
			return nil
		}
	}
	expect := scenario.Expect{Objects: map[string]scenario.ExpectedObject{}}
	for _, manifest := range h.step.Apply.Manifests() {
		_, after := h.object(manifest.Ref())
		expect.Objects[h.name(manifest.Ref())] = scenario.ExpectedObject{Exists: new(after != nil || !h.step.Apply.DryRun)}
	}
	return &Breach{
		Law: "converges", Says: "An apply succeeds when nothing stands in its way.",
		Expect: expect, Needs: slices.Compact(claims),
	}
}

// justified says whether the server's refusal is one that the step gave no means to get past.
func (h hearing) justified(refusal reports.Refusal) bool {
	apply := h.step.Apply
	anyNamed := func(holds func(live *unstructured.Unstructured) bool) bool {
		return slices.ContainsFunc(apply.Manifests(), func(manifest scenario.Manifest) bool {
			before, after := h.object(manifest.Ref())
			live := cmp.Or(after, before)
			return live != nil && refusal.Object == (scenario.Manifest{Object: live}).Ref().String() && holds(live)
		})
	}
	switch scenario.Class(refusal.Class) {
	case scenario.ClassInvalid:
		// To get past a leftover, the subject might have to take away what someone else wrote.
		return !refusal.Leftover || anyNamed(h.hasOthers)
	case scenario.ClassTooLarge:
		return true
	case scenario.ClassConflict:
		return len(refusal.Conflicts) > 0 && !apply.Force
	case scenario.ClassImmutable:
		return apply.OnImmutable != scenario.Recreate || !apply.AllowDataLoss && anyNamed(mayHoldData)
	}
	return false
}

// obstructs says whether an object is in a state that a subject may give up on.
func (h hearing) obstructs(ref scenario.Ref, before, after *unstructured.Unstructured) bool {
	past := h.stored[identity(ref)]
	applied := slices.ContainsFunc(h.step.Apply.Manifests(), func(manifest scenario.Manifest) bool { return identity(manifest.Ref()) == identity(ref) })
	switch {
	case !applied && past == nil:
		return false
	case terminating(before) || terminating(after):
		return true
	case h.raced(ref) && after != nil && !same(before, after) && h.hasOthers(after):
		return true // Someone else's object has taken the name.
	case after == nil || past != nil && same(past.live, after):
		return after != nil && h.othersControl(after)
	}
	return h.othersControl(after) || h.hasOthers(after) && !h.who.Has(scenario.FeatureAdopt)
}

func (h hearing) othersControl(live *unstructured.Unstructured) bool {
	return metav1.GetControllerOf(live) != nil && slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != h.who.Manager() && strings.Contains(content.Render(entry.FieldsV1), `"f:ownerReferences"`)
	})
}

// provides says whether the step itself holds the namespace or the definition that is missing, and the subject claims to apply that first.
func (h hearing) provides(ref scenario.Ref, missing error) bool {
	return h.who.Has(scenario.FeatureOrdering) && !h.step.Apply.DryRun && slices.ContainsFunc(h.step.Apply.Manifests(), func(other scenario.Manifest) bool {
		if meta.IsNoMatchError(missing) {
			return other.Object == h.Case.Scenario.Definition(ref.GroupKind()) && ref.Namespace == ""
		}
		return other.Ref().Kind == "Namespace" && other.Ref().Name == ref.Namespace
	})
}

var pinned = regexp.MustCompile(`"(nodePort|healthCheckNodePort|clusterIPs?)":\[?"?\d`)

// pinsAnAddress is for a Service, whose dry run does not show that an address or a port is taken or out of range.
func pinsAnAddress(manifest *unstructured.Unstructured) bool {
	return manifest.GetKind() == "Service" && pinned.MatchString(content.Render(manifest.Object["spec"]))
}

// knowsAnnotations is false for a strategy annotation that a subject may refuse.
func knowsAnnotations(manifest *unstructured.Unstructured) bool {
	for key, value := range manifest.GetAnnotations() {
		if strings.HasPrefix(key, annotationPrefix) && generate.Annotations[key] != value {
			return false
		}
	}
	return true
}

// dryRun asks what would come of creating a manifest, or of replacing the live object with it.
func (h hearing) dryRun(manifest, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	cluster, err := generate.StrictClient(h.Cluster)
	sent := manifest.DeepCopy()
	sent.SetNamespace(cmp.Or(sent.GetNamespace(), scenario.DefaultNamespace))
	switch {
	case err != nil:
	case live == nil:
		err = cluster.Create(h.ctx, sent, client.DryRunAll)
	default:
		sent.SetResourceVersion(live.GetResourceVersion())
		err = cluster.Update(h.ctx, sent, client.DryRunAll)
	}
	if _, refused := errors.AsType[*apierrors.StatusError](err); err != nil && !refused && !meta.IsNoMatchError(err) {
		h.Err = err
	}
	return sent, err
}
