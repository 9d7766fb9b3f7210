package main

import (
	"reflect"
	"slices"

	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/scenarios/internal/tree"
)

// A witness is a small manifest that the server accepts, and that has a certain value at a path.
type witness struct {
	manifest tree.Object
	path     tree.Path
	field    *apischema.Field
}

// A search grows one seed until it has a witness for each field that no earlier seed has.
type search struct {
	server
	*findings
	// held are the paths that the seed keeps as they are, set or not.
	held []tree.Path
	// alone says that the seed is to get no further fields.
	alone     bool
	witnesses []witness
}

// findings are what all searches know.
type findings struct {
	values
	exempt map[string]string
	// homes has a witness for each field that has been set, by ID.
	homes map[string]witness
	// refused has the server's last answer about each field that has not.
	refused map[string]answer
}

func (s *search) mayEdit(path tree.Path, field *apischema.Field) bool {
	return s.exemption(field) == "" && !slices.ContainsFunc(s.held, func(held tree.Path) bool { return held.Contains(path) })
}

// mayReplace also spares what has the object's name, or a held path, inside it.
func (s *search) mayReplace(path tree.Path, field *apischema.Field) bool {
	return s.mayEdit(path, field) && !path.Contains(namePath) && !slices.ContainsFunc(s.held, path.Contains) &&
		(len(path) > 1 || field.Name != "apiVersion" && field.Name != "kind")
}

// exemption is the rule by which a field is left out, if it is.
func (f *findings) exemption(field *apischema.Field) string {
	if field.Name == "status" && field.Type.Form == apischema.Struct {
		return "A manifest does not set status."
	}
	rule, _ := lookup(f.exempt, field)
	return rule
}

func (s *search) isHome(field *apischema.Field) bool { return s.homes[field.ID].manifest != nil }

// adopt makes a valid manifest the witness of the fields that it has, and that had none.
func (s *search) adopt(manifest tree.Object, within tree.Path) {
	for node := range s.kind.Type.Nodes(manifest) {
		onTheWay := node.Path.Contains(within) || within.Contains(node.Path)
		if onTheWay && !node.IsItem() && !tree.IsZero(node.Value) && !s.isHome(node.Field) && s.mayEdit(node.Path, node.Field) {
			s.homes[node.Field.ID] = witness{manifest, node.Path, node.Field}
			s.witnesses = append(s.witnesses, s.homes[node.Field.ID])
		}
	}
}

// explore tries each field of the struct at a path that has no witness yet, and goes on into the structs that are there.
func (s *search) explore(base tree.Object, at tree.Path) {
	for _, field := range s.kind.Type.At(at).Fields {
		path := at.Child(field.Name)
		present := tree.Get(base, path)
		switch {
		case !s.mayEdit(path, field):
		case !tree.IsZero(present) && present != nil:
			for _, inner := range structsIn(present, field.Type, path) {
				s.explore(base, inner)
			}
		case !s.isHome(field) && !s.refused[field.ID].drops():
			s.cover(base, path, field)
		}
	}
}

// structsIn lists the outermost structs in a value.
func structsIn(value any, of *apischema.Type, at tree.Path) (paths []tree.Path) {
	if of.Form == apischema.Struct {
		return []tree.Path{at}
	}
	for _, step := range tree.Steps(value) {
		if of.Item != nil {
			paths = append(paths, structsIn(tree.Get(value, tree.Path{step}), of.Item, at.Child(step))...)
		}
	}
	return paths
}

// cover looks for a witness of a field, and of all that lies within it.
func (s *search) cover(base tree.Object, path tree.Path, field *apischema.Field) {
	before := len(s.witnesses)
	found, valid := s.firstValid(base, path, field)
	if valid && !s.isEmptyStructs(found.manifest, path, field) {
		s.witness(found.manifest, path, field)
	}
	if !valid {
		s.refused[field.ID] = found.answer
	}
	if found.drops() || s.nests(path, field) {
		return
	}
	// A struct that is not valid yet may be so once it has another field.
	for _, inner := range structsIn(tree.Get(found.manifest, path), field.Type, path) {
		s.explore(found.manifest, inner)
		// If each of its fields has a witness elsewhere, any one of them will do here.
		for _, part := range s.kind.Type.At(inner).Fields {
			if len(s.witnesses) == before && s.mayEdit(inner.Child(part.Name), part) {
				s.cover(found.manifest, inner.Child(part.Name), part)
				s.refused[field.ID] = s.refused[part.ID]
			}
		}
	}
}

// nests says whether a field's type is that of a struct on the way to it. Only an example can fill such a field.
func (s *search) nests(path tree.Path, field *apischema.Field) bool {
	for depth := range path {
		if s.kind.Type.At(path[:depth]) == field.Type.Element() {
			return true
		}
	}
	return false
}

// isEmptyStructs says whether a field holds nothing but empty structs.
func (s *search) isEmptyStructs(manifest tree.Object, path tree.Path, field *apischema.Field) bool {
	return slices.ContainsFunc(structsIn(tree.Get(manifest, path), field.Type, path), func(inner tree.Path) bool {
		return tree.IsZero(tree.Get(manifest, inner))
	})
}

func (s *search) witness(manifest tree.Object, path tree.Path, field *apischema.Field) {
	made := witness{manifest, path, field}
	if s.witnesses = append(s.witnesses, made); !s.isHome(field) {
		s.homes[field.ID] = made
	}
	s.adopt(manifest, path)
}

// firstValid tries each candidate as it is, and then with repairs. It passes over the value that the server would fill in
// by itself, whose loss nobody could see, unless there is no other.
func (s *search) firstValid(base tree.Object, path tree.Path, field *apischema.Field) (attempt, bool) {
	byDefault := tree.Get(s.tryCreate(base).stored, path)
	if byDefault == nil && field.Type.Form == apischema.Boolean {
		byDefault = false
	}
	var refused, defaults []attempt
	// The list is asked for anew each time, since a refusal may name the values that are supported.
	for tried := []any{}; ; {
		i := slices.IndexFunc(s.candidates(field), func(c any) bool { return !slices.ContainsFunc(tried, equalTo(c)) })
		if i < 0 {
			break
		}
		candidate := s.candidates(field)[i]
		tried = append(tried, candidate)
		made := s.attempt(tree.With(base, path, candidate))
		switch {
		case field.Type.IsScalar() && reflect.DeepEqual(candidate, byDefault):
			defaults = append(defaults, made)
		case made.accepted():
			return made, true
		case !slices.ContainsFunc(refused, func(other attempt) bool { return other.String() == made.String() }):
			refused = append(refused, made)
		}
	}
	slices.SortStableFunc(refused, func(a, b attempt) int { return len(a.objections) - len(b.objections) })
	if field.Type.Form == apischema.Boolean && byDefault == false {
		defaults = nil
	}
	refused = append(refused, defaults...)
	for _, made := range refused {
		if made.drops() {
			return made, false
		}
		keep := path
		if inner := structsIn(tree.Get(made.manifest, path), field.Type, path); len(inner) > 0 {
			keep = inner[0]
		}
		if repaired, ok := s.repair(made, keep); ok {
			return repaired, true
		}
	}
	return refused[0], false
}

func equalTo(value any) func(any) bool {
	return func(other any) bool { return reflect.DeepEqual(value, other) }
}
