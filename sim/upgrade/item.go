package upgrade

import (
	"cmp"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade/internal/kinds"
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

// An identity is equal for two manifests of one object.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func identityOf(ref scenario.Ref) identity {
	return identity{ref.GroupKind(), ref.Namespace, ref.Name}
}

func (i *item) identity() identity { return identityOf(i.Ref()) }

func (i *item) is(group, kind string) bool {
	return kinds.Of(i.Object) == schema.GroupKind{Group: group, Kind: kind}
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
	builtin *kinds.Finder
	// definitions has New's where it has one.
	definitions map[schema.GroupKind]*unstructured.Unstructured
	shapes      map[schema.GroupVersionKind]fieldmanager.Shape
}

func newCatalogue(builtin *kinds.Finder, manifests []scenario.Manifest) *catalogue {
	c := &catalogue{builtin, map[schema.GroupKind]*unstructured.Unstructured{}, map[schema.GroupVersionKind]fieldmanager.Shape{}}
	for _, manifest := range manifests {
		if kinds.Of(manifest.Object) == kinds.Definition {
			c.definitions[kinds.DefinedBy(manifest.Object)] = manifest.Object
		}
	}
	return c
}

// items refuses a repeated object, of which kubectl would silently keep the last.
func (c *catalogue) items(manifests []scenario.Manifest, namespace string) ([]*item, error) {
	var items []*item
	var faults []error
	first := map[identity]*item{}
	for _, manifest := range manifests {
		manifest.Object = manifest.Object.DeepCopy()
		resource, known, err := c.resource(manifest.Object.GroupVersionKind())
		placed := resource.Namespaced && manifest.Object.GetNamespace() == ""
		switch {
		case err != nil:
			return nil, err
		case resource.Namespaced:
			manifest.Object.SetNamespace(cmp.Or(manifest.Object.GetNamespace(), namespace))
		case known:
			manifest.Object.SetNamespace("")
		}
		each := &item{Manifest: manifest, plural: resource.Name, placed: placed}
		if earlier := first[each.identity()]; earlier != nil && each.named() {
			faults = append(faults, &scenario.Error{
				File: each.File, Line: each.Line, Cause: fmt.Sprintf("%s is repeated; it is first at %s:%d", each.name(), earlier.File, earlier.Line),
			})
			continue
		}
		first[each.identity()], items = each, append(items, each)
	}
	return items, errors.Join(faults...)
}

// resource also knows a kind in a version that is no longer served.
func (c *catalogue) resource(kind schema.GroupVersionKind) (resource metav1.APIResource, known bool, err error) {
	if resource, known, err = c.builtin.Find(kind); known || err != nil {
		return resource, known, err
	}
	if definition := c.definitions[kind.GroupKind()]; definition != nil {
		return metav1.APIResource{
			Name: kinds.Text(definition, "spec", "names", "plural"), Namespaced: kinds.Text(definition, "spec", "scope") != "Cluster",
		}, true, nil
	}
	if current, exists := c.successor(kind); exists {
		return c.builtin.Find(current)
	}
	return resource, false, nil
}

// successor is the version in which the server has a built-in kind today.
func (c *catalogue) successor(kind schema.GroupVersionKind) (schema.GroupVersionKind, bool) {
	groups := []string{kind.Group}
	if kind.Group == "extensions" {
		groups = []string{"apps", "networking.k8s.io"}
	}
	for _, group := range groups {
		for _, version := range []string{"v2", "v1"} {
			candidate := schema.GroupVersionKind{Group: group, Version: version, Kind: kind.Kind}
			if _, served, _ := c.builtin.Find(candidate); served {
				return candidate, true
			}
		}
	}
	return kind, false
}

func isBuiltin(group string) bool {
	return scheme.Scheme.IsGroupRegistered(group) || group == kinds.Definition.Group || group == registrationGroup
}

const registrationGroup = "apiregistration.k8s.io"

func (c *catalogue) shape(object *unstructured.Unstructured) fieldmanager.Shape {
	kind := object.GroupVersionKind()
	if _, known := c.shapes[kind]; !known {
		found, err := fieldmanager.SchemaFor(kind)
		if definition := c.definitions[kind.GroupKind()]; err != nil && definition != nil {
			found, err = fieldmanager.SchemaFromCRD(definition, kind.Version)
		}
		if err != nil {
			found = fieldmanager.Schemaless(kind)
		}
		c.shapes[kind] = found.Root()
	}
	return c.shapes[kind]
}
