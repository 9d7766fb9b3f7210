package registry

import (
	"context"
	"sync"

	internalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	servicestore "k8s.io/kubernetes/pkg/registry/core/service/storage"
)

// serviceStorage is one cluster's, since it holds that cluster's allocators.
type serviceStorage struct {
	services *servicestore.REST
	status   *servicestore.StatusREST
}

func newServiceStorage(cluster Cluster) (*serviceStorage, error) {
	ports, err := newPortAllocator(cluster.Settings().Ports())
	if err != nil {
		return nil, err
	}
	ranges := cluster.Settings().Ranges()
	allocators := map[api.IPFamily]ipallocator.Interface{}
	for _, serviceRange := range ranges {
		allocators[familyOf(serviceRange)] = &addressAllocator{cluster: cluster, family: familyOf(serviceRange)}
	}
	services, status, _, err := servicestore.NewREST(builtInOptions(), familyOf(ranges[0]), allocators, ports, nil, nil, nil)
	if err != nil {
		return nil, err
	}
	// Upstream tells only its own type of allocator which Service is asking.
	var turn sync.Mutex
	ask := func(service runtime.Object) {
		for _, allocator := range allocators {
			allocator.(*addressAllocator).asking = service.(*api.Service)
		}
	}
	beginCreate, beginUpdate := services.BeginCreate, services.BeginUpdate
	services.BeginCreate = func(ctx context.Context, service runtime.Object, options *metav1.CreateOptions) (genericregistry.FinishFunc, error) {
		turn.Lock()
		defer turn.Unlock()
		ask(service)
		return onlyOnFailure(beginCreate(ctx, service, options))
	}
	services.BeginUpdate = func(ctx context.Context, service, old runtime.Object, options *metav1.UpdateOptions) (genericregistry.FinishFunc, error) {
		turn.Lock()
		defer turn.Unlock()
		ask(service)
		if old.(*api.Service).Spec.Type == api.ServiceTypeExternalName {
			return onlyOnFailure(beginUpdate(ctx, service, old, options))
		}
		return beginUpdate(ctx, service, old, options)
	}
	return &serviceStorage{services, status}, nil
}

// onlyOnFailure keeps an allocation's rollback and drops its commit. For a
// Service that held nothing before, a commit does nothing but log to stderr.
func onlyOnFailure(finish genericregistry.FinishFunc, err error) (genericregistry.FinishFunc, error) {
	return func(ctx context.Context, succeeded bool) {
		if !succeeded {
			finish(ctx, false)
		}
	}, err
}

// addServices adds storage that reads for any cluster and hands each write to
// the cluster's own.
func addServices(all storageMap, options generic.RESTOptionsGetter) error {
	services, status, proxy, err := servicestore.NewREST(options, api.IPv4Protocol,
		map[api.IPFamily]ipallocator.Interface{api.IPv4Protocol: &addressAllocator{}}, nil, nil, nil, nil)
	all["services"], all["services/status"], all["services/proxy"] = tenantServices{services}, tenantServiceStatus{status}, proxy
	return err
}

type tenantServices struct{ *servicestore.REST }

func (tenantServices) Create(ctx context.Context, service runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	own, err := tenantOf(ctx).services()
	if err != nil {
		return nil, err
	}
	return own.services.Create(ctx, service, validate, options)
}

func (tenantServices) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validateUpdate rest.ValidateObjectUpdateFunc, allowCreate bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	own, err := tenantOf(ctx).services()
	if err != nil {
		return nil, false, err
	}
	return own.services.Update(ctx, name, info, validateCreate, validateUpdate, allowCreate, options)
}

func (tenantServices) Delete(ctx context.Context, name string, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, bool, error) {
	own, err := tenantOf(ctx).services()
	if err != nil {
		return nil, false, err
	}
	return own.services.Delete(ctx, name, validate, options)
}

func (tenantServices) DeleteCollection(ctx context.Context, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions, list *internalversion.ListOptions) (runtime.Object, error) {
	own, err := tenantOf(ctx).services()
	if err != nil {
		return nil, err
	}
	return own.services.DeleteCollection(ctx, validate, options, list)
}

type tenantServiceStatus struct{ *servicestore.StatusREST }

func (tenantServiceStatus) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validateUpdate rest.ValidateObjectUpdateFunc, allowCreate bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	own, err := tenantOf(ctx).services()
	if err != nil {
		return nil, false, err
	}
	return own.status.Update(ctx, name, info, validateCreate, validateUpdate, allowCreate, options)
}
