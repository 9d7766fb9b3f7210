package registry

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	extensionsserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	genericserver "k8s.io/apiserver/pkg/server"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/client-go/discovery"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	aggregatorscheme "k8s.io/kube-aggregator/pkg/apiserver/scheme"
	apiservicerest "k8s.io/kube-aggregator/pkg/registry/apiservice/rest"
	admissionregistrationrest "k8s.io/kubernetes/pkg/registry/admissionregistration/rest"
	internalrest "k8s.io/kubernetes/pkg/registry/apiserverinternal/rest"
	appsrest "k8s.io/kubernetes/pkg/registry/apps/rest"
	authorizationrest "k8s.io/kubernetes/pkg/registry/authorization/rest"
	autoscalingrest "k8s.io/kubernetes/pkg/registry/autoscaling/rest"
	jobstore "k8s.io/kubernetes/pkg/registry/batch/job/storage"
	batchrest "k8s.io/kubernetes/pkg/registry/batch/rest"
	certificatesrest "k8s.io/kubernetes/pkg/registry/certificates/rest"
	coordinationrest "k8s.io/kubernetes/pkg/registry/coordination/rest"
	discoveryrest "k8s.io/kubernetes/pkg/registry/discovery/rest"
	eventsrest "k8s.io/kubernetes/pkg/registry/events/rest"
	flowcontrolrest "k8s.io/kubernetes/pkg/registry/flowcontrol/rest"
	lifecyclerest "k8s.io/kubernetes/pkg/registry/lifecycle/rest"
	networkingrest "k8s.io/kubernetes/pkg/registry/networking/rest"
	noderest "k8s.io/kubernetes/pkg/registry/node/rest"
	policyrest "k8s.io/kubernetes/pkg/registry/policy/rest"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"
	resourcerest "k8s.io/kubernetes/pkg/registry/resource/rest"
	schedulingrest "k8s.io/kubernetes/pkg/registry/scheduling/rest"
	storagerest "k8s.io/kubernetes/pkg/registry/storage/rest"
	migrationrest "k8s.io/kubernetes/pkg/registry/storagemigration/rest"

	"github.com/applysim/applysim/sim/memory/internal/baseline"
	"github.com/applysim/applysim/sim/memory/internal/store"
)

// eventTTL is kube-apiserver's default.
const eventTTL = time.Hour

type (
	groupInfo = genericserver.APIGroupInfo
	provider  struct {
		group string
		build func(serverstorage.APIResourceConfigSource, generic.RESTOptionsGetter) (groupInfo, error)
	}
)

// providers has every built-in group, in the order of discovery.
var providers = []provider{
	{"", coreGroup},
	{"apiregistration.k8s.io", registrationGroup},
	{"apps", appsrest.StorageProvider{}.NewRESTStorage},
	{"events.k8s.io", eventsrest.RESTStorageProvider{TTL: eventTTL}.NewRESTStorage},
	{"authentication.k8s.io", authenticationGroup},
	{"authorization.k8s.io", authorizationrest.RESTStorageProvider{Authorizer: Authorizer, RuleResolver: tenantRules{}}.NewRESTStorage},
	{"autoscaling", autoscalingrest.RESTStorageProvider{}.NewRESTStorage},
	{"batch", batchGroup},
	{"certificates.k8s.io", certificatesrest.RESTStorageProvider{Authorizer: Authorizer}.NewRESTStorage},
	{"networking.k8s.io", networkingrest.RESTStorageProvider{}.NewRESTStorage},
	{"policy", policyrest.RESTStorageProvider{}.NewRESTStorage},
	{"rbac.authorization.k8s.io", rbacrest.RESTStorageProvider{Authorizer: Authorizer}.NewRESTStorage},
	{"storage.k8s.io", storagerest.RESTStorageProvider{}.NewRESTStorage},
	{"admissionregistration.k8s.io", admissionregistrationrest.RESTStorageProvider{Authorizer: Authorizer, DiscoveryClient: builtInDiscovery{}}.NewRESTStorage},
	{"apiextensions.k8s.io", extensionsGroup},
	{"scheduling.k8s.io", schedulingrest.RESTStorageProvider{}.NewRESTStorage},
	{"coordination.k8s.io", coordinationrest.RESTStorageProvider{}.NewRESTStorage},
	{"node.k8s.io", noderest.RESTStorageProvider{}.NewRESTStorage},
	{"discovery.k8s.io", discoveryrest.StorageProvider{}.NewRESTStorage},
	{"resource.k8s.io", resourceGroup},
	{"flowcontrol.apiserver.k8s.io", flowcontrolrest.RESTStorageProvider{}.NewRESTStorage},
	{"internal.apiserver.k8s.io", internalrest.StorageProvider{}.NewRESTStorage},
	{"storagemigration.k8s.io", migrationrest.RESTStorageProvider{}.NewRESTStorage},
	{"lifecycle.k8s.io", lifecyclerest.RESTStorageProvider{}.NewRESTStorage},
}

// A memo computes each key's value once, without making other keys wait.
type memo[K comparable, V any] struct{ values sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	once, ok := m.values.Load(key)
	if !ok {
		once, _ = m.values.LoadOrStore(key, sync.OnceValues(compute))
	}
	return once.(func() (V, error))()
}

var groups memo[string, groupInfo]

func groupStorage(group string) (groupInfo, error) {
	return groups.get(group, func() (groupInfo, error) {
		found := slices.IndexFunc(providers, func(p provider) bool { return p.group == group })
		if found < 0 {
			return groupInfo{}, fmt.Errorf("no storage for API group %q", group)
		}
		if !EnabledVersions().AnyResourceForGroupEnabled(group) {
			return groupInfo{}, nil
		}
		info, err := providers[found].build(EnabledVersions(), builtInOptions())
		if err != nil {
			return info, err
		}
		for _, resources := range info.VersionedResourcesStorageMap {
			for _, storage := range resources {
				amendStorage(storage)
			}
		}
		return info, dropUnserved(group, info)
	})
}

// batchGroup gives a Job its UID early, because it copies it into its selector.
func batchGroup(enabled serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (groupInfo, error) {
	info, err := batchrest.RESTStorageProvider{}.NewRESTStorage(enabled, options)
	if err != nil {
		return info, err
	}
	jobs, served := info.VersionedResourcesStorageMap["v1"]["jobs"].(*jobstore.REST)
	if !served {
		return info, nil
	}
	jobs.BeginCreate = func(ctx context.Context, job runtime.Object, _ *metav1.CreateOptions) (genericregistry.FinishFunc, error) {
		return func(context.Context, bool) {}, meta.NewAccessor().SetUID(job, tenantOf(ctx).UID(ctx))
	}
	return info, nil
}

func resourceGroup(enabled serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (groupInfo, error) {
	return resourcerest.RESTStorageProvider{NamespaceClient: tenantClient().CoreV1().Namespaces(), Authorizer: Authorizer}.NewRESTStorage(enabled, options)
}

// CRDReader reads CustomResourceDefinitions as v1.
func CRDReader() *store.Storage {
	resource := apiextensionsv1.Resource("customresourcedefinitions")
	return &store.Storage{
		Resource: resource, Prefix: GroupedPrefix(resource), Codec: viaInternal{crdCodec(), extensionsserver.Scheme},
		New: func() runtime.Object { return &apiextensionsv1.CustomResourceDefinition{} },
	}
}

var crdCodec = sync.OnceValue(func() runtime.Codec {
	return extensionsserver.Codecs.LegacyCodec(apiextensionsv1beta1.SchemeGroupVersion, apiextensionsv1.SchemeGroupVersion)
})

func extensionsGroup(serverstorage.APIResourceConfigSource, generic.RESTOptionsGetter) (groupInfo, error) {
	scheme := extensionsserver.Scheme
	info := genericserver.NewDefaultAPIGroupInfo(apiextensionsv1.GroupName, scheme, metav1.ParameterCodec, extensionsserver.Codecs)
	definitions, err := customresourcedefinition.NewREST(scheme, OptionsWithCodec(crdCodec(), apiextensionsv1beta1.SchemeGroupVersion))
	if err != nil {
		return info, err
	}
	info.VersionedResourcesStorageMap["v1"] = map[string]rest.Storage{
		"customresourcedefinitions":        definitions,
		"customresourcedefinitions/status": customresourcedefinition.NewStatusREST(scheme, definitions),
	}
	return info, nil
}

// APIServiceReader reads APIServices as v1.
func APIServiceReader() *store.Storage {
	resource := apiregistrationv1.Resource("apiservices")
	return &store.Storage{
		Resource: resource, Prefix: GroupedPrefix(resource), Codec: apiServiceCodec(),
		New: func() runtime.Object { return &apiregistrationv1.APIService{} },
	}
}

var apiServiceCodec = sync.OnceValue(func() runtime.Codec {
	return aggregatorscheme.Codecs.LegacyCodec(apiregistrationv1.SchemeGroupVersion)
})

func registrationGroup(enabled serverstorage.APIResourceConfigSource, _ generic.RESTOptionsGetter) (groupInfo, error) {
	return apiservicerest.NewRESTStorage(enabled, OptionsWithCodec(apiServiceCodec(), apiregistrationv1.SchemeGroupVersion), false), nil
}

// builtInDiscovery resolves the paramKind of an admission policy. That call has
// no context, so the author of a policy on a custom kind needs read access to
// its whole group, as on a real server that has not seen the CRD yet.
type builtInDiscovery struct{ discovery.DiscoveryInterface }

func (builtInDiscovery) ServerResourcesForGroupVersion(groupVersion string) (*metav1.APIResourceList, error) {
	wanted, err := schema.ParseGroupVersion(groupVersion)
	if err != nil {
		return nil, err
	}
	version, ok := baseline.Find(wanted)
	if !ok {
		return nil, apierrors.NewNotFound(schema.GroupResource{Group: wanted.Group}, groupVersion)
	}
	return &metav1.APIResourceList{GroupVersion: groupVersion, APIResources: version.Resources}, nil
}
