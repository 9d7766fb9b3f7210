package run

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// A tracker knows the objects that a scenario has named or written. It reads one again
// only after somebody wrote it, so that a step costs what it touches.
type tracker struct {
	mapper  *object.Mapper
	byKind  map[schema.GroupKind]map[object.ID]*tracked
	schemas map[schema.GroupVersionKind]*fieldmanager.Schema
	fields  sharedFields
	// terminating objects may go with no request that anyone sees.
	terminating map[object.ID]*tracked
	// stored are those with a stored manifest, by the namespace of the step that stored it.
	stored map[string]storedObjects
	// touched are in the record of this step, in order.
	touched []*tracked
	*controllerWrites
}

type tracked struct {
	id object.ID
	// version is that of its last manifest, or else the first that it was named in.
	version string
	live    *unstructured.Unstructured
	stale   bool
	// hasLived says that it has existed at the end of a step, or been written in one.
	hasLived bool
	history  record.History
	// record is nil unless this step has touched it.
	record *record.Object
	// reads counts the subject's in this step, while it is being deleted.
	reads int
	// pods is how its new pods behave, and goodPods how those of the last good release did.
	pods, goodPods controllers.PodBehaviour
}

func newTracker(config *rest.Config, scn *scenario.Scenario, writes *controllerWrites) (*tracker, error) {
	mapper, err := object.NewMapper(config)
	if err != nil {
		return nil, err
	}
	for _, written := range scn.Written() {
		if object.KindOf(written) == object.CRDKind {
			mapper.Define(written)
		}
	}
	return &tracker{
		mapper: mapper, fields: sharedFields{}, controllerWrites: writes, byKind: map[schema.GroupKind]map[object.ID]*tracked{},
		schemas: map[schema.GroupVersionKind]*fieldmanager.Schema{}, terminating: map[object.ID]*tracked{}, stored: map[string]storedObjects{},
	}, nil
}

func (t *tracker) identify(ref scenario.Ref) object.ID {
	return t.mapper.Identify(ref.GroupVersionKind, ref.Namespace, ref.Name, scenario.DefaultNamespace)
}

func (t *tracker) find(id object.ID) *tracked { return t.byKind[id.GroupKind()][id] }

// follow tracks an object from now on, and has it in this step's record. With move, the reference's version is the one to read it in.
func (t *tracker) follow(ctx context.Context, ref scenario.Ref, move bool) (each *tracked, err error) {
	id := t.identify(ref)
	if each = t.find(id); each == nil {
		if t.byKind[id.GroupKind()] == nil {
			t.byKind[id.GroupKind()] = map[object.ID]*tracked{}
		}
		each = &tracked{id: id}
		t.byKind[id.GroupKind()][id], move = each, true
	}
	if move && each.version != ref.Version {
		each.version = ref.Version
		err = t.read(ctx, each)
	}
	t.touch(each)
	return each, err
}

func (t *tracker) touch(each *tracked) {
	if each.record == nil {
		each.record, each.reads = &record.Object{ID: each.id, History: each.history, Began: each.live}, 0
		t.touched = append(t.touched, each)
	}
}

func (t *tracker) markStale(each *tracked) {
	t.touch(each)
	each.stale = true
}

// markAllStale goes in order, so that records do not differ from run to run.
func (t *tracker) markAllStale(objects map[object.ID]*tracked, wanted func(*tracked) bool) {
	var found []*tracked
	for _, each := range objects {
		if wanted == nil || wanted(each) {
			found = append(found, each)
		}
	}
	slices.SortFunc(found, func(a, b *tracked) int { return a.id.Compare(b.id) })
	for _, each := range found {
		t.markStale(each)
	}
}

// current is the object as it is now.
func (t *tracker) current(ctx context.Context, each *tracked) (_ *unstructured.Unstructured, err error) {
	if t.takeControllerWrites(); each.stale {
		err = t.read(ctx, each)
	}
	return each.live, err
}

func (t *tracker) read(ctx context.Context, each *tracked) (err error) {
	was := each.live
	if each.id.GroupKind() != object.CRDKind {
		each.live, err = t.get(ctx, each.id, each.version)
	} else if each.live, err = t.mapper.AwaitCRD(ctx, each.id.Name); err == nil {
		t.noticeCRD(was, each.live)
	}
	if each.stale = false; object.IsTerminating(each.live) {
		t.terminating[each.id] = each
	} else {
		delete(t.terminating, each.id)
	}
	return err
}

// noticeCRD forgets what was known of a kind, whose versions may have changed and whose objects may have gone.
func (t *tracker) noticeCRD(was, is *unstructured.Unstructured) {
	if object.SameUID(was, is) && was.GetResourceVersion() == is.GetResourceVersion() {
		return
	}
	for _, crd := range []*unstructured.Unstructured{was, is} {
		if crd != nil {
			maps.DeleteFunc(t.schemas, func(kind schema.GroupVersionKind, _ *fieldmanager.Schema) bool {
				return kind.GroupKind() == object.DefinedBy(crd)
			})
			t.markAllStale(t.byKind[object.DefinedBy(crd)], nil)
		}
	}
}

// get reads an object in the given version if that is served, and else in one that is.
func (t *tracker) get(ctx context.Context, id object.ID, version string) (*unstructured.Unstructured, error) {
	resource, served := t.mapper.Served(id.GroupKind(), version)
	if !served {
		return nil, t.mapper.Err()
	}
	live, err := t.mapper.Client(resource, id.Namespace).Get(ctx, id.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", id, err)
	}
	return t.fields.share(live), nil
}

// schemaOf gives a custom kind the schema of the CRD that the cluster holds now.
func (t *tracker) schemaOf(ctx context.Context, kind schema.GroupVersionKind) (found *fieldmanager.Schema, known bool) {
	if builtin, err := fieldmanager.SchemaFor(kind); err == nil {
		return builtin, true
	}
	found, asked := t.schemas[kind]
	if resource, served := t.mapper.ByKind(kind); served && !asked {
		if crd, _ := t.get(ctx, object.ID{Group: object.CRDKind.Group, Kind: object.CRDKind.Kind, Name: resource.GroupResource().String()}, "v1"); crd != nil {
			found, _ = fieldmanager.SchemaFromCRD(crd, kind.Version) // With none, any field is allowed.
			t.schemas[kind] = found
		}
	}
	if found == nil {
		return fieldmanager.Schemaless(kind), false
	}
	return found, true
}

// servedVersion prefers the version of the object's last manifest, but takes another that is served if only that one has the fields meant.
func (t *tracker) servedVersion(ctx context.Context, each *tracked, fits func(*fieldmanager.Schema) bool) (object.Resource, bool) {
	kind := each.id.GroupKind()
	preferred, served := t.mapper.Served(kind, each.version)
	if own, _ := t.schemaOf(ctx, kind.WithVersion(preferred.Version)); !served || fits(own) {
		return preferred, served
	}
	for _, version := range t.mapper.Versions(kind.Group) {
		if other, served := t.mapper.ByKind(kind.WithVersion(version)); served {
			if found, _ := t.schemaOf(ctx, kind.WithVersion(version)); fits(found) {
				return other, true
			}
		}
	}
	return preferred, true
}
