package server

import (
	"fmt"
	"slices"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/util/flowcontrol"
	applyflowcontrol "k8s.io/client-go/applyconfigurations/flowcontrol/v1"
)

// markDanglingFlows says in each FlowSchema's status whether its priority
// level exists, as kube-apiserver does. No request is ever queued.
func (s *Server) markDanglingFlows() error {
	informers := s.informers().Flowcontrol().V1()
	flows, err := informers.FlowSchemas().Lister().List(labels.Everything())
	if err != nil {
		return err
	}
	for _, flow := range flows {
		level := flow.Spec.PriorityLevelConfiguration.Name
		status, reason, finding := flowcontrolv1.ConditionFalse, "Found", "and it exists"
		if _, err := informers.PriorityLevelConfigurations().Lister().Get(level); err != nil {
			status, reason, finding = flowcontrolv1.ConditionTrue, "NotFound", "but there is no such object"
		}
		message := fmt.Sprintf("This FlowSchema references the PriorityLevelConfiguration object named %q %s", level, finding)
		if slices.ContainsFunc(flow.Status.Conditions, func(c flowcontrolv1.FlowSchemaCondition) bool {
			return c.Type == flowcontrolv1.FlowSchemaConditionDangling && c.Status == status && c.Message == message
		}) {
			continue
		}
		condition := applyflowcontrol.FlowSchemaCondition().WithType(flowcontrolv1.FlowSchemaConditionDangling).
			WithStatus(status).WithReason(reason).WithMessage(message).WithLastTransitionTime(metav1.NewTime(s.clock.Now()))
		_, err := s.client().FlowcontrolV1().FlowSchemas().ApplyStatus(s.base,
			applyflowcontrol.FlowSchema(flow.Name).WithStatus(applyflowcontrol.FlowSchemaStatus().WithConditions(condition)),
			metav1.ApplyOptions{FieldManager: flowcontrol.ConfigConsumerAsFieldManager, Force: true})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
