package registry

import (
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	serveroptions "k8s.io/apiserver/pkg/server/options"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/kubeapiserver"

	"github.com/applysim/applysim/sim/memory/internal/store"
)

// storageFactory knows each built-in resource's prefix and stored version. No client sees those, so they are the latest release's.
var storageFactory = sync.OnceValue(func() *serverstorage.DefaultStorageFactory {
	config := kubeapiserver.NewStorageFactoryConfigEffectiveVersion(compatibility.DefaultBuildEffectiveVersion())
	config.APIResourceConfig = EnabledVersions()
	built, err := config.Complete(&serveroptions.EtcdOptions{DefaultStorageMediaType: runtime.ContentTypeProtobuf}).New()
	utilruntime.Must(err)
	return built
})

type optionsGetter struct{ factory serverstorage.StorageFactory }

func builtInOptions() generic.RESTOptionsGetter { return optionsGetter{storageFactory()} }

// OptionsWithCodec stores resources under their group's name, as the servers
// of CRDs, custom resources and APIServices do.
func OptionsWithCodec(codec runtime.Codec, version runtime.GroupVersioner) generic.RESTOptionsGetter {
	return optionsGetter{&serveroptions.SimpleStorageFactory{StorageConfig: storagebackend.Config{Codec: codec, EncodeVersioner: version}}}
}

func (g optionsGetter) GetRESTOptions(resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	config, err := g.factory.NewConfig(resource, example)
	return generic.RESTOptions{
		StorageConfig: config, Decorator: inMemory, ResourcePrefix: g.factory.ResourcePrefix(resource),
		EnableGarbageCollection: true, DeleteCollectionWorkers: 1,
	}, err
}

func inMemory(config *storagebackend.ConfigForResource, prefix string, _ func(runtime.Object) (string, error),
	newObject, _ func() runtime.Object, _ storage.AttrFunc, _ storage.IndexerFuncs, _ *cache.Indexers,
) (storage.Interface, factory.DestroyFunc, error) {
	return &store.Storage{Resource: config.GroupResource, Prefix: prefix, Codec: config.Codec, New: newObject}, func() {}, nil
}

// GroupedPrefix is where OptionsWithCodec stores a resource.
func GroupedPrefix(resource schema.GroupResource) string {
	return "/" + resource.Group + "/" + resource.Resource
}

var readers sync.Map // schema.GroupResource to *store.Storage

// Reader reads a built-in resource as objects of example's type, without
// building its handlers.
func Reader(resource schema.GroupResource, example runtime.Object) *store.Storage {
	if known, ok := readers.Load(resource); ok {
		return known.(*store.Storage)
	}
	kinds, _, err := legacyscheme.Scheme.ObjectKinds(example)
	utilruntime.Must(err)
	internal, err := legacyscheme.Scheme.New(kinds[0].GroupKind().WithVersion(runtime.APIVersionInternal))
	utilruntime.Must(err)
	config, err := storageFactory().NewConfig(resource, internal)
	utilruntime.Must(err)
	reader := &store.Storage{
		Resource: resource, Codec: viaInternal{config.Codec, legacyscheme.Scheme}, New: example.DeepCopyObject,
		Prefix: "/" + strings.TrimPrefix(storageFactory().ResourcePrefix(resource), "/"),
	}
	readers.Store(resource, reader)
	return reader
}

// viaInternal decodes into any version of a kind. A scheme converts only to
// and from the internal one, and the stored version is often an older one.
type viaInternal struct {
	runtime.Codec
	scheme *runtime.Scheme
}

func (c viaInternal) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	internal, kind, err := c.Codec.Decode(data, defaults, nil)
	if err != nil || into == nil {
		return internal, kind, err
	}
	return into, kind, c.scheme.Convert(internal, into, nil)
}
