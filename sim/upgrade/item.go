package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

// An item is a copy of a manifest, with its namespace settled.
type item struct {
	scenario.Manifest
	// plural names its resource, and is empty for a kind that nobody defines.
	plural string
	// exported marks an object of Old that is restored with its owners, and not applied.
	exported bool
	// guessed marks an export that names no owner, and is applied as if all of it had been a manifest.
	guessed bool
	// placed means that the manifest named no namespace, and was given one.
	placed bool
	// hook marks one of Helm's hooks, where it is treated as Helm does.
	hook bool
	// foreign marks an object of Old that is no part of the release which Helm upgrades.
	foreign bool
}

func (i *item) id() object.ID { return object.IDOf(i.Object) }

func (i *item) is(group, kind string) bool {
	return object.KindOf(i.Object) == schema.GroupKind{Group: group, Kind: kind}
}

// named is false for an object that has only a generateName.
func (i *item) named() bool { return i.Object.GetName() != "" }

// name is the object as reports write it.
func (i *item) name() string {
	name := cmp.Or(i.Object.GetName(), i.Object.GetGenerateName())
	if namespace := i.Object.GetNamespace(); namespace != "" {
		name = namespace + "/" + name
	}
	return i.Object.GetKind() + "/" + name
}

func (i *item) change(outcome scenario.Outcome) reports.UpgradeChange {
	return reports.UpgradeChange{Object: i.name(), Outcome: string(outcome), APIVersion: i.Object.GetAPIVersion(), File: i.File, Line: i.Line, Template: i.Template}
}

func (i *item) note(kind reports.NoteKind, format string, args ...any) reports.Note {
	return reports.Note{Kind: kind, Object: i.name(), File: i.File, Line: i.Line, Template: i.Template, Message: fmt.Sprintf(format, args...)}
}

// key tells items apart as Ref does, and also those that have only a generateName.
func (i *item) key() scenario.Ref {
	ref := i.Ref()
	ref.Name = cmp.Or(ref.Name, i.Object.GetGenerateName())
	return ref
}

func (i *item) place() string {
	if i.File == "" {
		return i.Template
	}
	return fmt.Sprintf("%s:%d", i.File, i.Line)
}

// undefined says that the object is of a custom kind whose CRD nobody gave.
func (i *item) undefined() bool { return i.plural == "" && !object.IsBuiltin(i.Ref().Group) }

func byID(items []*item) map[object.ID]*item {
	found := make(map[object.ID]*item, len(items))
	for _, each := range items {
		found[each.id()] = each
	}
	return found
}

// where gives a new slice.
func where(items []*item, keep func(*item) bool) []*item {
	return slices.DeleteFunc(slices.Clone(items), func(each *item) bool { return !keep(each) })
}

// copiesOf gives objects that an applier may change.
func copiesOf(items []*item) []*unstructured.Unstructured {
	copies := make([]*unstructured.Unstructured, len(items))
	for i, each := range items {
		copies[i] = each.Object.DeepCopy()
	}
	return copies
}

// some names the first few items, and counts the rest.
func some(items []*item) string {
	var names []string
	for _, each := range items {
		names = append(names, each.name())
	}
	return few(names)
}

func few(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// A catalogue knows the built-in kinds, and those that the manifests define.
type catalogue struct {
	// kinds asks a cluster that has no CRD.
	kinds *object.Mapper
	// defined are the kinds that have a CRD among the manifests.
	defined map[schema.GroupKind]bool
}

func (c *catalogue) define(manifests []scenario.Manifest) {
	for _, manifest := range manifests {
		if object.KindOf(manifest.Object) == object.CRDKind {
			c.kinds.Define(manifest.Object)
			c.defined[object.DefinedBy(manifest.Object)] = true
		}
	}
}

// lastOfEach keeps the last manifest of each object that a cluster has already.
func (c *catalogue) lastOfEach(manifests []scenario.Manifest) (kept []scenario.Manifest) {
	seen := map[object.ID]bool{}
	for _, each := range slices.Backward(manifests) {
		id := c.kinds.Identify(each.Object.GroupVersionKind(), each.Object.GetNamespace(), each.Object.GetName(), scenario.DefaultNamespace)
		if !seen[id] {
			seen[id], kept = true, append(kept, each)
		}
	}
	slices.Reverse(kept)
	return kept
}

func (c *catalogue) items(manifests []scenario.Manifest, namespace string) []*item {
	items := make([]*item, len(manifests))
	for i, manifest := range manifests {
		manifest.Object = manifest.Object.DeepCopy()
		resource, known := c.resource(manifest.Object.GroupVersionKind())
		placed := resource.Namespaced && manifest.Object.GetNamespace() == ""
		switch {
		case resource.Namespaced:
			manifest.Object.SetNamespace(cmp.Or(manifest.Object.GetNamespace(), namespace))
		case known:
			manifest.Object.SetNamespace("")
		}
		items[i] = &item{Manifest: manifest, plural: resource.Resource, placed: placed}
	}
	return items
}

// withoutRepeats keeps the last manifest of each object, as kubectl does in the end, and says what was repeated.
func withoutRepeats(items []*item) (kept []*item, notes []reports.Note) {
	last := byID(items)
	for _, each := range items {
		if later := last[each.id()]; later != each && each.named() {
			notes = append(notes, each.note(reports.NoteRepeated, "this manifest was not checked, since a later one of the same object wins, at %s", later.place()))
			continue
		}
		for _, repeat := range each.Repeats {
			note := each.note(reports.NoteRepeated, "%s, and the last value wins", repeat.Cause)
			note.Line = repeat.Line
			notes = append(notes, note)
		}
		kept = append(kept, each)
	}
	return kept, notes
}

// resource also knows a kind in a version that is no longer served.
func (c *catalogue) resource(kind schema.GroupVersionKind) (object.Resource, bool) {
	if resource, known := c.kinds.Known(kind); known {
		return resource, true
	}
	return c.successor(kind)
}

// successor is where the server has a built-in kind today.
func (c *catalogue) successor(kind schema.GroupVersionKind) (object.Resource, bool) {
	groups := []string{kind.Group}
	if kind.Group == "extensions" {
		groups = []string{"apps", "networking.k8s.io"}
	}
	for _, group := range groups {
		if current, served := c.kinds.Served(schema.GroupKind{Group: group, Kind: kind.Kind}); served {
			return current, true
		}
	}
	return object.Resource{}, false
}

const registrationGroup = "apiregistration.k8s.io"
