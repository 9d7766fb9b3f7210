package fieldmanager

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"
)

// A PathError says that a path is malformed, or that its kind has no such place.
type PathError struct {
	Path string
	Err  error
}

func (e *PathError) Error() string {
	path := e.Path
	if len(path) > maxPathBytes {
		path = strings.ToValidUTF8(path[:60], "") + "..."
	}
	return fmt.Sprintf("path %s: %v", path, e.Err)
}

func (e *PathError) Unwrap() error { return e.Err }

// An unknownFieldError says that a struct has no field of some name.
type unknownFieldError struct {
	// parent is the path of the struct, and empty for the object itself.
	parent string
	field  string
	// known holds the struct's fields, sorted.
	known []string
	// suggestion is the known field that was probably meant, if any.
	suggestion string
}

func (e *unknownFieldError) Error() string {
	problem := fmt.Sprintf("%s has no field %q", describeParent(e.parent), e.field)
	if e.suggestion != "" {
		return fmt.Sprintf("%s; try %q", problem, e.suggestion)
	}
	return fmt.Sprintf("%s; it has %s", problem, strings.Join(e.known, ", "))
}

func describeParent(path string) string {
	if path == "" {
		return "the object"
	}
	return path
}

// ParsePath reads a path as the server writes it in a conflict, such as
// .spec.containers[name="app"].image, and checks it against the schema. Any error
// is a [*PathError].
//
// An item is [key=value,...], [="value"] or [0], and a key with a default may be
// left out. A map key may hold dots; ["key"] spells any key beyond doubt.
func (s *Schema) ParsePath(text string) (Path, error) {
	tokens, err := scanPath(text)
	if err != nil {
		return Path{}, &PathError{Path: text, Err: err}
	}
	r := resolver{tokens: tokens, failed: map[attempt]error{}}
	steps, err := r.resolve(s.Root(), 0)
	if err != nil {
		return Path{}, &PathError{Path: text, Err: err}
	}
	return Path{steps: steps}, nil
}

// A resolver fits tokens to a schema, trying each place where a dotted key could end.
type resolver struct {
	tokens []token
	// failed keeps the search polynomial where maps nest.
	failed map[attempt]error
}

type attempt struct {
	shape Shape
	at    int
}

func (r resolver) resolve(shape Shape, at int) (steps []step, err error) {
	if at == len(r.tokens) {
		return nil, nil
	}
	if err := r.failed[attempt{shape, at}]; err != nil {
		return nil, err
	}
	if r.tokens[at].element.FieldName != nil {
		steps, err = r.resolveName(shape, at)
	} else {
		steps, err = r.resolveItem(shape, at)
	}
	r.failed[attempt{shape, at}] = err
	return steps, err
}

func (r resolver) resolveName(shape Shape, at int) ([]step, error) {
	name := *r.tokens[at].element.FieldName
	// A declared name may itself hold dots.
	for end := r.lastPiece(at) + 1; end > at; end-- {
		if field, declared := shape.declared(r.join(at, end)); declared {
			rest, err := r.resolve(shapeOf(shape.types, field.Type), end)
			return slices.Insert(rest, 0, step{element: fieldpath.PathElement{FieldName: &field.Name}, parent: shape}), err
		}
	}
	switch {
	case shape.isOpen():
		return r.resolveKey(shape, at)
	case shape.atom.Map != nil:
		return nil, r.unknownField(shape, at, name)
	case shape.atom.List != nil:
		return nil, fmt.Errorf("%s is a list; choose an item first, as in %s", r.text(at), exampleSelector(shape))
	}
	return nil, fmt.Errorf("%s is a single value, with no field %q", r.text(at), name)
}

// resolveKey takes the shortest map key after which the rest of the path fits.
func (r resolver) resolveKey(shape Shape, at int) ([]step, error) {
	entry := Shape{}
	if !shape.isAnything() {
		entry = shapeOf(shape.types, shape.atom.Map.ElementType)
	}
	last := r.lastPiece(at)
	var cause error
	for end := at + 1; end <= last+1; end++ {
		rest, err := r.resolve(entry, end)
		if err != nil {
			// A near miss of a field is likelier a typo than the end of a key.
			if isNearMiss(err) {
				return nil, err
			}
			cause = err
			continue
		}
		// If a declared field follows, a longer key is unlikely, but only the object knows.
		if end <= last {
			for i := 0; i < len(rest) && i <= last-end && rest[i].element.FieldName != nil; i++ {
				rest[i].joinable = true
			}
		}
		return slices.Insert(rest, 0, step{element: fieldpath.PathElement{FieldName: new(r.join(at, end))}, parent: shape, bare: r.tokens[at].bare}), nil
	}
	return nil, cause
}

func isNearMiss(err error) bool {
	unknown, found := errors.AsType[*unknownFieldError](err)
	return found && unknown.suggestion != ""
}

func (r resolver) resolveItem(list Shape, at int) ([]step, error) {
	element := r.tokens[at].element
	var err error
	switch {
	case list.isAnything():
	case list.atom.List == nil:
		err = fmt.Errorf("%s is not a list", describeParent(r.text(at)))
	case element.Key != nil:
		element.Key, err = r.completeKeys(list, at)
	case element.Value != nil && (list.Keys() != nil || !list.Item().accepts((*element.Value).Unstructured())):
		err = fmt.Errorf("%s cannot hold %s; choose an item as in %s", r.text(at), formatValue(*element.Value), exampleSelector(list))
	}
	if err != nil {
		return nil, err
	}
	rest, err := r.resolve(list.Item(), at+1)
	return slices.Insert(rest, 0, step{element: element, parent: list, given: r.tokens[at].element.Key}), err
}

// completeKeys checks the keys that choose an item, and adds those with defaults.
func (r resolver) completeKeys(list Shape, at int) (*value.FieldList, error) {
	keys, wanted, item := slices.Clone(*r.tokens[at].element.Key), list.Keys(), list.Item()
	for _, key := range keys {
		field, exists := item.Field(key.Name)
		switch {
		case !exists && item.atom.Map != nil:
			return nil, r.unknownField(item, at, key.Name)
		case !exists || wanted != nil && !slices.Contains(wanted, key.Name):
			return nil, fmt.Errorf("%q does not identify an item of %s; choose one as in %s", key.Name, r.text(at), exampleSelector(list))
		case !field.accepts(key.Value.Unstructured()):
			return nil, fmt.Errorf("the key %q of %s is %s, so it cannot be %s", key.Name, r.text(at), *field.atom.Scalar, formatValue(key.Value))
		}
	}
	for _, name := range wanted {
		if hasKey(keys, name) {
			continue
		}
		fallback, hasDefault := list.keyDefault(name)
		if !hasDefault {
			return nil, fmt.Errorf("an item of %s also needs the key %q", r.text(at), name)
		}
		keys = append(keys, value.Field{Name: name, Value: value.NewValueInterface(fallback)})
	}
	keys.Sort()
	return &keys, nil
}

func exampleSelector(list Shape) string {
	switch {
	case list.Keys() != nil:
		return "[" + strings.Join(list.Keys(), "=...,") + "=...]"
	case list.IsSet():
		return "[=...]"
	}
	return "[0]"
}

func (r resolver) unknownField(parent Shape, at int, name string) error {
	known := parent.FieldNames()
	return &unknownFieldError{parent: r.text(at), field: name, known: known, suggestion: suggest(name, known)}
}

// lastPiece returns the last token that could belong to a name that starts at the given one.
func (r resolver) lastPiece(at int) int {
	for r.tokens[at].bare && at+1 < len(r.tokens) && r.tokens[at+1].bare {
		at++
	}
	return at
}

func (r resolver) join(start, end int) string {
	pieces := make([]string, end-start)
	for i, piece := range r.tokens[start:end] {
		pieces[i] = *piece.element.FieldName
	}
	return strings.Join(pieces, ".")
}

// text spells the tokens before the given one.
func (r resolver) text(end int) string {
	var text strings.Builder
	for _, token := range r.tokens[:end] {
		text.WriteString(formatElement(token.element))
	}
	return text.String()
}
