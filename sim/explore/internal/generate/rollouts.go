package generate

import (
	"fmt"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/explore/internal/mutate"
	"github.com/applysim/applysim/sim/scenario"
)

func (m *model) isWorkload() bool {
	ref := m.Ref()
	return ref.Group == "apps" && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, ref.Kind)
}

// takesTime says whether a pods step can govern the object.
func (m *model) takesTime() bool {
	kind, _, _ := unstructured.NestedString(m.Object.Object, "spec", "type")
	return m.isWorkload() || m.crd == nil &&
		(slices.Contains([]string{"ReplicaSet", "Job", "Pod", "PersistentVolumeClaim"}, m.Ref().Kind) || m.Ref().Kind == "Service" && kind == "LoadBalancer")
}

func (g *Generator) canAwait(m *model) bool {
	return g.who.Waiter != nil && (m.isWorkload() || g.who.Has(scenario.FeatureWaitAnyKind) && (m.takesTime() || m.crd != nil))
}

// rollouts builds a scenario of releases that take time, each of which the subject waits for.
func (s *builder) rollouts() {
	workloads := slices.DeleteFunc(slices.Clone(s.awaited), func(m *model) bool { return !m.isWorkload() })
	if len(workloads) > 0 && s.Chance(45) {
		s.pickMembers(workloads, 1)
	} else {
		s.pickMembers(s.awaited, 3)
	}
	s.prepare(false)
	for round := range 2 + s.IntN(2) {
		for _, m := range s.members {
			s.pace(m)
			s.reviseRollout(m, round)
		}
		s.add(scenario.Step{Apply: s.rolloutApply()})
		for _, m := range s.members {
			if m.crd != nil {
				s.script(m)
			}
		}
		s.interfere(s.anyone())
		s.wait()
	}
	if m := s.anyone(); s.maybe(scenario.FeatureWaitDeleted, 15) {
		s.holdAndDelete(m)
		s.add(scenario.Step{Wait: &scenario.Wait{Objects: []string{m.name}, Deleted: true, Timeout: s.seconds(30, 90)}})
	}
}

// rolloutApply asks for no feature of a subject with no applier, so that the harness can do the apply in its place.
func (s *builder) rolloutApply() *scenario.Apply {
	apply := &scenario.Apply{Objects: s.objects()}
	if apply.Force = s.who.Applier != nil && s.has(scenario.FeatureForce); s.who.Applier != nil && s.has(scenario.FeatureRecreate) {
		apply.OnImmutable = scenario.Recreate
	}
	return apply
}

func (s *builder) pace(m *member) {
	if !m.takesTime() {
		return
	}
	pods := &scenario.Pods{Of: m.name}
	if s.Chance(25) {
		pods.Stuck = mutate.Pick(s.Dice, "ImagePullBackOff", "CrashLoopBackOff")
	} else {
		pods.ReadyAfter = s.seconds(0, 5, 15, 25)
	}
	if m.isWorkload() && s.Chance(35) {
		pods.ControllerLag = s.seconds(3, 15)
	}
	if m.isWorkload() && s.Chance(20) {
		pods.TerminateAfter = s.seconds(5, 15)
	}
	if m.Ref().Kind == "Job" {
		pods.RunFor, pods.ExitCode = s.seconds(5, 20), mutate.Pick[int32](s.Dice, 0, 0, 1)
	}
	s.add(scenario.Step{Pods: pods})
}

// reviseRollout changes a workload's pods, how many there are, or how they are replaced.
func (s *builder) reviseRollout(m *member, round int) {
	if !m.isWorkload() {
		// Only a subject that can recreate has a way to run a Job or a Pod again.
		if round > 0 && s.who.Applier != nil && s.maybe(scenario.FeatureRecreate, 50) {
			m.desired = s.valid(m, mutate.TouchImmutable)
		}
		return
	}
	for range s.IntN(3) {
		// A plain apply cannot take every change, and one that the harness makes must succeed.
		if round == 0 || s.who.Applier != nil {
			m.desired = s.mutated(m.desired, m.shape, mutate.Repace, true)
		}
	}
	if round > 0 && s.Chance(80) {
		m.desired = with(m.desired, fmt.Sprint(round+1), "spec", "template", "metadata", "annotations", "release")
	}
}

// script plays a custom resource's controller, which reports through a Ready condition.
func (s *builder) script(m *member) {
	moment := func(after scenario.Duration, truth scenario.Truth, ready string) scenario.StatusAt {
		return scenario.StatusAt{After: after, Truth: truth, Observed: true, Status: scenario.Content{
			"conditions": []any{scenario.Content{
				"type": "Ready", "status": ready, "reason": "Scripted", "message": "", "lastTransitionTime": "2000-01-01T00:00:00Z",
			}},
		}}
	}
	status := &scenario.Status{Of: m.name, Script: []scenario.StatusAt{moment(0, "progressing", "False")}}
	if s.Chance(80) {
		status.Script = append(status.Script, moment(s.seconds(5, 25), "ready", "True"))
	}
	if m.reportsConditions() {
		s.add(scenario.Step{Status: status})
	}
}

// reportsConditions says whether a custom kind's status has room for a script.
func (m *model) reportsConditions() bool {
	status := m.shape.Field("status")
	return m.shape.KeepsUnknown() || status.KeepsUnknown() || status.Declares("conditions") && status.Declares("observedGeneration")
}

// interfere has something happen between an apply and its wait, or during the wait.
func (s *builder) interfere(m *member) {
	s.Choose(
		when(true, 55, func() {}),
		when(true, 10, func() { s.add(scenario.Step{Advance: new(s.seconds(4, 20, 700))}) }),
		when(m.scales(), 15, func() {
			edit := s.scale(m)
			edit.After = s.seconds(0, 3, 12)
			s.write(edit)
		}),
		when(true, 7, func() { s.holdAndDelete(m) }),
		when(true, 18, func() {
			fault := &scenario.Fault{Optional: true, Verb: "read", Skip: s.IntN(3)}
			s.Choose(
				when(true, 3, func() { fault.Status, fault.Times = http.StatusInternalServerError, 1+s.IntN(2) }),
				when(true, 1, func() { fault.LoseReply = true }),
				when(true, 1, func() { fault.Verb, fault.Skip, fault.DropWatch = "watch", 0, true }),
			)
			s.add(scenario.Step{Fault: fault})
		}),
	)
}

func (s *builder) wait() {
	wait := &scenario.Wait{Timeout: s.seconds(20, 90, 180)}
	for _, m := range s.members {
		wait.Objects = append(wait.Objects, m.name)
	}
	s.add(scenario.Step{Wait: wait})
}
