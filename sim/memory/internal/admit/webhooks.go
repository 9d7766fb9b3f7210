package admit

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/namespace"
	"k8s.io/apiserver/pkg/warning"

	"github.com/applysim/applysim/sim/internal/webhook"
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
	informers := w.cluster.Informers()
	mutating, err := informers.Admissionregistration().V1().MutatingWebhookConfigurations().Lister().List(labels.Everything())
	if err != nil {
		return err
	}
	validating, err := informers.Admissionregistration().V1().ValidatingWebhookConfigurations().Lister().List(labels.Everything())
	if err != nil || len(mutating)+len(validating) == 0 {
		return err
	}
	stored := webhook.Stored{Mutating: mutating, Validating: validating, Namespaces: namespace.Matcher{
		NamespaceLister: informers.Core().V1().Namespaces().Lister(), Client: w.cluster.Client(),
	}}
	for _, text := range stored.Warnings(a, o.GetEquivalentResourceMapper().EquivalentResourcesFor(a.GetResource(), a.GetSubresource())) {
		warning.AddWarning(ctx, "", text)
	}
	return nil
}
