package replay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// A snapshot holds nil for an object that does not exist. Nobody changes its objects.
type snapshot map[id]*unstructured.Unstructured

// A world is the harness's own view of the objects that matter to a scenario,
// read past the journal.
type world struct {
	resources
	client   dynamic.Interface
	objects  snapshot
	versions map[id]string
	// background marks the objects that only controllers have touched.
	background map[id]bool
	schemas    map[string]*fieldmanager.Schema
	// discovered has the generation in which each definition was last seen to be served.
	discovered map[types.UID]int64

	noticedMutex sync.Mutex
	noticed      []journal.Entry
}

func newWorld(config *rest.Config, story *scenario.Scenario) (*world, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	return &world{
		resources: resources{discovery: kinds, defined: definedResources(story)},
		client:    client, objects: snapshot{}, versions: map[id]string{}, background: map[id]bool{},
		schemas: map[string]*fieldmanager.Schema{}, discovered: map[types.UID]int64{},
	}, err
}

func (w *world) snapshot() snapshot { return maps.Clone(w.objects) }

// track follows an object from now on.
func (w *world) track(ctx context.Context, ref scenario.Ref) (id, error) {
	object := w.identify(ref)
	delete(w.background, object)
	if _, tracked := w.versions[object]; tracked && w.objects[object] != nil {
		return object, nil
	}
	// While it does not exist, an object is followed in the version last asked for, which may be the first that is served.
	w.versions[object] = ref.Version
	return object, w.read(ctx, object)
}

// notice has the next refresh pick up an object that a controller wrote.
func (w *world) notice(entry journal.Entry) {
	if entry.Served && journal.IsWrite(entry.Action) {
		w.noticedMutex.Lock()
		defer w.noticedMutex.Unlock()
		w.noticed = append(w.noticed, entry)
	}
}

// subjectOf names the object that a request is about, if it is about one.
func (w *world) subjectOf(entry journal.Entry) (scenario.Ref, bool) {
	name := journal.Name(entry.Action)
	if name == "" && entry.Action.GetVerb() == "create" {
		if made := entry.Reply(); made != nil {
			name = made.GetName()
		}
	}
	url := entry.Action.GetResource()
	found, known := w.byPlural(url)
	return scenario.Ref{GroupVersionKind: url.GroupVersion().WithKind(found.kind), Namespace: entry.Action.GetNamespace(), Name: name}, known && name != ""
}

func (w *world) refresh(ctx context.Context) error {
	w.noticedMutex.Lock()
	noticed := w.noticed
	w.noticed = nil
	w.noticedMutex.Unlock()
	for _, entry := range noticed {
		ref, named := w.subjectOf(entry)
		if _, tracked := w.versions[w.identify(ref)]; named && !tracked {
			w.versions[w.identify(ref)], w.background[w.identify(ref)] = ref.Version, true
		}
	}
	// Definitions come first, because deleting one deletes its objects.
	for _, definitions := range []bool{true, false} {
		for object := range w.versions {
			if object.isDefinition() != definitions {
				continue
			}
			if err := w.read(ctx, object); err != nil {
				return err
			}
			if w.background[object] && w.objects[object] == nil {
				delete(w.versions, object)
				delete(w.objects, object)
			}
		}
	}
	return w.err
}

func (w *world) read(ctx context.Context, object id) (err error) {
	ref := object.ref(w.versions[object])
	if w.objects[object], err = w.get(ctx, ref); err != nil || !object.isDefinition() {
		return err
	}
	return w.awaitDefinition(ctx, object, ref)
}

func (w *world) get(ctx context.Context, ref scenario.Ref) (*unstructured.Unstructured, error) {
	client, known := w.resource(w.client, ref)
	if !known {
		return nil, w.err
	}
	object, err := client.Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	return object, nil
}

func (w *world) resource(client dynamic.Interface, ref scenario.Ref) (dynamic.ResourceInterface, bool) {
	found, known := w.byKind(ref.GroupVersionKind)
	return client.Resource(ref.GroupVersion().WithResource(found.plural)).Namespace(w.identify(ref).Namespace), known
}

// schemaOf gives a custom kind the schema of the definition that the cluster holds now.
func (w *world) schemaOf(kind schema.GroupVersionKind) (found *fieldmanager.Schema, known bool) {
	if builtin, err := fieldmanager.SchemaFor(kind); err == nil {
		return builtin, true
	}
	names, _ := w.byKind(kind)
	definition := w.objects[id{"apiextensions.k8s.io", "CustomResourceDefinition", "", names.plural + "." + kind.Group}]
	if definition == nil {
		return fieldmanager.Schemaless(kind), false
	}
	key := fmt.Sprint(definition.GetUID(), "/", definition.GetGeneration(), "/", kind.Version)
	if w.schemas[key] == nil {
		custom, err := fieldmanager.SchemaFromCRD(definition, kind.Version)
		if err != nil {
			return fieldmanager.Schemaless(kind), false
		}
		w.schemas[key] = custom
	}
	return w.schemas[key], true
}

func (w *world) shapeOf(object *unstructured.Unstructured) fieldmanager.Shape {
	found, _ := w.schemaOf(object.GroupVersionKind())
	return found.Root()
}

func copyOf(content map[string]any) map[string]any {
	if content == nil {
		return nil
	}
	return runtime.DeepCopyJSON(content)
}

func sortedKeys[Value any](entries map[string]Value) []string {
	return slices.Sorted(maps.Keys(entries))
}

func sortedIDs[Value any](entries map[id]Value) []id {
	return slices.SortedFunc(maps.Keys(entries), id.compare)
}
