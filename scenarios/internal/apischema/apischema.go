// Package apischema reads a server's discovery and OpenAPI documents: the kinds that it stores, and their fields.
package apischema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/openapi"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/scenarios/internal/tree"
)

// A Kind is one version of a kind that can be created, read and patched.
type Kind struct {
	schema.GroupVersionKind
	Resource   schema.GroupVersionResource
	Namespaced bool
	Type       *Type
}

// Form is what sort of value a type has.
type Form string

// The forms. Those from String on are scalars.
const (
	Struct      Form = "struct"
	List        Form = "array"
	Map         Form = "map"
	String      Form = "string"
	Integer     Form = "integer"
	Number      Form = "number"
	Boolean     Form = "boolean"
	IntOrString Form = "int-or-string"
	Quantity    Form = "quantity"
	Time        Form = "date-time"
	Bytes       Form = "byte"
	// Opaque is content that the schema says nothing about.
	Opaque Form = "opaque"
)

// A Type is one schema.
type Type struct {
	Form Form
	// Fields are a struct's, in order of name.
	Fields []*Field
	// Item is the type of a list's items, or of a map's values.
	Item *Type
	// Keys are the fields that tell a list's items apart, for either way of merging.
	Keys []string
	// Repeats is false for a list that merges as a set, or by key.
	Repeats bool
	Enum    []any
}

// A Field belongs to one struct type, however many kinds embed that.
type Field struct {
	// ID is such as "core.v1.PodSpec.containers".
	ID, Name string
	Type     *Type
	Required bool
}

// Field returns nil if the type has none of that name.
func (t *Type) Field(name string) *Field {
	if i := slices.IndexFunc(t.Fields, func(field *Field) bool { return field.Name == name }); i >= 0 {
		return t.Fields[i]
	}
	return nil
}

// At is the type at a path, or nil if the schema has none there.
func (t *Type) At(path tree.Path) *Type {
	switch {
	case len(path) == 0:
		return t
	case t.Item != nil:
		return t.Item.At(path[1:])
	case t.Field(path[0]) != nil:
		return t.Field(path[0]).Type.At(path[1:])
	}
	return nil
}

// Element is the type with all lists and maps round it taken off.
func (t *Type) Element() *Type {
	if t.Item != nil {
		return t.Item.Element()
	}
	return t
}

// IsScalar is false for structs, lists and maps.
func (t *Type) IsScalar() bool { return t.Form != Struct && t.Item == nil }

// A Node is one value in an object.
type Node struct {
	Path  tree.Path
	Type  *Type
	Value any
	// Field is the one that holds the value, directly or as an item.
	Field *Field
}

// IsItem says whether the node is in a list or a map.
func (n Node) IsItem() bool { return n.Type != n.Field.Type }

// Nodes yields each value inside a value of this type, a container before what it holds.
func (t *Type) Nodes(value any) iter.Seq[Node] {
	return func(yield func(Node) bool) { walk(Node{Type: t, Value: value}, yield) }
}

func walk(parent Node, yield func(Node) bool) bool {
	for _, step := range tree.Steps(parent.Value) {
		node := Node{parent.Path.Child(step), parent.Type.At(tree.Path{step}), tree.Get(parent.Value, tree.Path{step}), cmp.Or(parent.Type.Field(step), parent.Field)}
		if node.Type != nil && node.Field != nil && (!yield(node) || !walk(node, yield)) {
			return false
		}
	}
	return true
}

// Read lists the kinds that a server stores, in order of group, version and name.
func Read(config *rest.Config) ([]Kind, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	_, lists, err := client.ServerGroupsAndResources()
	if err != nil {
		return nil, err
	}
	documents, err := client.OpenAPIV3().Paths()
	if err != nil {
		return nil, err
	}
	var kinds []Kind
	r := reader{schemas: map[string]*definition{}, types: map[string]*Type{}}
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"create", "get", "patch"}}, lists) {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		if err := r.add(cmp.Or(documents["apis/"+list.GroupVersion], documents["api/"+list.GroupVersion])); err != nil {
			return nil, fmt.Errorf("reading the schemas of %s: %w", version, err)
		}
		for _, resource := range list.APIResources {
			kind := version.WithKind(resource.Kind)
			for name, each := range r.schemas {
				if slices.Contains(each.Kinds, kind) && !strings.Contains(resource.Name, "/") {
					kinds = append(kinds, Kind{kind, version.WithResource(resource.Name), resource.Namespaced, r.named(name)})
				}
			}
		}
	}
	slices.SortFunc(kinds, func(a, b Kind) int { return cmp.Compare(a.String(), b.String()) })
	return kinds, nil
}

// A definition is the part of an OpenAPI schema that says which values there can be.
type definition struct {
	Ref                  string `json:"$ref"`
	AllOf                []*definition
	Type, Format         string
	Enum                 []any
	Required             []string
	Properties           map[string]*definition
	Items                *definition
	AdditionalProperties *definition
	IntOrString          bool                      `json:"x-kubernetes-int-or-string"`
	ListType             string                    `json:"x-kubernetes-list-type"`
	MapKeys              []string                  `json:"x-kubernetes-list-map-keys"`
	MergeKey             string                    `json:"x-kubernetes-patch-merge-key"`
	Kinds                []schema.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

type reader struct {
	schemas map[string]*definition
	types   map[string]*Type
}

func (r reader) add(source openapi.GroupVersion) error {
	data, err := source.Schema("application/json")
	if err != nil {
		return err
	}
	var document struct {
		Components struct{ Schemas map[string]*definition }
	}
	err = json.Unmarshal(data, &document)
	maps.Copy(r.schemas, document.Components.Schemas)
	return err
}

func (r reader) named(name string) *Type {
	if r.types[name] == nil {
		// Stored before it is filled, since a type may hold itself.
		r.types[name] = &Type{}
		words := strings.Split(name, ".")
		*r.types[name] = *r.typeOf(strings.Join(words[max(len(words)-3, 0):], "."), r.schemas[name])
	}
	return r.types[name]
}

func (r reader) typeOf(name string, d *definition) *Type {
	switch {
	case d.Ref != "":
		return r.named(strings.TrimPrefix(d.Ref, "#/components/schemas/"))
	case len(d.AllOf) == 1 && d.AllOf[0].Ref != "":
		return r.typeOf(name, d.AllOf[0])
	case strings.HasSuffix(name, "resource.Quantity"):
		return &Type{Form: Quantity}
	case d.IntOrString:
		return &Type{Form: IntOrString}
	case slices.Contains([]Form{IntOrString, Time, Bytes}, Form(d.Format)):
		return &Type{Form: Form(d.Format)}
	case d.Items != nil:
		keys := slices.DeleteFunc(append(slices.Clone(d.MapKeys), d.MergeKey), func(key string) bool { return key == "" })
		return &Type{Form: List, Item: r.typeOf(name, d.Items), Keys: slices.Compact(slices.Sorted(slices.Values(keys))), Repeats: d.ListType == "" || d.ListType == "atomic"}
	case d.AdditionalProperties != nil:
		return &Type{Form: Map, Item: r.typeOf(name, d.AdditionalProperties)}
	case len(d.Properties) > 0:
		made := &Type{Form: Struct}
		for _, field := range slices.Sorted(maps.Keys(d.Properties)) {
			made.Fields = append(made.Fields, &Field{name + "." + field, field, r.typeOf(name+"."+field, d.Properties[field]), slices.Contains(d.Required, field)})
		}
		return made
	case d.Type == "" || d.Type == "object":
		return &Type{Form: Opaque}
	}
	return &Type{Form: Form(d.Type), Enum: d.Enum}
}
