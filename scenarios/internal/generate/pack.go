package main

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/scenarios/internal/tree"
)

// mostPins keeps a manifest small enough to read, and to try quickly.
const mostPins = 70

// A bundle is one manifest that does the work of many witnesses.
type bundle struct {
	manifest tree.Object
	// pins are the values that it is there for.
	pins []pin
}

type pin struct {
	path  tree.Path
	value any
}

// holds lets a struct or a list grow, unless its point is to be empty.
func (p pin) holds(manifest tree.Object) bool {
	found := tree.Get(manifest, p.path)
	if isScalar(p.value) || tree.IsZero(p.value) {
		return reflect.DeepEqual(found, p.value)
	}
	return len(unstored(p.value, found, nil)) == 0 || len(tree.Steps(found)) > len(tree.Steps(p.value))
}

// pack puts a witness into the first of the latest bundles that the server then still accepts, or else starts a new one.
func (s *search) pack(bundles []bundle, w witness) []bundle {
	wanted := tree.Get(w.manifest, w.path)
	for i := max(len(bundles)-3, 0); i < len(bundles); i++ {
		b := &bundles[i]
		for _, option := range s.grafts(b.manifest, nil, w) {
			unchanged := reflect.DeepEqual(option.manifest, b.manifest)
			pins := append(slices.Clip(b.pins), pin{option.path, wanted})
			if slices.ContainsFunc(pins, func(p pin) bool { return !p.holds(option.manifest) }) {
				continue
			}
			if unchanged || len(b.pins) < mostPins && s.tryCreate(option.manifest).accepted() {
				*b = bundle{option.manifest, pins}
				return bundles
			}
		}
	}
	return append(bundles, bundle{w.manifest, []pin{{w.path, wanted}}})
}

// grafts lists the ways to give a manifest a witness's value. The path so far is the witness's own but for list indexes.
func (s *search) grafts(manifest tree.Object, at tree.Path, w witness) (options []witness) {
	source, target := tree.Get(w.manifest, w.path[:len(at)]), tree.Get(manifest, at)
	whole := witness{tree.With(manifest, at, source), slices.Concat(at, w.path[len(at):]), w.field}
	if len(at) == len(w.path) && !isScalar(source) && !tree.IsZero(source) && len(unstored(source, target, nil)) == 0 {
		return []witness{{manifest, at, w.field}}
	}
	if target == nil || len(at) == len(w.path) {
		return []witness{whole}
	}
	step := w.path[len(at)]
	items, isList := target.([]any)
	if !isList {
		// What else the witness has here may be what makes its value valid.
		filled := maps.Clone(source.(tree.Object))
		delete(filled, step)
		maps.Copy(filled, target.(tree.Object))
		return s.grafts(tree.With(manifest, at, filled), at.Child(step), w)
	}
	for _, index := range slices.Compact([]int{len(items) - 1, 0}) {
		if index >= 0 && index < len(items) {
			options = append(options, s.grafts(manifest, at.Child(strconv.Itoa(index)), w)...)
		}
	}
	end := at.Child(strconv.Itoa(len(items)))
	item := s.renamed(tree.Get(source, tree.Path{step}), s.kind.Type.At(at), items)
	return append(options, witness{tree.With(manifest, end, item), slices.Concat(end, w.path[len(end):]), w.field})
}

// keysOf are the fields that tell a list's items apart. A name does so even where the schema does not say it.
func keysOf(list *apischema.Type) []string {
	if len(list.Keys) == 0 && list.Item.Field("name") != nil {
		return []string{"name"}
	}
	return list.Keys
}

// renamed gives an item keys that none of the others has.
func (s *search) renamed(item any, list *apischema.Type, others []any) any {
	fields, isStruct := item.(tree.Object)
	if !isStruct {
		return item
	}
	for _, key := range keysOf(list) {
		field, path := list.Item.Field(key), tree.Path{key}
		taken := func(value any) bool {
			return slices.ContainsFunc(others, func(other any) bool { return tree.Get(other, path) == value })
		}
		if fields[key] == nil || !taken(fields[key]) {
			continue
		}
		free := slices.DeleteFunc(s.alternatives(apischema.Node{Type: field.Type, Value: fields[key], Field: field}), taken)
		fields = tree.With(fields, path, append(free, fmt.Sprint(fields[key], "-", len(others)))[0])
	}
	return fields
}

// lengthen gives a second entry to each list and map that has one, once for each field. It goes first, so that the list is
// not sorted, and where the server allows repeats a list of scalars gets one.
func (s *search) lengthen(manifest tree.Object, done map[*apischema.Field]bool) tree.Object {
	for _, node := range slices.Backward(slices.Collect(s.kind.Type.Nodes(manifest))) {
		if node.Type.Item == nil || done[node.Field] || !s.mayEdit(node.Path, node.Field) {
			continue
		}
		node.Value = tree.Get(manifest, node.Path)
		done[node.Field] = len(tree.Steps(node.Value)) > 1
		if len(tree.Steps(node.Value)) != 1 {
			continue
		}
		for _, longer := range s.longer(node) {
			if made := tree.With(manifest, node.Path, longer); s.tryApply(made).accepted() {
				manifest, done[node.Field] = made, true
				break
			}
		}
	}
	return manifest
}

// longer proposes values for a list or a map of one entry.
func (s *search) longer(node apischema.Node) (proposals []any) {
	first := tree.Get(node.Value, tree.Steps(node.Value))
	if node.Type.Form == apischema.Map {
		for _, key := range []string{"birch", "memory", "trees.example/birch"} {
			proposals = append(proposals, tree.With(node.Value.(tree.Object), tree.Path{key}, first))
		}
		return proposals
	}
	if node.Type.Item.IsScalar() {
		for _, second := range s.alternatives(apischema.Node{Type: node.Type.Item, Value: first, Field: node.Field}) {
			if node.Type.Repeats {
				proposals = append(proposals, []any{second, first, first})
			}
			proposals = append(proposals, []any{second, first})
		}
		return proposals
	}
	for _, item := range slices.Concat(s.named(node.Field), s.smaller(first, node.Type)) {
		if second := s.renamed(item, node.Type, []any{first}); !reflect.DeepEqual(second, item) || len(node.Type.Keys) == 0 && len(unstored(item, first, nil)) > 0 {
			proposals = append(proposals, []any{second, first})
			continue
		}
		for inner := range node.Type.Item.Nodes(item) {
			if others := s.alternatives(inner); inner.Type.IsScalar() && len(others) > 0 && len(node.Type.Keys) == 0 {
				proposals = append(proposals, []any{tree.With(item.(tree.Object), inner.Path, others[0]), first})
			}
		}
	}
	return proposals
}

// smaller is an item without the structs in it, and then as it is.
func (s *search) smaller(item any, list *apischema.Type) []any {
	fields, isStruct := item.(tree.Object)
	if !isStruct {
		return nil
	}
	flat := maps.Clone(fields)
	maps.DeleteFunc(flat, func(name string, _ any) bool { return list.Item.Field(name).Type.Element().Form == apischema.Struct })
	return []any{flat, item}
}

// zeroWitnesses are those of a field's zero value, and of an item's, where the server stores that and nothing in its place.
func (s *search) zeroWitnesses(w witness) (found []witness) {
	zeros := []any{zeroOf(w.field.Type)}
	if w.field.Type.Form == apischema.List && len(w.field.Type.Keys) == 0 {
		zeros = append(zeros, []any{zeroOf(w.field.Type.Item)})
	}
	var without *answer
	for i, zero := range zeros {
		manifest, path := tree.With(w.manifest, w.path, zero), slices.Concat(w.path, tree.Path{"0"}[:i])
		if tree.Get(manifest, path) == nil || !s.mayReplace(w.path, w.field) {
			continue
		}
		given := s.tryCreate(manifest)
		if !given.accepted() || tree.Get(given.stored, path) == nil {
			continue
		}
		if without == nil {
			without = new(s.tryCreate(tree.With(w.manifest, w.path, nil)))
		}
		if !reflect.DeepEqual(tree.Get(given.stored, w.path), tree.Get(without.stored, w.path)) {
			found = append(found, witness{manifest, path, w.field})
		}
	}
	return found
}
