package scenario

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/sim/internal/predicate"
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

const (
	// These keep a slip of the keyboard from simulating a million pods, or a million polls.
	maxReplicas     = 10_000
	maxPodsPerApply = 50_000
	maxTimeout      = Duration(24 * time.Hour)
)

func (c *completion) checkStep(step Step) {
	if !c.exactlyOne(step.at, "a step", step.verbs(), "apply, edit, pods, status, wait, advance, merge or fault") {
		return
	}
	at := step.at.At(step.Verb())
	switch {
	case step.Apply != nil:
		c.checkApply(at, step.Apply)
	case step.Edit != nil:
		c.checkEdit(at, step.Edit)
	case step.Pods != nil:
		c.checkPods(at, step.Pods)
	case step.Load != nil:
		c.checkLoad(at, step.Load)
	case step.Status != nil:
		c.checkStatus(at, step.Status)
	case step.Wait != nil:
		c.checkWait(at, step.Wait)
	case step.Merge != nil:
		c.checkMerge(at, step.Merge)
	case step.Fault != nil:
		c.checkFault(at, step.Fault)
	}
	if step.Expect != nil {
		c.checkExpect(step)
	}
}

func (c *completion) exactlyOne(at yamlfile.Node, what string, found []string, choices string) bool {
	switch len(found) {
	case 0:
		c.refuse(at, "%s needs one of %s", what, choices)
	case 1:
		return true
	default:
		c.refuse(at, "%s takes only one of %s", what, strings.Join(found, " and "))
	}
	return false
}

func (c *completion) checkApply(at yamlfile.Node, apply *Apply) {
	if len(apply.manifests) == 0 && !apply.Prune {
		c.refuse(at, `there is nothing to apply; give "files" or "objects"`)
	}
	var pods int64
	for _, manifest := range apply.manifests {
		pods += c.checkReplicas(at, manifest.Ref(), manifest.Object.Object)
	}
	if pods > maxPodsPerApply {
		c.refuse(at, "the manifests ask for %d pods in all, over the limit of %d", pods, maxPodsPerApply)
	}
}

// podCounts are the fields under spec that say how many pods a workload of each group makes.
var podCounts = map[string][]string{"apps": {"replicas"}, "batch": {"parallelism", "completions"}}

func podsAskedFor(ref Ref, object Content) (pods int64, err error) {
	for _, field := range podCounts[ref.Group] {
		count, _, _ := unstructured.NestedInt64(object, "spec", field)
		if count > maxReplicas {
			return 0, fmt.Errorf("%s asks for %d %s, over the limit of %d", ref, count, field, maxReplicas)
		}
		pods = max(pods, count)
	}
	return pods, nil
}

func (c *completion) checkReplicas(at yamlfile.Node, ref Ref, object Content) (pods int64) {
	pods, err := podsAskedFor(ref, object)
	if err != nil {
		c.refuse(at, "%v", err)
	}
	return pods
}

func (c *completion) checkEdit(at yamlfile.Node, edit *Edit) {
	writes := given(map[string]bool{
		"patch": edit.Patch != nil, "apply": edit.Apply != nil, "create": edit.Create != nil, "delete": edit.Delete != "",
	})
	if !c.exactlyOne(at, "an edit", writes, "patch, apply, create or delete") {
		return
	}
	edit.Manager = cmp.Or(edit.Manager, defaultManager)
	if edit.Manager == SubjectManager {
		c.refuse(at.At("manager"), "%q stands for the subject; an edit is by someone else", SubjectManager)
	}
	for _, key := range given(map[string]bool{
		"force":       edit.Force && edit.Apply == nil,
		"subresource": edit.Subresource != "" && edit.Patch == nil && edit.Apply == nil,
		"propagation": edit.Propagation != "" && edit.Delete == "",
	}) {
		c.refuse(at.At(key), "%q means nothing beside %q", key, writes[0])
	}

	if edit.Delete != "" && edit.Delete != "true" {
		edit.target, _ = c.ref(at.At("delete"), edit.Delete)
	}
	if edit.Object != "" {
		named, ok := c.ref(at.At("object"), edit.Object)
		if edit.target == (Ref{}) {
			edit.target = named
		} else if ok && named.identity() != edit.target.identity() {
			c.refuse(at.At("object"), "%q writes %s, not %s", writes[0], edit.target, edit.Object)
		}
	} else if edit.Patch != nil || edit.Delete == "true" {
		c.refuse(at, `%q needs an "object"`, writes[0])
	}
	for _, written := range []Content{edit.Patch, edit.Apply, edit.Create} {
		c.checkReplicas(at, edit.target, written)
	}
}

func (c *completion) checkPods(at yamlfile.Node, pods *Pods) {
	kinds := []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Pod", "PersistentVolumeClaim", "Service", "Ingress"}
	if ref, ok := c.ref(at.At("of"), pods.Of); ok && !slices.Contains(kinds, ref.Kind) {
		c.refuse(at.At("of"), "a %s has no pods; name one of %s", ref.Kind, strings.Join(kinds, ", "))
	}
	c.checkWritten(at.At("of"), pods.Of)
	if pods.Stuck != "" && pods.ReadyAfter != 0 {
		c.refuse(at, `pods are either "stuck" or "readyAfter" some time, not both`)
	}
}

func (c *completion) checkLoad(at yamlfile.Node, load *Demand) {
	if ref, ok := c.ref(at.At("of"), load.Of); ok && ref.GroupKind().String() != "HorizontalPodAutoscaler.autoscaling" {
		c.refuse(at.At("of"), "a %s measures no load; name a HorizontalPodAutoscaler", ref.Kind)
	}
	c.checkWritten(at.At("of"), load.Of)
	if load.Replicas < 0 {
		c.refuse(at.At("replicas"), "a load cannot call for %d replicas", load.Replicas)
	}
}

func (c *completion) checkStatus(at yamlfile.Node, status *Status) {
	c.ref(at.At("of"), status.Of)
	c.checkWritten(at.At("of"), status.Of)
	if len(status.Script) == 0 {
		c.refuse(at.At("script"), "the script is empty")
	}
	for i := 1; i < len(status.Script); i++ {
		if status.Script[i].After < status.Script[i-1].After {
			c.refuse(at.At("script").Index(i), `"after" counts from the step, so it cannot go down`)
		}
	}
}

func (c *completion) checkWait(at yamlfile.Node, wait *Wait) {
	if wait.Timeout == 0 && !at.At("timeout").IsNull() {
		c.refuse(at.At("timeout"), "the timeout must be more than no time")
	}
	if wait.Timeout = cmp.Or(wait.Timeout, defaultTimeout); wait.Timeout > maxTimeout {
		c.refuse(at.At("timeout"), "%s is over the limit of %s for one wait", wait.Timeout, maxTimeout)
	}
	if len(wait.Objects) == 0 {
		c.refuse(at.At("objects"), "there is nothing to wait for")
	}
	awaited := map[schema.GroupKind]bool{}
	for i, name := range wait.Objects {
		ref, _ := c.ref(at.At("objects").Index(i), name)
		awaited[ref.GroupKind()] = true
		if wait.Deleted {
			c.checkWritten(at.At("objects").Index(i), name)
		}
	}
	for _, kind := range sortedKeys(wait.Rules) {
		if ruled, err := c.Kind(kind); err != nil {
			c.refuse(at.At("rules", kind), "%v", err)
		} else if wait.Deleted || !awaited[ruled.GroupKind()] {
			c.refuse(at.At("rules", kind), "the rule would judge nothing: this step waits for no %s to be ready", kind)
		}
		c.checkRule(at.At("rules", kind, "ready"), wait.Rules[kind].Ready)
		if failed := wait.Rules[kind].Failed; failed != "" {
			c.checkRule(at.At("rules", kind, "failed"), failed)
		}
	}
}

func (c *completion) checkRule(at yamlfile.Node, expression string) {
	if err := predicate.CheckRule(expression); err != nil {
		c.refuse(at, "%v", err)
	}
}

func (c *completion) checkMerge(at yamlfile.Node, merge *Merge) {
	c.note(checkType(at.At("desired"), merge.Desired))
	if merge.CRD != nil {
		if manifest, err := manifestAt(at.At("crd"), merge.CRD); c.note(err) && manifest.Ref().GroupVersionKind != definitionKind {
			c.refuse(at.At("crd"), `"crd" must be a %s of %s`, definitionKind.Kind, definitionKind.GroupVersion())
		}
	}
}

func (c *completion) checkFault(at yamlfile.Node, fault *Fault) {
	c.exactlyOne(at, "a fault", given(map[string]bool{
		"status": fault.Status != 0, "delay": fault.Delay != 0, "loseReply": fault.LoseReply,
		"dropWatch": fault.DropWatch, "before": len(fault.Before) > 0, "kill": fault.Kill,
	}), "status, delay, loseReply, dropWatch, before or kill")
	if fault.Status != 0 && (fault.Status < http.StatusBadRequest || http.StatusText(fault.Status) == "") {
		c.refuse(at.At("status"), "%d is not an HTTP error such as 409, 429 or 500", fault.Status)
	}
	if fault.RetryAfter != 0 && fault.Status != http.StatusTooManyRequests && fault.Status < http.StatusInternalServerError {
		c.refuse(at.At("retryAfter"), `"retryAfter" goes with a status of 429 or 5xx`)
	}
	if fault.DropWatch {
		if fault.Verb != "" && fault.Verb != "watch" {
			c.refuse(at.At("verb"), `"dropWatch" disturbs only watches`)
		}
		fault.Verb = "watch"
	}
	if fault.Times == 0 && !at.At("times").IsNull() {
		c.refuse(at.At("times"), "a fault happens at least once")
	}
	fault.Verb, fault.Times = cmp.Or(fault.Verb, "any"), cmp.Or(fault.Times, 1)
	if fault.Object != "" {
		c.ref(at.At("object"), fault.Object)
		if fault.Optional {
			c.checkWritten(at.At("object"), fault.Object)
		}
	}
	for i := range fault.Before {
		c.checkEdit(at.At("before").Index(i), &fault.Before[i])
	}
}

// Written lists every manifest that the subject or anyone else writes.
func (s *Scenario) Written() []*unstructured.Unstructured {
	var written []*unstructured.Unstructured
	for _, step := range s.Steps {
		if step.Apply != nil {
			for _, manifest := range step.Apply.manifests {
				written = append(written, manifest.Object)
			}
		}
		for _, edit := range step.Edits() {
			for _, object := range []Content{edit.Apply, edit.Create} {
				if object != nil {
					written = append(written, &unstructured.Unstructured{Object: object})
				}
			}
		}
	}
	return written
}

// Edits lists the writes by others that a step makes or arranges.
func (s Step) Edits() []Edit {
	switch {
	case s.Edit != nil:
		return []Edit{*s.Edit}
	case s.Fault != nil:
		return s.Fault.Before
	}
	return nil
}
