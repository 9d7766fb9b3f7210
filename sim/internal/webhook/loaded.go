package webhook

import (
	"context"
	"errors"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/backend"
)

// probeName sorts before the names that people choose, since mutating webhooks are called in that order.
const probeName = "0.probe.applysim.invalid"

// AwaitLoaded waits until a server has loaded the webhook configurations stored so far. A real one does so a moment
// after it answers, and says nothing when it has. A configuration made after the others shows that it has them all.
func AwaitLoaded(ctx context.Context, from backend.Backend, server backend.Server, config *rest.Config) error {
	if from.Name() == "memory" {
		return nil // It has no lag, and the probe would be logged to its user's stderr.
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	metadata, stored := metav1.ObjectMeta{Name: probeName}, client.AdmissionregistrationV1()
	if !server.Disables(backend.MutatingWebhooks) {
		err = probe(ctx, client, stored.MutatingWebhookConfigurations(), func(hook admissionv1.ValidatingWebhook) *admissionv1.MutatingWebhookConfiguration {
			return &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metadata, Webhooks: []admissionv1.MutatingWebhook{AsMutating(hook)}}
		})
	}
	if err == nil && !server.Disables(backend.ValidatingWebhooks) {
		err = probe(ctx, client, stored.ValidatingWebhookConfigurations(), func(hook admissionv1.ValidatingWebhook) *admissionv1.ValidatingWebhookConfiguration {
			return &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metadata, Webhooks: []admissionv1.ValidatingWebhook{hook}}
		})
	}
	if err != nil {
		return fmt.Errorf("waiting for the server to load its webhooks: %w", err)
	}
	return nil
}

// AsMutating is the same webhook in the mutating phase.
func AsMutating(hook admissionv1.ValidatingWebhook) admissionv1.MutatingWebhook {
	return admissionv1.MutatingWebhook{
		Name: hook.Name, ClientConfig: hook.ClientConfig, Rules: hook.Rules, FailurePolicy: hook.FailurePolicy, MatchPolicy: hook.MatchPolicy,
		NamespaceSelector: hook.NamespaceSelector, ObjectSelector: hook.ObjectSelector, SideEffects: hook.SideEffects,
		TimeoutSeconds: hook.TimeoutSeconds, AdmissionReviewVersions: hook.AdmissionReviewVersions, MatchConditions: hook.MatchConditions,
	}
}

type configurations[T any] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}

// probe stores a webhook whose condition fails for one object, so that a dry run of that is refused with no call.
// The object's name is new each time, since an earlier probe may still be loaded.
func probe[T any](ctx context.Context, client kubernetes.Interface, stored configurations[T], holding func(admissionv1.ValidatingWebhook) T) (err error) {
	name := "probe-" + rand.String(12)
	if _, err := stored.Create(ctx, holding(admissionv1.ValidatingWebhook{
		Name: probeName, ClientConfig: ClientConfig("/"), AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{nodev1.GroupName}, APIVersions: []string{"v1"}, Resources: []string{"runtimeclasses"}},
		}},
		MatchConditions: []admissionv1.MatchCondition{{Name: "probe", Expression: fmt.Sprintf("request.name == %q && object.isProbe == true", name)}},
	}), metav1.CreateOptions{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stored.Delete(ctx, probeName, metav1.DeleteOptions{})) }()
	class := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Handler: "probe"}
	return wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := client.NodeV1().RuntimeClasses().Create(ctx, class, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		// If something before the probe refuses every write, then that is loaded, and nothing after it matters.
		if _, refused := errors.AsType[*apierrors.StatusError](err); refused {
			return true, nil
		}
		return false, err
	})
}
