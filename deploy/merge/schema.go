package merge

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Schema says how each field of one kind merges. It never changes, so one
// value can serve any number of merges at once.
type Schema struct {
	kind    schema.GroupVersionKind
	root    *node
	builtin bool
}

// Schemaless is for a kind that nothing describes. Objects merge key by key
// and lists are replaced, except in metadata, which is the same for all kinds.
func Schemaless() *Schema {
	return &Schema{root: &node{shape: objectShape, fields: map[string]*node{"metadata": metadataNode()}}}
}

// A node describes one place in an object.
type node struct {
	shape shape
	// fault says why the schema's hints for this place cannot be followed. It
	// fails only the merges that reach it.
	fault string

	quantity  bool // compared by amount, not by spelling
	omitsZero bool // the server does not store false, 0 or ""

	fields     map[string]*node
	elements   *node // of a list, or of a map with free keys
	atomic     bool  // replaced whole
	shared     bool  // its entries stand alone, and may each have another writer
	retainKeys bool
	exclusive  []string          // fields of which only one may be set
	onlyIfType map[string]string // field → the value of "type" that allows it

	merged      bool      // a list whose items are paired, by keys or else by value
	keys        []listKey // sorted by name
	uniqueNames bool
}

type listKey struct {
	name     string
	fallback any // the server's default, or nil
}

func (k listKey) of(item any) any {
	if value := asMap(item)[k.name]; value != nil {
		return value
	}
	return k.fallback
}

// undescribed stands for every place that a schema does not know.
var undescribed = &node{}

func (n *node) child(name string) *node {
	if field, known := n.fields[name]; known {
		return field
	}
	return n.element()
}

func (n *node) element() *node {
	if n.elements == nil {
		return undescribed
	}
	return n.elements
}

func (n *node) mergesItems() bool { return n.merged && !n.atomic }

func (n *node) admits(input Input, at *path, value any) error {
	switch {
	case n.fault != "":
		return &InputError{input, at.String(), "the schema is unusable here: " + n.fault}
	case value != nil && n.shape != anyShape && n.shape != shapeOf(value):
		return &InputError{input, at.String(), fmt.Sprintf("it must be %s, not %s", n.shape, shapeOf(value))}
	}
	return nil
}

// displaces reports whether what desired sets rules out a field that it does not name.
func (n *node) displaces(desired map[string]any, name string) bool {
	if n.retainKeys {
		// Generated manifests carry "strategy: {}", which chooses nothing.
		for _, value := range desired {
			if value != nil {
				return true
			}
		}
	}
	if needed, conditional := n.onlyIfType[name]; conditional && desired["type"] != nil && desired["type"] != needed {
		return true
	}
	return slices.Contains(n.exclusive, name) &&
		slices.ContainsFunc(n.exclusive, func(rival string) bool { return desired[rival] != nil })
}

// withStrategy returns a copy of n that follows a field's patch strategy. The
// hints belong to the field, and n is shared by every field of its type.
func (n *node) withStrategy(strategy string, keys []listKey) *node {
	field := *n
	strategies := strings.Split(strategy, ",")
	if len(strategies) > 2 {
		field.fault = fmt.Sprintf("the patch strategy %q has more than two parts", strategy)
	}
	field.atomic = n.atomic || slices.Contains(strategies, "replace")
	if n.shape == listShape && slices.Contains(strategies, "merge") {
		field.merged, field.atomic = true, false
		field.keys = slices.SortedFunc(slices.Values(keys), func(a, b listKey) int { return strings.Compare(a.name, b.name) })
	}
	if !slices.Contains(strategies, "retainKeys") {
		return &field
	}
	switch {
	case field.merged:
		field.elements = n.element().withStrategy("retainKeys", nil)
	case n.shape == listShape || n.elements != nil:
		field.fault = "retainKeys applies to structs, not to maps or lists"
	default:
		field.retainKeys = true
	}
	return &field
}
