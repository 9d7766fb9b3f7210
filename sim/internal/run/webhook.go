package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/internal/webhook"
	"github.com/applysim/applysim/sim/scenario"
)

// webhooks lets the server call the scenario's stand-ins, if it has any, and nothing else.
func (r *Runner) webhooks() backend.Webhooks {
	if !slices.ContainsFunc(r.scenario.Steps, func(step scenario.Step) bool { return step.Webhook != nil }) {
		return backend.Webhooks{}
	}
	r.standIns.clock = r.timeline
	return backend.Webhooks{Handler: &r.standIns}
}

// webhook stores a configuration for a stand-in, so that it is the server that matches writes, calls, and heeds the failure policy.
func (r *Runner) webhook(ctx context.Context, step scenario.Step) error {
	client, err := kubernetes.NewForConfig(r.Config())
	if err != nil {
		return err
	}
	hook := step.Webhook
	mutating, validating := client.AdmissionregistrationV1().MutatingWebhookConfigurations(), client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	switch earlier := r.standIns.end(hook.Name); {
	case earlier == nil:
	case earlier.Patch != nil:
		err = mutating.Delete(ctx, hook.Name, metav1.DeleteOptions{})
	default:
		err = validating.Delete(ctx, hook.Name, metav1.DeleteOptions{})
	}
	if err == nil && !hook.Remove {
		metadata, stored := metav1.ObjectMeta{Name: hook.Name}, r.configurationOf(hook, r.standIns.add(hook, step.Line()))
		if hook.Patch != nil {
			_, err = mutating.Create(ctx, &admissionv1.MutatingWebhookConfiguration{
				ObjectMeta: metadata, Webhooks: []admissionv1.MutatingWebhook{webhook.AsMutating(stored)},
			}, metav1.CreateOptions{})
		} else {
			_, err = validating.Create(ctx, &admissionv1.ValidatingWebhookConfiguration{
				ObjectMeta: metadata, Webhooks: []admissionv1.ValidatingWebhook{stored},
			}, metav1.CreateOptions{})
		}
	}
	if err != nil {
		return fmt.Errorf("storing the webhook %s: %w", hook.Name, err)
	}
	return webhook.AwaitLoaded(ctx, r.options.Backend, r.options.Cluster.Server(true), r.Config())
}

func (r *Runner) configurationOf(hook *scenario.Webhook, path string) admissionv1.ValidatingWebhook {
	stored := admissionv1.ValidatingWebhook{
		Name: hook.Name, ClientConfig: webhook.ClientConfig(path), AdmissionReviewVersions: []string{"v1"},
		SideEffects: new(admissionv1.SideEffectClassNone), FailurePolicy: new(admissionv1.FailurePolicyType(cmp.Or(hook.FailurePolicy, "Fail"))),
		// The longest that is allowed: real time must decide nothing.
		TimeoutSeconds: new(int32(30)),
	}
	if hook.When != "" {
		stored.MatchConditions = []admissionv1.MatchCondition{{Name: "when", Expression: hook.When}}
	}
	var operations []admissionv1.OperationType
	for _, operation := range hook.Operations {
		operations = append(operations, admissionv1.OperationType(operation))
	}
	if operations == nil {
		operations = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}
	}
	for _, text := range hook.Kinds {
		kind, _ := r.scenario.Kind(text) // Loading has checked it.
		// A kind that nothing defines is never written.
		if resource, known := r.mapper.Known(kind); known {
			stored.Rules = append(stored.Rules, admissionv1.RuleWithOperations{
				Operations: operations, Rule: admissionv1.Rule{APIGroups: []string{kind.Group}, APIVersions: []string{"*"}, Resources: []string{resource.Resource}},
			})
		}
	}
	return stored
}
