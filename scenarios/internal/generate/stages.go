package main

import (
	"reflect"
	"slices"

	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/scenarios/internal/tree"
)

// The stages of a round trip, one apply each. Zero values come before changes, so that what is removed had a value to lose.
const (
	stageSet = iota
	stageZero
	stageChange
	stageThin
	stageRemove
	stageCount
)

var stages = [stageCount]struct{ file, step string }{
	{"set", "each field is set"},
	{"zero", "each gets its zero value"},
	{"change", "each gets another value, and each list is reversed"},
	{"thin", "the innermost fields are removed, and each list loses an item"},
	{"remove", "all else that can go is removed"},
}

// An edit makes one place of a manifest something else: the first of its choices that the server accepts. A nil choice removes it.
type edit struct {
	path    tree.Path
	choices []func(old any) any
}

func setting(path tree.Path, values ...any) edit {
	made := edit{path: path}
	for _, value := range values {
		made.choices = append(made.choices, func(any) any { return value })
	}
	return made
}

// A revision is a manifest on its way from one stage to the next.
type revision struct {
	*search
	manifest tree.Object
	// gone are the values that have been removed, which the server must not put back.
	gone []pin
}

// try makes as many of the edits as the server accepts, halving the list until it finds those that it does not.
func (r *revision) try(edits []edit) {
	edits = slices.DeleteFunc(edits, func(e edit) bool { return len(e.choices) == 0 })
	if len(edits) == 0 {
		return
	}
	manifest, gone := r.manifest, slices.Clip(r.gone)
	for _, e := range edits {
		old := tree.Get(manifest, e.path)
		value := e.choices[0](old)
		if manifest = tree.With(manifest, e.path, value); value == nil && !tree.IsZero(old) {
			gone = append(gone, pin{e.path, old})
		}
	}
	given := r.tryApply(manifest)
	switch {
	case given.accepted() && !slices.ContainsFunc(gone, func(p pin) bool { return lingers(p.value, tree.Get(given.stored, p.path)) }):
		r.manifest, r.gone = manifest, gone
	case len(edits) == 1:
		r.try([]edit{{edits[0].path, edits[0].choices[1:]}})
	default:
		r.try(slices.Clone(edits[:len(edits)/2]))
		r.try(slices.Clone(edits[len(edits)/2:]))
	}
}

// lingers says whether any of a removed value is still stored.
func lingers(removed, stored any) bool {
	if isScalar(removed) {
		return !tree.IsZero(removed) && reflect.DeepEqual(removed, stored)
	}
	return slices.ContainsFunc(tree.Steps(removed), func(step string) bool {
		return lingers(tree.Get(removed, tree.Path{step}), tree.Get(stored, tree.Path{step}))
	})
}

// editable lists the values of a manifest but for its identity, the keys of list items, and what the seed holds.
func (s *search) editable(manifest tree.Object) (nodes []apischema.Node) {
	for node := range s.kind.Type.Nodes(manifest) {
		if s.mayReplace(node.Path, node.Field) && !s.isKey(node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (s *search) isKey(node apischema.Node) bool {
	return len(node.Path) > 2 && slices.Contains(s.kind.Type.At(node.Path.Parent().Parent()).Keys, node.Field.Name)
}

// zeroed gives each scalar its zero value, and of a list or a map of them the first. A boolean that is false becomes true.
// It leaves free-form content, since the server removes a mapping that an apply empties.
func (r *revision) zeroed(tree.Object) {
	var edits []edit
	for _, node := range r.editable(r.manifest) {
		isFirst := !node.IsItem() || node.Path[len(node.Path)-1] == tree.Steps(tree.Get(r.manifest, node.Path.Parent()))[0]
		if node.Value == false {
			edits = append(edits, setting(node.Path, true))
		} else if zero := zeroOf(node.Type); node.Type.IsScalar() && isScalar(node.Value) && isFirst && zero != nil {
			edits = append(edits, setting(node.Path, zero))
		}
	}
	r.try(edits)
}

func (r *revision) changed(first tree.Object) {
	var edits []edit
	for _, node := range r.editable(first) {
		if node.Type.Form == apischema.Boolean && tree.Get(r.manifest, node.Path) != node.Value {
			edits = append(edits, setting(node.Path, node.Value))
		} else if others := r.alternatives(node); node.Type.IsScalar() && node.Type.Form != apischema.Boolean {
			edits = append(edits, setting(node.Path, append(others[:min(len(others), 3)], node.Value)...))
		}
	}
	r.try(edits)
	r.editLists(func(items []any) []any {
		slices.Reverse(items)
		return items
	})
}

// editLists edits each list of several items, the innermost first, since an edit may move what is inside.
func (r *revision) editLists(change func(items []any) []any) {
	var edits []edit
	for _, node := range slices.Backward(r.editable(r.manifest)) {
		if items, isList := node.Value.([]any); isList && len(items) > 1 {
			edits = append(edits, edit{node.Path, []func(any) any{func(old any) any { return change(slices.Clone(old.([]any))) }}})
		}
	}
	r.gone = nil
	r.try(edits)
}

// thinned leaves a struct its first field, since an apply cannot tell the server to keep one that it empties.
func (r *revision) thinned(tree.Object) {
	var edits []edit
	for _, node := range r.editable(r.manifest) {
		siblings := tree.Get(r.manifest, node.Path.Parent())
		_, inList := siblings.([]any)
		if !inList && node.Type.Element().IsScalar() && node.Type.Form != apischema.Map && node.Path[len(node.Path)-1] != tree.Steps(siblings)[0] {
			edits = append(edits, setting(node.Path, nil))
		}
	}
	r.try(edits)
	r.editLists(func(items []any) []any { return items[:len(items)-1] })
}

// removed works from the outside in.
func (r *revision) removed(tree.Object) {
	for depth, more := 1, true; more; depth++ {
		var edits []edit
		more = false
		for _, node := range r.editable(r.manifest) {
			if more = more || len(node.Path) > depth; len(node.Path) == depth && !node.IsItem() {
				edits = append(edits, setting(node.Path, nil))
			}
		}
		r.try(edits)
	}
}

// roundTrip stores a manifest, and takes it through the stages.
func (s *search) roundTrip(first tree.Object) (made trip, err error) {
	made.kind = s.kind
	manifest := first
	for stage, revise := range [stageCount]func(*revision, tree.Object){
		stageZero: (*revision).zeroed, stageChange: (*revision).changed, stageThin: (*revision).thinned, stageRemove: (*revision).removed,
	} {
		r := &revision{search: s, manifest: manifest}
		if revise != nil {
			revise(r, first)
		}
		if made.stored[stage], err = s.store(r.manifest); err != nil {
			return made, err
		}
		manifest, made.manifests[stage] = r.manifest, r.manifest
	}
	return made, nil
}
