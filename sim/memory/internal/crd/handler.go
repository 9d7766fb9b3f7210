package crd

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extensionsserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	listers "k8s.io/apiextensions-apiserver/pkg/client/listers/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/controller/finalizer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/utils/lru"

	"github.com/applysim/applysim/sim/memory/internal/registry"
)

// A handler is upstream's, for one CRD.
type handler interface {
	http.Handler
	finalizer.CRClientGetter
}

// A serving is a CRD cut down to what decides how it is served.
// Clusters that install the same one share it, and its compiled schema, unless it has a
// conversion webhook: that call carries no context, so the handler has to know the cluster.
type serving struct {
	crd     *crd
	digest  string
	handler func() (handler, error)
}

// servings is bounded so that a process that invents CRDs does not grow.
var servings = lru.New(128)

func servingOf(d *crd, webhooks *registry.WebhookRoute) (*serving, error) {
	cut := &crd{ObjectMeta: metav1.ObjectMeta{Name: d.Name}, Spec: d.Spec}
	cut.Status.AcceptedNames = d.Status.AcceptedNames
	// With no transition time it is old enough: upstream sleeps for two seconds
	// before it creates an object of a kind that has just been established.
	cut.Status.Conditions = []condition{{Type: v1.Established, Status: v1.ConditionTrue}}
	if d.DeletionTimestamp != nil {
		cut.Status.Conditions = append(cut.Status.Conditions, condition{Type: v1.Terminating, Status: v1.ConditionTrue})
	}
	encoded, err := json.Marshal(cut)
	if err != nil {
		return nil, err
	}
	digest := fmt.Sprintf("%X", sha256.Sum256(encoded))
	if known, ok := servings.Get(digest); ok {
		return known.(*serving), nil
	}
	cut.UID = types.UID(digest)
	if d.Spec.Conversion != nil && d.Spec.Conversion.Strategy == v1.WebhookConverter {
		return &serving{cut, digest, sync.OnceValues(func() (handler, error) { return newHandler(cut, webhooks) })}, nil
	}
	s := &serving{cut, digest, sync.OnceValues(func() (handler, error) { return newHandler(cut, nil) })}
	servings.Add(digest, s)
	return s, nil
}

// metaSchemas are the built-in schemas that a custom resource's refer to.
var metaSchemas = sync.OnceValues(func() (map[string]*spec.Schema, error) {
	return registry.Schemas(metav1.ObjectMeta{}.OpenAPIModelName(), metav1.ListMeta{}.OpenAPIModelName(), autoscalingv1.Scale{}.OpenAPIModelName())
})

// newHandler needs a route only for a CRD with a conversion webhook.
func newHandler(d *crd, webhooks *registry.WebhookRoute) (handler, error) {
	schemas, err := metaSchemas()
	if err != nil {
		return nil, err
	}
	only := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	if err := only.Add(d); err != nil {
		return nil, err
	}
	return extensionsserver.NewCustomResourceDefinitionHandler(nil, nil, fixedInformer{only}, http.NotFoundHandler(),
		registry.OptionsWithCodec(unstructured.UnstructuredJSONScheme, nil), registry.Admission, nil, webhooks, webhooks.Wrap,
		1, registry.Authorizer, registry.RequestTimeout, registry.MinWatchTimeout, schemas, registry.MaxRequestBytes)
}

// A fixedInformer never changes, so it has nothing to tell an event handler.
type fixedInformer struct{ crds cache.Indexer }

func (fixedInformer) Informer() cache.SharedIndexInformer { return silentInformer{} }

func (f fixedInformer) Lister() listers.CustomResourceDefinitionLister {
	return listers.NewCustomResourceDefinitionLister(f.crds)
}

type silentInformer struct{ cache.SharedIndexInformer }

func (silentInformer) AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return nil, nil
}
