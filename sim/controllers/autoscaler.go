package controllers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// autoscalerPeriod is how often the real controller looks at each autoscaler.
const autoscalerPeriod = 15 * time.Second

// A scaler is the controller's memory of one autoscaler.
type scaler struct {
	generation int64
	// lookedAt is the last look, and due the next if there is a reason for one.
	lookedAt, due time.Time
	history       scaleHistory
}

// An autoscaling is one look at an autoscaler.
type autoscaling struct {
	set   *Set
	entry *entry
	// hpa is a copy, whose status is worked on and then saved.
	hpa *autoscalingv2.HorizontalPodAutoscaler
}

// syncAutoscaler acts on a new spec at once, and on anything else at the next of the
// real controller's regular looks. It skips the looks that would change nothing.
func (s *Set) syncAutoscaler(ctx context.Context, e *entry, stored *autoscalingv2.HorizontalPodAutoscaler) error {
	if e.scaler == nil {
		e.scaler = &scaler{generation: -1}
	}
	memory, target := e.scaler, stored.Spec.ScaleTargetRef
	kind := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).GroupKind()
	s.await(e, Ref{Group: kind.Group, Kind: kind.Kind, Namespace: stored.Namespace, Name: target.Name})
	if memory.generation == stored.Generation {
		if memory.due.IsZero() {
			memory.due = s.now.Add(autoscalerPeriod - s.now.Sub(memory.lookedAt)%autoscalerPeriod)
		}
		if s.waitUntil(e, memory.due) {
			return nil
		}
	}
	a := &autoscaling{set: s, entry: e, hpa: stored.DeepCopy()}
	failure := a.look(ctx, kind)
	if failure != nil && !refused(failure) {
		return failure
	}
	if !equality.Semantic.DeepEqual(a.hpa.Status, stored.Status) {
		if err := s.updateStatus(ctx, a.hpa, controllerManager); err != nil {
			return err
		}
	}
	memory.generation, memory.lookedAt, memory.due = stored.Generation, s.now, time.Time{}
	return failure
}

func (a *autoscaling) look(ctx context.Context, kind schema.GroupKind) error {
	s, spec, status := a.set, a.hpa.Spec, &a.hpa.Status
	r, err := s.resolve(kind.WithVersion(""))
	if err != nil {
		return err
	}
	var scale *autoscalingv1.Scale
	if r == nil {
		err = &refusal{fmt.Errorf("no matches for kind %q in group %q", kind.Kind, kind.Group)}
	} else {
		scale, err = s.readScale(ctx, r, a.hpa.Namespace, spec.ScaleTargetRef.Name)
	}
	if refused(err) {
		a.setCondition(autoscalingv2.AbleToScale, false, "FailedGetScale", "the HPA controller was unable to get the target's current scale: "+err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	a.setCondition(autoscalingv2.AbleToScale, true, "SucceededGetScale", "the HPA controller was able to get the target's current scale")
	current := scale.Spec.Replicas
	a.entry.scaler.history.resume(current, s.now)
	status.ObservedGeneration, status.CurrentReplicas = &a.hpa.Generation, current
	desired, decided := a.decide(scale)
	if !decided {
		return nil
	}
	if desired != current {
		scale.Spec.Replicas = desired
		if err := s.writeScale(ctx, r, scale); err != nil {
			a.setCondition(autoscalingv2.AbleToScale, false, "FailedUpdateScale", "the HPA controller was unable to update the target scale: "+err.Error())
			return err
		}
		a.entry.scaler.history.changes = append(a.entry.scaler.history.changes, sample{desired - current, s.now})
		a.setCondition(autoscalingv2.AbleToScale, true, "SucceededRescale", fmt.Sprintf("the HPA controller was able to update the target scale to %d", desired))
		if desired == 0 {
			a.setCondition(autoscalingv2.ScaledToZero, true, "ScaledToZero", "the HPA controller scaled the workload to zero")
		} else {
			a.setCondition(autoscalingv2.ScaledToZero, false, "NotScaledToZero", "the HPA controller did not scale the workload to zero")
		}
		status.LastScaleTime = ptr.To(s.stamp())
	}
	status.DesiredReplicas = desired
	return nil
}

// decide gives the replicas that the workload should have now, unless that takes metrics and there are none.
func (a *autoscaling) decide(scale *autoscalingv1.Scale) (desired int32, decided bool) {
	spec, current := a.hpa.Spec, scale.Spec.Replicas
	floor := ptr.Deref(spec.MinReplicas, 1)
	load, measured := a.set.loads[a.entry.ref]
	switch zeroed := a.condition(autoscalingv2.ScaledToZero); {
	case current == 0 && (zeroed == nil || zeroed.Status != corev1.ConditionTrue):
		a.setCondition(autoscalingv2.ScalingActive, false, "ScalingDisabled", "scaling is disabled since the replica count of the target is zero")
		return 0, true
	case current > spec.MaxReplicas:
		return spec.MaxReplicas, true
	case current < floor && current > 0:
		return floor, true
	case scale.Status.Selector == "":
		a.setCondition(autoscalingv2.ScalingActive, false, "InvalidSelector", "the HPA target's scale is missing a selector")
		return 0, false
	case !measured:
		a.setCondition(autoscalingv2.ScalingActive, false, fmt.Sprintf("FailedGet%sMetric", spec.Metrics[0].Type),
			"the HPA was unable to compute the replica count: no load has been scripted")
		return 0, false
	}
	a.setCondition(autoscalingv2.ScalingActive, true, "ValidMetricFound", "the HPA was able to successfully calculate a replica count from the scripted load")
	step := a.entry.scaler.history.step(spec, current, load, a.set.now)
	a.setCondition(autoscalingv2.AbleToScale, true, step.stabilization, scaleMessages[step.stabilization])
	a.setCondition(autoscalingv2.ScalingLimited, step.limit != withinRange, step.limit, scaleMessages[step.limit])
	if step.unfinished {
		a.set.agenda.add(a.entry)
	}
	return max(step.replicas, floor), true
}

func (a *autoscaling) condition(kind autoscalingv2.HorizontalPodAutoscalerConditionType) *autoscalingv2.HorizontalPodAutoscalerCondition {
	conditions := a.hpa.Status.Conditions
	if at := slices.IndexFunc(conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool { return c.Type == kind }); at >= 0 {
		return &conditions[at]
	}
	return nil
}

func (a *autoscaling) setCondition(kind autoscalingv2.HorizontalPodAutoscalerConditionType, holds bool, reason, message string) {
	if a.condition(kind) == nil {
		a.hpa.Status.Conditions = append(a.hpa.Status.Conditions, autoscalingv2.HorizontalPodAutoscalerCondition{Type: kind})
	}
	condition := a.condition(kind)
	if condition.Status != conditionStatus(holds) {
		condition.LastTransitionTime = a.set.stamp()
	}
	condition.Status, condition.Reason, condition.Message = conditionStatus(holds), reason, message
}

// readScale gives a refusal for an object that is absent or has no scale.
func (s *Set) readScale(ctx context.Context, r *resource, namespace, name string) (*autoscalingv1.Scale, error) {
	if len(content.IsPathSegmentName(name)) > 0 {
		return nil, &refusal{apierrors.NewNotFound(r.GroupResource(), name)}
	}
	scale := &autoscalingv1.Scale{}
	err := send(ctx, s.client.Get().AbsPath(r.path(namespace, name, "scale")), false, scale)
	if _, unanswered := errors.AsType[*noAnswer](err); err != nil && !unanswered {
		return nil, &refusal{err}
	}
	return scale, err
}

func (s *Set) writeScale(ctx context.Context, r *resource, scale *autoscalingv1.Scale) error {
	body, err := json.Marshal(scale)
	if err != nil {
		return err
	}
	request := s.client.Put().AbsPath(r.path(scale.Namespace, scale.Name, "scale")).Param("fieldManager", controllerManager).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	sent := &metav1.ObjectMeta{Namespace: scale.Namespace, Name: scale.Name, ResourceVersion: scale.ResourceVersion}
	if err := s.write(ctx, r, sent, request, nil); err != nil {
		return err
	}
	_, err = s.fetch(ctx, r, scale.Namespace, scale.Name, s.now)
	return err
}
