package admit

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/applysim/applysim/sim/memory/internal/store"
)

// liveParams is an informer of a policy's parameters that asks the server.
type liveParams struct {
	client    dynamic.NamespaceableResourceInterface
	namespace string
}

// Informer is only ever asked whether it has synced.
func (liveParams) Informer() cache.SharedIndexInformer { return &store.Informer{} }

func (p liveParams) Lister() cache.GenericLister { return p }

func (p liveParams) ByNamespace(namespace string) cache.GenericNamespaceLister {
	return liveParams{p.client, namespace}
}

func (p liveParams) Get(name string) (runtime.Object, error) {
	return p.client.Namespace(p.namespace).Get(context.Background(), name, metav1.GetOptions{})
}

func (p liveParams) List(selector labels.Selector) ([]runtime.Object, error) {
	list, err := p.client.Namespace(p.namespace).List(context.Background(), metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	return meta.ExtractList(list)
}
