package builtin

import (
	"maps"
	"slices"

	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

// A Node is the stored form of a type, or of a reference to one.
type Node struct {
	Ref string `json:"ref,omitempty"`
	// As overrides how the type that Ref names is merged.
	As       smd.ElementRelationship `json:"as,omitempty"`
	Nullable bool                    `json:"nullable,omitempty"`
	Default  any                     `json:"default,omitempty"`
	Scalar   smd.Scalar              `json:"scalar,omitempty"`
	List     *List                   `json:"list,omitempty"`
	Map      *Map                    `json:"map,omitempty"`
}

// A List is the stored form of a list type.
type List struct {
	Of    Node                    `json:"of"`
	Merge smd.ElementRelationship `json:"merge,omitempty"`
	Keys  []string                `json:"keys,omitempty"`
}

// A Map is the stored form of a struct or map type.
type Map struct {
	Fields map[string]Node         `json:"fields,omitempty"`
	Of     Node                    `json:"of,omitzero"`
	Merge  smd.ElementRelationship `json:"merge,omitempty"`
}

// NodeOf returns the stored form of a type.
func NodeOf(ref smd.TypeRef) Node {
	node := Node{Nullable: ref.Nullable}
	if ref.NamedType != nil {
		node.Ref = *ref.NamedType
	}
	if ref.ElementRelationship != nil {
		node.As = *ref.ElementRelationship
	}
	if scalar := ref.Inlined.Scalar; scalar != nil {
		node.Scalar = *scalar
	}
	if list := ref.Inlined.List; list != nil {
		node.List = &List{Of: NodeOf(list.ElementType), Merge: list.ElementRelationship, Keys: list.Keys}
	}
	if object := ref.Inlined.Map; object != nil {
		node.Map = &Map{Fields: map[string]Node{}, Of: NodeOf(object.ElementType), Merge: object.ElementRelationship}
		for _, field := range object.Fields {
			child := NodeOf(field.Type)
			child.Default = field.Default
			node.Map.Fields[field.Name] = child
		}
	}
	return node
}

// typeRef undoes NodeOf, and appends the names that the node refers to.
func (n Node) typeRef(referred *[]string) smd.TypeRef {
	ref := smd.TypeRef{Inlined: n.atom(referred), Nullable: n.Nullable}
	if name := n.Ref; name != "" {
		ref.NamedType = &name
		*referred = append(*referred, name)
	}
	if as := n.As; as != "" {
		ref.ElementRelationship = &as
	}
	return ref
}

func (n Node) atom(referred *[]string) smd.Atom {
	var atom smd.Atom
	if scalar := n.Scalar; scalar != "" {
		atom.Scalar = &scalar
	}
	if n.List != nil {
		atom.List = &smd.List{ElementType: n.List.Of.typeRef(referred), ElementRelationship: n.List.Merge, Keys: n.List.Keys}
	}
	if n.Map != nil {
		atom.Map = &smd.Map{ElementType: n.Map.Of.typeRef(referred), ElementRelationship: n.Map.Merge}
		for _, name := range slices.Sorted(maps.Keys(n.Map.Fields)) {
			field := n.Map.Fields[name]
			atom.Fields = append(atom.Fields, smd.StructField{Name: name, Type: field.typeRef(referred), Default: field.Default})
		}
	}
	return atom
}
