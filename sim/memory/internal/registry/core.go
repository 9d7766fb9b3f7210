package registry

import (
	"context"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/rest"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	kubeletclient "k8s.io/kubernetes/pkg/kubelet/client"
	"k8s.io/kubernetes/pkg/probe"
	"k8s.io/kubernetes/pkg/registry/core/componentstatus"
	endpointstore "k8s.io/kubernetes/pkg/registry/core/endpoint/storage"
	limitrangestore "k8s.io/kubernetes/pkg/registry/core/limitrange/storage"
	nodestore "k8s.io/kubernetes/pkg/registry/core/node/storage"
	volumestore "k8s.io/kubernetes/pkg/registry/core/persistentvolume/storage"
	claimstore "k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim/storage"
	podstore "k8s.io/kubernetes/pkg/registry/core/pod/storage"
	templatestore "k8s.io/kubernetes/pkg/registry/core/podtemplate/storage"
	controllerstore "k8s.io/kubernetes/pkg/registry/core/replicationcontroller/storage"
	corerest "k8s.io/kubernetes/pkg/registry/core/rest"
)

type storageMap = map[string]rest.Storage

// coreGroup assembles the core group by hand, because upstream's provider
// starts allocators that dial etcd.
func coreGroup(_ serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (groupInfo, error) {
	whole := serverstorage.NewResourceConfig() // The parts need each other. What is not enabled is dropped afterwards.
	whole.EnableVersions(corev1.SchemeGroupVersion)
	info, err := (&corerest.GenericConfig{EventTTL: eventTTL}).NewRESTStorage(whole, options)
	if err != nil {
		return info, err
	}
	all := info.VersionedResourcesStorageMap["v1"]
	for _, add := range []func(storageMap, generic.RESTOptionsGetter) error{addPlainResources, addPodsAndNodes, addServices, addTokens} {
		if err := add(all, options); err != nil {
			return info, err
		}
	}
	return info, nil
}

func addPlainResources(all storageMap, options generic.RESTOptionsGetter) error {
	var errs [6]error
	var controllers controllerstore.ControllerStorage
	all["endpoints"], errs[0] = endpointstore.NewREST(options)
	all["limitranges"], errs[1] = limitrangestore.NewREST(options)
	all["podtemplates"], errs[2] = templatestore.NewREST(options)
	all["persistentvolumes"], all["persistentvolumes/status"], errs[3] = volumestore.NewREST(options)
	all["persistentvolumeclaims"], all["persistentvolumeclaims/status"], errs[4] = claimstore.NewREST(options)
	controllers, errs[5] = controllerstore.NewStorage(options)
	all["replicationcontrollers"] = controllers.Controller
	all["replicationcontrollers/status"] = controllers.Status
	all["replicationcontrollers/scale"] = controllers.Scale
	all["componentstatuses"] = componentstatus.NewStorage(func() map[string]componentstatus.Server {
		return map[string]componentstatus.Server{"controller-manager": absentComponent{}, "scheduler": absentComponent{}, "etcd-0": storeComponent{}}
	})
	return errors.Join(errs[:]...)
}

type (
	absentComponent struct{}
	storeComponent  struct{}
)

func (absentComponent) DoServerCheck() (probe.Result, string, error) {
	return probe.Failure, "this component is not modelled by applysim's memory backend", nil
}

func (storeComponent) DoServerCheck() (probe.Result, string, error) { return probe.Success, "ok", nil }

// addPodsAndNodes includes the subresources that would dial a kubelet, for
// discovery and OpenAPI. The router refuses them before they get here.
func addPodsAndNodes(all storageMap, options generic.RESTOptionsGetter) error {
	nodes, err := nodestore.NewStorage(options, kubeletclient.KubeletClientConfig{}, nil)
	if err != nil {
		return err
	}
	pods, err := podstore.NewStorage(options, nil, nil, nil, Authorizer)
	if err != nil {
		return err
	}
	maps.Copy(all, storageMap{
		"nodes": nodes.Node, "nodes/status": nodes.Status, "nodes/proxy": nodes.Proxy,
		"bindings": pods.LegacyBinding, "pods": pods.Pod, "pods/status": pods.Status, "pods/binding": pods.Binding,
		"pods/eviction": tenantEviction{pods.Eviction}, "pods/ephemeralcontainers": pods.EphemeralContainers, "pods/resize": pods.Resize,
		"pods/attach": pods.Attach, "pods/exec": pods.Exec, "pods/log": pods.Log, "pods/portforward": pods.PortForward, "pods/proxy": pods.Proxy,
	})
	return nil
}

// tenantEviction consults the disruption budgets of the cluster being served.
type tenantEviction struct{ *podstore.EvictionREST }

func (tenantEviction) Create(ctx context.Context, name string, eviction runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	own, err := tenantOf(ctx).eviction()
	if err != nil {
		return nil, err
	}
	return own.Create(ctx, name, eviction, validate, options)
}
