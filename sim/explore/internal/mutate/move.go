package mutate

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// A Move is one way to change a manifest.
type Move string

// The moves. Only Invalidate means to make a manifest invalid, but any may.
const (
	Add            Move = "add"
	Change         Move = "change"
	Drop           Move = "drop"
	Null           Move = "null"
	Reorder        Move = "reorder"
	SwitchUnion    Move = "switch a union"
	TouchImmutable Move = "touch an immutable field"
	Invalidate     Move = "make it invalid"
	// Repace sets one of the fields that decide how a workload rolls out.
	Repace Move = "repace"
)

// Mutate returns a changed copy of an object, or false if the move changed nothing.
func (d Dice) Mutate(object map[string]any, shape Shape, move Move) (map[string]any, bool) {
	changed := runtime.DeepCopyJSON(object)
	var choices []Choice
	place{value: changed, shape: shape}.walk(func(at place) { choices = append(choices, d.choices(at, move)...) })
	if move == TouchImmutable {
		choices = append(choices, d.reselecting(changed)...)
	}
	return changed, d.Choose(choices...) && !reflect.DeepEqual(object, changed)
}

// A place is a value inside an object, and the means to change it.
type place struct {
	value any
	shape Shape
	// set and remove are nil for the whole object. Only a field or an entry can be null.
	set      func(any)
	remove   func()
	nullable bool
	// frozen is set inside an immutable field, and keys are those of the list that the value is an item of.
	frozen bool
	keys   []string
}

func (p place) walk(visit func(place)) {
	visit(p)
	switch value := p.value.(type) {
	case map[string]any:
		changeable := p.shape.changeable()
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if len(changeable) > 0 && !slices.Contains(changeable, name) {
				continue
			}
			shape := p.shape.Field(name)
			inside := place{value: value[name], shape: shape, frozen: p.frozen || shape.isImmutable()}
			// Without its metadata an object has no name.
			if !p.shape.root || name != "metadata" {
				inside.set, inside.remove, inside.nullable = func(next any) { value[name] = next }, func() { delete(value, name) }, true
			}
			inside.walk(visit)
		}
	case []any:
		for i, item := range value {
			place{
				value: item, shape: p.shape.Item(), frozen: p.frozen, keys: p.shape.Keys(),
				set: func(next any) { value[i] = next }, remove: func() { p.set(slices.Delete(value, i, i+1)) },
			}.walk(visit)
		}
	}
}

// weight favours the fields that have examples, since those are the ones that manifests use.
func weight(s Shape) int {
	if len(s.examples()) > 0 {
		return 25
	}
	return 1
}

func (d Dice) choices(at place, move Move) []Choice {
	items, isList := at.value.([]any)
	switch {
	case move == Add:
		return d.additions(at, func(Shape) bool { return true })
	case move == TouchImmutable && at.frozen:
		return slices.Concat(d.additions(at, func(Shape) bool { return true }), d.changes(at))
	case move == TouchImmutable:
		return d.additions(at, Shape.isImmutable)
	case move == Repace:
		return d.repacings(at)
	case at.set == nil:
	case move == Change:
		return d.changes(at)
	case move == Drop:
		return []Choice{{weight(at.shape), at.remove}}
	case move == Null && at.nullable:
		return []Choice{{weight(at.shape), func() { at.set(nil) }}}
	case move == Reorder && isList && len(items) > 1:
		return []Choice{{1, func() { at.set(slices.Concat(items[1:], items[:1])) }}}
	case move == SwitchUnion && at.shape.IsUnion():
		return []Choice{{1, func() { d.switchUnion(at) }}}
	case move == Invalidate:
		return d.invalidValues(at)
	}
	return nil
}

func (d Dice) additions(at place, wanted func(Shape) bool) (choices []Choice) {
	switch value := at.value.(type) {
	case []any:
		if wanted(at.shape) {
			choices = append(choices, Choice{2 * weight(at.shape), func() {
				at.set(slices.Insert(value, d.IntN(len(value)+1), d.value(at.shape.Item(), 0)))
			}})
		}
	case map[string]any:
		if at.shape.IsMap() && wanted(at.shape) {
			return []Choice{{2 * weight(at.shape), func() {
				entries, _ := d.value(at.shape, 0).(map[string]any)
				maps.Copy(value, entries)
			}}}
		}
		for _, name := range at.shape.changeable() {
			if field := at.shape.Field(name); value[name] == nil && wanted(field) {
				choices = append(choices, Choice{weight(field), func() { value[name] = d.value(field, 0) }})
			}
		}
	}
	return choices
}

func (d Dice) changes(at place) []Choice {
	switch at.value.(type) {
	case map[string]any, []any:
		return nil
	}
	return []Choice{{weight(at.shape), func() {
		// The examples of a map are whole maps, so an entry gets a value of its own type instead.
		if next := d.value(at.shape, 0); at.value == nil || reflect.ValueOf(next).Kind() != reflect.Map {
			at.set(next)
		} else {
			at.set(d.scalar(at.shape))
		}
	}}}
}

func (d Dice) repacings(at place) (choices []Choice) {
	fields, _ := at.value.(map[string]any)
	for _, name := range []string{"replicas", "minReadySeconds", "progressDeadlineSeconds", "strategy", "updateStrategy", "nodeSelector"} {
		if field := at.shape.Field(name); fields != nil && at.shape.Declares(name) {
			choices = append(choices, Choice{1, func() { fields[name] = d.value(field, 0) }})
		}
	}
	return choices
}

// switchUnion chooses another arm, and keeps what identifies the value in its list.
func (d Dice) switchUnion(at place) {
	was, _ := at.value.(map[string]any)
	if next, isMap := d.value(at.shape, 0).(map[string]any); isMap {
		for _, key := range at.keys {
			if delete(next, key); was[key] != nil {
				next[key] = was[key]
			}
		}
		at.set(next)
	}
}

// reselecting changes a workload's selector, which is valid only if its template's labels change too.
func (d Dice) reselecting(object map[string]any) []Choice {
	selected, labels := mapAt(object, "spec", "selector", "matchLabels"), mapAt(object, "spec", "template", "metadata", "labels")
	if selected == nil || labels == nil {
		return nil
	}
	return []Choice{{100, func() {
		track := d.word()
		selected["track"], labels["track"] = track, track
	}}}
}

func mapAt(fields map[string]any, names ...string) map[string]any {
	for _, name := range names {
		fields, _ = fields[name].(map[string]any)
	}
	return fields
}

func (d Dice) invalidValues(at place) []Choice {
	switch value := at.value.(type) {
	case string:
		return []Choice{{4, func() { at.set("not valid!") }}, {1, func() { at.set(int64(7)) }}}
	case int64:
		return []Choice{{8, func() { at.set(int64(-1)) }}, {1, func() { at.set("many") }}}
	case []any:
		if len(value) > 0 && len(at.shape.Keys()) > 0 {
			return []Choice{{3, func() { at.set(append(value, runtime.DeepCopyJSONValue(value[0]))) }}}
		}
	case map[string]any:
		if at.shape.IsMap() {
			return []Choice{{4, func() { value["not valid!"] = d.scalar(at.shape.Field("")) }}}
		}
		choices := []Choice{{1, func() { value["misspelt"] = true }}}
		for _, name := range at.shape.of.Required {
			choices = append(choices, Choice{2, func() { delete(value, name) }})
		}
		return choices
	}
	return nil
}
