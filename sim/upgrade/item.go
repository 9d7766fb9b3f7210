package upgrade

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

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
	return reports.UpgradeChange{Object: i.name(), Outcome: string(outcome), APIVersion: i.Object.GetAPIVersion(), File: i.File, Line: i.Line}
}

func (i *item) note(kind reports.NoteKind, format string, args ...any) reports.Note {
	return reports.Note{Kind: kind, Object: i.name(), Message: fmt.Sprintf(format, args...)}
}

// A catalogue knows the built-in kinds, and those that the manifests define.
type catalogue struct {
	// kinds asks a cluster that has no CRD.
	kinds *object.Mapper
	// defined are the kinds that have a CRD among the manifests.
	defined map[schema.GroupKind]bool
}

func newCatalogue(kinds *object.Mapper, manifests []scenario.Manifest) *catalogue {
	c := &catalogue{kinds, map[schema.GroupKind]bool{}}
	for _, manifest := range manifests {
		if object.KindOf(manifest.Object) == object.CRDKind {
			kinds.Define(manifest.Object)
			c.defined[object.DefinedBy(manifest.Object)] = true
		}
	}
	return c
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

// items refuses a repeated object, of which kubectl would silently keep the last.
func (c *catalogue) items(manifests []scenario.Manifest, namespace string) ([]*item, error) {
	var items []*item
	var faults []error
	first := map[object.ID]*item{}
	for _, manifest := range manifests {
		manifest.Object = manifest.Object.DeepCopy()
		resource, known := c.resource(manifest.Object.GroupVersionKind())
		placed := resource.Namespaced && manifest.Object.GetNamespace() == ""
		switch {
		case resource.Namespaced:
			manifest.Object.SetNamespace(cmp.Or(manifest.Object.GetNamespace(), namespace))
		case known:
			manifest.Object.SetNamespace("")
		}
		each := &item{Manifest: manifest, plural: resource.Resource, placed: placed}
		if earlier := first[each.id()]; earlier != nil && each.named() {
			faults = append(faults, &scenario.Error{
				File: each.File, Line: each.Line, Cause: fmt.Sprintf("%s is repeated; it is first at %s:%d", each.name(), earlier.File, earlier.Line),
			})
			continue
		}
		first[each.id()], items = each, append(items, each)
	}
	return items, errors.Join(append(faults, c.kinds.Err())...)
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
