package admit

import (
	"context"
	"io"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/namespace"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/validating"
	webhookutil "k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/kubernetes/pkg/kubeapiserver/admission/exclusion"

	"github.com/applysim/applysim/sim/internal/webhook"
)

// A webhookPlugin is one of upstream's two.
type webhookPlugin interface {
	admission.Interface
	initializer.WantsExcludedAdmissionResources
	SetAuthenticationInfoResolverWrapper(webhookutil.AuthenticationInfoResolverWrapper)
	SetServiceResolver(webhookutil.ServiceResolver)
	Dispatch(context.Context, admission.Attributes, admission.ObjectInterfaces) error
}

// webhooks runs one of upstream's plugins, which it builds once there is a configuration for it.
type webhooks struct {
	*admission.Handler
	cluster  Cluster
	resource schema.GroupResource
	plugin   func() (webhookPlugin, error)
}

func newWebhooks[P webhookPlugin](cluster Cluster, resource string, build func(io.Reader) (P, error)) webhooks {
	return webhooks{
		Handler: admission.NewHandler(admission.Create, admission.Update, admission.Delete, admission.Connect),
		cluster: cluster, resource: admissionv1.Resource(resource),
		plugin: sync.OnceValues(func() (webhookPlugin, error) {
			plugin, err := build(nil)
			if err != nil {
				return nil, err
			}
			plugin.SetAuthenticationInfoResolverWrapper(cluster.Webhooks().Wrap)
			plugin.SetServiceResolver(cluster.Webhooks())
			plugin.SetExcludedAdmissionResources(exclusion.Excluded())
			initializerOf(cluster).Initialize(plugin)
			return plugin, admission.ValidateInitialization(plugin)
		}),
	}
}

func (w webhooks) dispatch(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	// The plugin keeps its list until it hears of a change, and the informer tells it only when it catches up.
	if !w.cluster.Webhooks().Network.Allowed().Called() || w.cluster.Informers().Sync(w.resource) == 0 {
		return nil
	}
	plugin, err := w.plugin()
	if err != nil {
		return err
	}
	return plugin.Dispatch(ctx, a, o)
}

type (
	mutatingWebhooks   struct{ webhooks }
	validatingWebhooks struct{ webhooks }
)

func newMutatingWebhooks(cluster Cluster) (admission.Interface, error) {
	return mutatingWebhooks{newWebhooks(cluster, "mutatingwebhookconfigurations", mutating.NewMutatingWebhook)}, nil
}

func newValidatingWebhooks(cluster Cluster) (admission.Interface, error) {
	return validatingWebhooks{newWebhooks(cluster, "validatingwebhookconfigurations", validating.NewValidatingAdmissionWebhook)}, nil
}

func (w mutatingWebhooks) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	return w.dispatch(ctx, a, o)
}

func (w validatingWebhooks) Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	return w.dispatch(ctx, a, o)
}

// webhookWarning is for a cluster that dials no address. It tells the client about each webhook that matches and nothing answers.
type webhookWarning struct {
	*admission.Handler
	cluster Cluster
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
