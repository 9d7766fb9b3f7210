package law

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/scenario"
)

// grace is how long the truth must have stood before a waiter is blamed for missing it.
const grace = 30 * time.Second

// knownKinds are those of whose readiness there is one opinion.
var knownKinds = []string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "Job.batch", "Pod", "PersistentVolumeClaim", "Service"}

// waitsRightly holds a waiter to the truth. That it is not early is an invariant already.
func (h hearing) waitsRightly() *Breach {
	wait := h.Result.Steps[h.Step].Wait
	excused, claims := h.disturbance()
	if wait == nil || excused || slices.ContainsFunc(h.faults, func(fault *scenario.Fault) bool { return fault.Delay != 0 || fault.Kill }) ||
		!h.step.Wait.Deleted && slices.ContainsFunc(h.step.Wait.Objects, h.isDebatable) {
		return nil
	}
	breach := func(says string, verdicts ...scenario.Verdict) *Breach {
		return &Breach{Law: "waiter-is-not-" + wait.Grade, Says: says, Expect: scenario.Expect{Verdict: verdicts}, Needs: claims}
	}
	stood := wait.TruthSeconds != nil && wait.Seconds-*wait.TruthSeconds > grace.Seconds()
	switch {
	case wait.Grade == "hung" && stood:
		return breach("A wait ends when its objects are ready.", scenario.VerdictReady)
	case wait.Grade == "blind" && stood:
		return breach("A wait ends when one of its objects has failed.", scenario.VerdictFailed)
	case wait.Grade == "false-alarm" && !slices.ContainsFunc(h.step.Wait.Objects, func(name string) bool { return h.stuck[h.named(name)] }):
		found := breach("A wait fails only if one of its objects has.", scenario.VerdictReady, scenario.VerdictTimeout)
		found.Law = "no-false-alarm"
		return found
	case wait.Grade == "late" && h.who.Has(scenario.FeatureElapsed):
		found := breach("A wait ends soon after the truth is out.", scenario.Verdict(wait.Verdict))
		found.Expect.Elapsed = &scenario.Elapsed{Max: new(scenario.Duration(time.Duration(*wait.TruthSeconds*float64(time.Second)) + grace))}
		return found
	}
	return nil
}

// isDebatable says whether sound waiters differ on an object: whether to wait on, or to give up.
func (h hearing) isDebatable(name string) bool {
	ref := h.named(name)
	before, after := h.object(ref)
	past := h.stored[ref]
	if past == nil || !same(before, after) || !same(past.live, after) || terminating(after) || len(h.step.Wait.Rules) > 0 {
		return true
	}
	paused, _, _ := unstructured.NestedBool(after.Object, "spec", "paused")
	suspended, _, _ := unstructured.NestedBool(after.Object, "spec", "suspend")
	return paused || suspended || !slices.Contains(knownKinds, ref.GroupKind().String()) && !h.scripted[ref]
}

func (h hearing) namesBlocker() *Breach {
	wait := h.Result.Steps[h.Step].Wait
	if excused, _ := h.disturbance(); wait == nil || excused || wait.Verdict == string(scenario.VerdictReady) ||
		len(h.step.Wait.Objects) > 1 || !h.who.Has(scenario.FeatureReason) {
		return nil
	}
	if name := h.named(h.step.Wait.Objects[0]).Name; !strings.Contains(wait.Reason, name) {
		return &Breach{
			Law: "blocker-is-named", Says: "A wait that does not end in ready names the object that it was for.",
			Expect: scenario.Expect{Verdict: scenario.Verdicts{scenario.VerdictFailed, scenario.VerdictTimeout}, Reason: name},
		}
	}
	return nil
}
