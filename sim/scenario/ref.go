package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// DefaultNamespace holds the objects that name no other.
const DefaultNamespace = "default"

// A Ref names an object. Namespace is empty if the file gave none: only a
// cluster knows which kinds need one.
type Ref struct {
	schema.GroupVersionKind
	Namespace, Name string
}

// String is the reference as a scenario file writes it.
func (r Ref) String() string {
	if r.Namespace == "" || r.Namespace == DefaultNamespace {
		return r.Kind + "/" + r.Name
	}
	return r.Kind + "/" + r.Namespace + "/" + r.Name
}

// identity is equal for two references to one object.
func (r Ref) identity() Ref {
	r.Version, r.Namespace = "", cmp.Or(r.Namespace, DefaultNamespace)
	return r
}

func refOf(object *unstructured.Unstructured) Ref {
	return Ref{object.GroupVersionKind(), object.GetNamespace(), object.GetName()}
}

// Ref resolves Kind/name or Kind/namespace/name, where Kind may be Kind.group,
// among the scenario's own kinds and the built-in ones.
func (s *Scenario) Ref(text string) (Ref, error) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return Ref{}, fmt.Errorf("%q is not an object such as Deployment/web or Deployment/shop/web", text)
	}
	kind, err := s.Kind(parts[0])
	ref := Ref{GroupVersionKind: kind, Name: parts[len(parts)-1]}
	if len(parts) == 3 {
		ref.Namespace = parts[1]
	}
	return ref, err
}

// NameOf is the inverse of Ref. It adds the group to a kind that needs it.
func (s *Scenario) NameOf(ref Ref) string {
	if kind, err := s.Kind(ref.Kind); err != nil || kind.Group != ref.Group {
		ref.Kind += "." + cmp.Or(ref.Group, "core")
	}
	return ref.String()
}

// Kind resolves Kind or Kind.group. The group with no name is written "core".
func (s *Scenario) Kind(text string) (schema.GroupVersionKind, error) {
	name, group, grouped := strings.Cut(text, ".")
	for _, known := range []map[string][]schema.GroupVersionKind{s.kinds.own, builtinKinds()} {
		candidates := slices.DeleteFunc(slices.Clone(known[name]), func(kind schema.GroupVersionKind) bool {
			return grouped && cmp.Or(kind.Group, "core") != group
		})
		if len(candidates) == 1 {
			return candidates[0], nil
		}
		if len(candidates) > 1 {
			return schema.GroupVersionKind{}, fmt.Errorf("kind %q is ambiguous; write %s.%s or %s.%s", name,
				name, cmp.Or(candidates[0].Group, "core"), name, cmp.Or(candidates[1].Group, "core"))
		}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.kinds.own)), maps.Keys(builtinKinds()))
	return schema.GroupVersionKind{}, fmt.Errorf("unknown kind %q%s", text, yamlfile.Suggest(name, names))
}

// CRD returns the last CustomResourceDefinition that the scenario gives for a kind, or nil.
func (s *Scenario) CRD(kind schema.GroupKind) *unstructured.Unstructured {
	if crds := s.kinds.crds[kind]; len(crds) > 0 {
		return crds[len(crds)-1]
	}
	return nil
}

// Path resolves a path against the schema of a kind. Any CRD of it in the
// scenario will do, and so will any other API version that the scenario uses.
func (s *Scenario) Path(kind schema.GroupVersionKind, text string) (path fieldmanager.Path, err error) {
	for _, candidate := range s.kinds.schemas(kind) {
		if path, err = candidate.ParsePath(text); err == nil {
			break
		}
	}
	return path, err
}

// kinds is what a scenario's manifests say about types.
type kinds struct {
	own  map[string][]schema.GroupVersionKind
	crds map[schema.GroupKind][]*unstructured.Unstructured
	// versions are those that manifests are written in.
	versions map[schema.GroupKind][]string
}

var crdKind = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

func (k *kinds) learn(object *unstructured.Unstructured) {
	written := object.GroupVersionKind()
	if addKind(k.own, written); !slices.Contains(k.versions[written.GroupKind()], written.Version) {
		k.versions[written.GroupKind()] = append(k.versions[written.GroupKind()], written.Version)
	}
	if written != crdKind {
		return
	}
	group, _, _ := unstructured.NestedString(object.Object, "spec", "group")
	name, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
	kind := schema.GroupKind{Group: group, Kind: name}
	// Many steps may apply one file, and each CRD is compiled whenever a path is resolved.
	k.crds[kind] = append(slices.DeleteFunc(k.crds[kind], func(known *unstructured.Unstructured) bool { return known == object }), object)
	versions, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "versions")
	list, _ := versions.([]any)
	for _, entry := range list {
		if fields, _ := entry.(Content); fields["storage"] == true {
			stored, _ := fields["name"].(string)
			addKind(k.own, kind.WithVersion(stored))
		}
	}
}

// schemas lists the schemas that a kind has in the course of the scenario: those of the given version first, and of those the latest.
func (k *kinds) schemas(kind schema.GroupVersionKind) []*fieldmanager.Schema {
	var found []*fieldmanager.Schema
	others := slices.DeleteFunc(slices.Clone(k.versions[kind.GroupKind()]), func(version string) bool { return version == kind.Version })
	for _, version := range append([]string{kind.Version}, others...) {
		if builtin, err := fieldmanager.SchemaFor(kind.GroupKind().WithVersion(version)); err == nil {
			found = append(found, builtin)
			continue
		}
		for _, crd := range slices.Backward(k.crds[kind.GroupKind()]) {
			if custom, err := fieldmanager.SchemaFromCRD(crd, version); err == nil {
				found = append(found, custom)
			}
		}
	}
	if len(found) == 0 {
		return []*fieldmanager.Schema{fieldmanager.Schemaless(kind)}
	}
	return found
}

// isClusterScoped is false for a kind that the scenario does not define.
func (k *kinds) isClusterScoped(kind schema.GroupVersionKind) bool {
	if builtin, err := fieldmanager.SchemaFor(kind); err == nil {
		return builtin.IsClusterScoped()
	}
	return slices.ContainsFunc(k.crds[kind.GroupKind()], func(crd *unstructured.Unstructured) bool {
		scope, _, _ := unstructured.NestedString(crd.Object, "spec", "scope")
		return scope == "Cluster"
	})
}

// addKind keeps the most mature version of each kind.
func addKind(known map[string][]schema.GroupVersionKind, kind schema.GroupVersionKind) {
	for i, other := range known[kind.Kind] {
		if other.Group == kind.Group {
			if version.CompareKubeAwareVersionStrings(kind.Version, other.Version) > 0 {
				known[kind.Kind][i] = kind
			}
			return
		}
	}
	known[kind.Kind] = append(known[kind.Kind], kind)
}

var builtinKinds = sync.OnceValue(func() map[string][]schema.GroupVersionKind {
	known := map[string][]schema.GroupVersionKind{}
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		// Both of these groups only repeat kinds of other groups.
		if _, stored := goType.FieldByName("ObjectMeta"); stored && kind.Group != "extensions" && kind.Group != "events.k8s.io" {
			addKind(known, kind)
		}
	}
	addKind(known, crdKind)
	addKind(known, schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"})
	return known
})
