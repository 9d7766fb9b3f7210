package fieldmanager

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/applysim/applysim/fieldmanager/internal/builtin"
)

// A Shape describes one value in an object. The zero Shape allows anything.
type Shape struct {
	types *smd.Schema
	atom  smd.Atom
}

func shapeOf(types *smd.Schema, ref smd.TypeRef) Shape {
	atom, found := types.Resolve(ref)
	if ref.NamedType != nil && *ref.NamedType == builtin.IntOrString {
		atom = smd.Atom{Scalar: atom.Scalar} // OpenAPI cannot say so.
	}
	// The schema gives a value with no declared type all three forms at once.
	untyped := atom.Scalar != nil && atom.List != nil && atom.Map != nil
	if !found || untyped && len(atom.Fields) == 0 {
		return Shape{}
	}
	return Shape{types: types, atom: atom}
}

// Field returns the shape of a struct's field or of a map's entry, and false if
// the schema allows no such thing here.
func (s Shape) Field(name string) (Shape, bool) {
	if s.isAnything() {
		return Shape{}, true
	}
	if field, declared := s.declared(name); declared {
		return shapeOf(s.types, field.Type), true
	}
	if s.isOpen() {
		return shapeOf(s.types, s.atom.Map.ElementType), true
	}
	return Shape{}, false
}

// FieldNames returns the declared fields of a struct, sorted.
func (s Shape) FieldNames() []string {
	if s.atom.Map == nil {
		return nil
	}
	var names []string
	for _, field := range s.atom.Fields {
		names = append(names, field.Name)
	}
	slices.Sort(names)
	return names
}

// Item returns the shape of a list's items, or the zero Shape if this is no list.
func (s Shape) Item() Shape {
	if s.atom.List == nil {
		return Shape{}
	}
	return shapeOf(s.types, s.atom.List.ElementType)
}

// Keys returns the fields that identify an item of a keyed list, sorted, or nil.
func (s Shape) Keys() []string {
	if !s.isAssociative() {
		return nil
	}
	return slices.Sorted(slices.Values(s.atom.Keys))
}

// IsSet reports whether this is a list whose items are identified by their value.
func (s Shape) IsSet() bool {
	return s.isAssociative() && len(s.atom.Keys) == 0
}

// keyDefault returns the value that a keyed list assumes for an item that leaves
// the given key out, such as "TCP" for a port's protocol.
func (s Shape) keyDefault(key string) (any, bool) {
	field, _ := s.Item().declared(key)
	// The generators give every required field its zero value as a default,
	// which no valid item relies on.
	if field.Default == nil || field.Default == "" || field.Default == 0.0 || !slices.Contains(s.Keys(), key) {
		return nil, false
	}
	return wholeIfPossible(field.Default), true
}

// Path is the path that the elements take through a value of this shape.
func (s Shape) Path(elements fieldpath.Path) Path { return pathOf(elements, s) }

// CanBe reports whether a value of this shape can equal the given one, going by its type alone.
func (s Shape) CanBe(value any) bool {
	switch value.(type) {
	case string, bool, int64, float64:
		return s.isAnything() || s.atom.Scalar != nil && s.accepts(value)
	}
	return true
}

func (s Shape) isAnything() bool { return s.types == nil }

// isOpen reports whether the shape takes fields that it does not declare.
func (s Shape) isOpen() bool {
	return s.isAnything() || s.atom.Map != nil && s.atom.Map.ElementType != smd.TypeRef{}
}

func (s Shape) isAssociative() bool {
	return s.atom.List != nil && s.atom.List.ElementRelationship == smd.Associative
}

// IsAtomic reports whether a map or a list is owned only as a whole.
func (s Shape) IsAtomic() bool {
	if s.atom.Map != nil {
		return s.atom.Map.ElementRelationship == smd.Atomic
	}
	return s.atom.List != nil && !s.isAssociative()
}

func (s Shape) isScalar() bool {
	return !s.isAnything() && s.atom.Map == nil && s.atom.List == nil
}

func (s Shape) declared(name string) (smd.StructField, bool) {
	if s.atom.Map == nil {
		return smd.StructField{}, false
	}
	return s.atom.FindField(name)
}

// accepts reports whether a scalar shape can hold the value; any other shape may.
func (s Shape) accepts(value any) bool {
	if !s.isScalar() || s.atom.Scalar == nil || *s.atom.Scalar == smd.Untyped {
		return true
	}
	switch value.(type) {
	case string:
		return *s.atom.Scalar == smd.String
	case bool:
		return *s.atom.Scalar == smd.Boolean
	case int64, float64:
		return *s.atom.Scalar == smd.Numeric
	}
	return false
}
