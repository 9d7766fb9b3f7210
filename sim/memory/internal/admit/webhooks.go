package admit

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/namespace"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/object"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/utils/ptr"
)

// webhookWarning stands where the webhook plugins would. It calls nobody, and
// tells the client about each webhook whose rules and selectors match.
type webhookWarning struct {
	*admission.Handler
	cluster Cluster
}

func newWebhookWarning(cluster Cluster) webhookWarning {
	return webhookWarning{admission.NewHandler(admission.Create, admission.Update, admission.Delete), cluster}
}

// Admit and not Validate, so that a write refused as invalid is warned about
// too: a mutating webhook might have mended it.
func (w webhookWarning) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	if rules.IsExemptAdmissionConfigurationResource(a) {
		return nil
	}
	hooks, err := w.hooks()
	for _, hook := range hooks {
		if matchesRules(hook, a, o) && w.matchesSelectors(hook, a) {
			warning.AddWarning(ctx, "", fmt.Sprintf("admission webhook %q of %q was not called: webhooks are not modelled by applysim's memory backend",
				hook.GetName(), hook.GetConfigurationName()))
		}
	}
	return err
}

func (w webhookWarning) hooks() ([]webhook.WebhookAccessor, error) {
	informers := w.cluster.Informers().Admissionregistration().V1()
	mutating, err := informers.MutatingWebhookConfigurations().Lister().List(labels.Everything())
	if err != nil {
		return nil, err
	}
	validating, err := informers.ValidatingWebhookConfigurations().Lister().List(labels.Everything())
	var hooks []webhook.WebhookAccessor
	for _, configuration := range mutating {
		for i := range configuration.Webhooks {
			hooks = append(hooks, webhook.NewMutatingWebhookAccessor("", configuration.Name, &configuration.Webhooks[i]))
		}
	}
	for _, configuration := range validating {
		for i := range configuration.Webhooks {
			hooks = append(hooks, webhook.NewValidatingWebhookAccessor("", configuration.Name, &configuration.Webhooks[i]))
		}
	}
	return hooks, err
}

// matchesSelectors counts a selector that cannot be evaluated as a match.
func (w webhookWarning) matchesSelectors(hook webhook.WebhookAccessor, a admission.Attributes) bool {
	namespaces := namespace.Matcher{NamespaceLister: w.cluster.Informers().Core().V1().Namespaces().Lister(), Client: w.cluster.Client()}
	if matched, err := namespaces.MatchNamespaceSelector(hook, a); err == nil && !matched {
		return false
	}
	matched, err := (&object.Matcher{}).MatchObjectSelector(hook, a)
	return matched || err != nil
}

func matchesRules(hook webhook.WebhookAccessor, a admission.Attributes, o admission.ObjectInterfaces) bool {
	resources := []schema.GroupVersionResource{a.GetResource()}
	if ptr.Deref(hook.GetMatchPolicy(), admissionv1.Equivalent) == admissionv1.Equivalent {
		resources = append(resources, o.GetEquivalentResourceMapper().EquivalentResourcesFor(a.GetResource(), a.GetSubresource())...)
	}
	return slices.ContainsFunc(hook.GetRules(), func(rule admissionv1.RuleWithOperations) bool {
		return slices.ContainsFunc(resources, func(resource schema.GroupVersionResource) bool {
			return (&rules.Matcher{Rule: rule, Attr: asResource{a, resource}}).Matches()
		})
	})
}

type asResource struct {
	admission.Attributes
	resource schema.GroupVersionResource
}

func (a asResource) GetResource() schema.GroupVersionResource { return a.resource }
