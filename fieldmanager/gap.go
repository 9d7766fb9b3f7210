package fieldmanager

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"
)

// A Gap is the map or list at which a path leaves some objects. The zero Gap means that one of them has the whole path.
type Gap struct {
	// Parent is the path of the map or list.
	Parent string
	// Wanted is the key that is not there. It has several readings where no schema says at which dot it ends.
	Wanted []string
	// Held are the keys that the objects do have there. An item's key is its values, joined by commas.
	Held []string
}

// Trace follows a path through some objects of the kind, and says where it leaves them all.
//
// A schema accepts any map key, so ParsePath takes .data.* for a key named "*". A check that
// such a path is absent would always pass. Trace returns a [*PathError] for a key that no
// object has and that is no valid key there, or is a wildcard, an escape or a second path.
func (s *Schema) Trace(path Path, objects ...map[string]any) (Gap, error) {
	held := make([]any, len(objects))
	for i, object := range objects {
		if _, found := path.Lookup(object); found {
			return Gap{}, nil
		}
		held[i] = object
	}
	rest := path.steps
	for len(rest) > 0 {
		children, after := enterAll(held, rest)
		if len(children) == 0 {
			break
		}
		held, rest = slices.DeleteFunc(children, func(child any) bool { return child == nil }), after
	}
	if len(rest) == 0 {
		return Gap{}, nil
	}
	at := len(path.steps) - len(rest)
	gap := Gap{Parent: Path{steps: path.steps[:at]}.String(), Held: rest[0].keysIn(held)}
	for reading := range readings(rest) {
		if key, named := reading.key(); named {
			gap.Wanted = append(gap.Wanted, key)
		}
	}
	err := gap.checkFits(rest[0], held)
	for ; err == nil && at < len(path.steps); at++ {
		err = s.checkKey(path.steps[:at], path.steps[at])
	}
	if err != nil {
		return gap, &PathError{Path: path.String(), Err: err}
	}
	return gap, nil
}

// enterAll takes the longest reading of the first step that leads anywhere.
func enterAll(parents []any, steps []step) (children []any, after []step) {
	for first, rest := range readings(steps) {
		var found []any
		for _, parent := range parents {
			if child, present := first.enter(parent); present {
				found = append(found, child)
			}
		}
		if len(found) > 0 {
			children, after = found, rest
		}
	}
	return children, after
}

// key is what the step chooses by, unless that is a position or a field that the schema declares.
func (s step) key() (string, bool) {
	switch element := s.element; {
	case element.FieldName != nil:
		_, declared := s.parent.declared(*element.FieldName)
		return *element.FieldName, !declared
	case element.Value != nil:
		return fmt.Sprint((*element.Value).Unstructured()), true
	case element.Key != nil:
		var values []string
		for _, key := range *element.Key {
			values = append(values, fmt.Sprint(key.Value.Unstructured()))
		}
		return strings.Join(values, ","), true
	}
	return "", false
}

// keysIn lists what the step could have chosen, in the form of [step.key].
func (s step) keysIn(parents []any) (keys []string) {
	for _, parent := range parents {
		fields, _ := parent.(map[string]any)
		keys = slices.AppendSeq(keys, maps.Keys(fields))
		items, _ := parent.([]any)
		for _, item := range items {
			if s.element.Key == nil {
				keys = append(keys, fmt.Sprint(item))
				continue
			}
			var values []string
			for _, key := range *s.element.Key {
				fields, _ := item.(map[string]any)
				held, present := fields[key.Name]
				if !present {
					held, _ = s.parent.keyDefault(key.Name)
				}
				values = append(values, fmt.Sprint(held))
			}
			keys = append(keys, strings.Join(values, ","))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// checkFits lets the objects say what type a value has, where the schema does not.
func (g Gap) checkFits(next step, parents []any) error {
	lists := 0
	for _, parent := range parents {
		if items, isList := parent.([]any); isList {
			if meant := next.otherItemMeant(items); meant != "" {
				return fmt.Errorf("%s has no such item; did you mean %s?", g.Parent, meant)
			}
			lists++
		}
		fields, _ := parent.(map[string]any)
		for _, key := range g.Wanted {
			name, _, slashed := strings.Cut(key, "/")
			if _, nested := fields[name].(map[string]any); slashed && nested && next.bare {
				return errJSONPath
			}
		}
	}
	switch named := next.element.FieldName != nil; {
	case !next.parent.isAnything() || len(parents) == 0:
	case named && lists == len(parents):
		return fmt.Errorf("%s is a list; choose an item first, as in [0]", g.Parent)
	case !named && lists == 0:
		return fmt.Errorf("%s is not a list", g.Parent)
	case !named && len(g.Wanted) > 0 && slices.Contains(g.Held, g.Wanted[0]):
		return fmt.Errorf("%s has the item %s, but as a value of another type; text takes quotes, and a number none", g.Parent, g.Wanted[0])
	}
	return nil
}

// otherItemMeant finds the item that a step misses by a default of its keys, or by giving its key as a position.
func (s step) otherItemMeant(items []any) string {
	for i, item := range items {
		whole := step{element: fieldpath.PathElement{Index: &i}, parent: s.parent}.identifying(item).element
		switch {
		case whole.Key == nil:
		case s.given != nil && step{element: fieldpath.PathElement{Key: s.given}}.names(item, false),
			s.element.Index != nil && slices.ContainsFunc(*whole.Key, func(key value.Field) bool { return equalValues(key.Value, *s.element.Index) }):
			return formatElement(whole)
		}
	}
	return ""
}

var (
	// plainName is a name that could not be taken for syntax. Kubernetes' own keys are all such.
	plainName = regexp.MustCompile(`^([$@]?[\pL\pN_.-][\pL\pN_.:/-]*)?$`)
	// plainItemKey also allows for mount paths and addresses.
	plainItemKey = regexp.MustCompile(`^[\pL\pN_.:/@+-]+$`)
)

func (s *Schema) checkKey(before []step, next step) error {
	key, named := next.key()
	if !named {
		return nil
	}
	if validate := s.keyValidation(before, next); validate != nil && len(validate(key)) > 0 {
		return fmt.Errorf("%q is not a valid key of %s%s", key, Path{steps: before}, likelyCause(key))
	}
	switch element := next.element; {
	case element.FieldName != nil && next.bare && !plainName.MatchString(key):
		return fmt.Errorf("%q is not a plain key%s; if it is a key, write [%[1]q]", key, likelyCause(key))
	case element.Value != nil && !next.parent.Item().CanBe((*element.Value).Unstructured()):
		return fmt.Errorf("%s cannot hold %s; choose an item as in [0]", Path{steps: before}, formatValue(*element.Value))
	case element.Key != nil:
		return s.checkItemKeys(next)
	}
	return nil
}

func (s *Schema) checkItemKeys(item step) error {
	for _, key := range *item.element.Key {
		text, isText := key.Value.Unstructured().(string)
		switch {
		case !plainName.MatchString(key.Name) || strings.Contains(key.Name, ".") && item.parent.isAnything():
			return errors.New(`an item is chosen by its own fields, as in [name="app"]`)
		case isText && (text == "*" || s.builtIn && item.parent.Keys() != nil && !plainItemKey.MatchString(text)):
			return fmt.Errorf("no item has the %s %q%s", key.Name, text, likelyCause(text))
		}
	}
	return nil
}

// keyValidation is the API server's own for the keys of a map or the members of a list, if it has one.
func (s *Schema) keyValidation(before []step, next step) func(string) []string {
	if len(before) == 0 || next.parent.isAnything() {
		return nil
	}
	field := before[len(before)-1]
	_, isData := field.key()
	inMetadata := len(before) == 2 && formatElement(before[0].element) == ".metadata"
	if isData || !s.builtIn && !inMetadata {
		return nil
	}
	switch formatElement(field.element) {
	case ".labels", ".matchLabels", ".nodeSelector", ".selector", ".limits", ".requests", ".finalizers":
		return validation.IsQualifiedName
	case ".annotations":
		return func(key string) []string { return validation.IsQualifiedName(strings.ToLower(key)) }
	case ".data", ".binaryData", ".stringData":
		if s.gvk.Group == "" {
			return validation.IsConfigMapKey
		}
	}
	return nil
}

// likelyCause ends a sentence about a key that holds syntax.
func likelyCause(key string) string {
	switch {
	case strings.ContainsAny(key, "*?|"):
		return "; a path has no wildcards"
	case strings.ContainsAny(key, `\~`):
		return "; a path has no escapes, and the dots of a key need none"
	case strings.ContainsAny(key, " ,;"):
		return "; each path is a list item of its own, so a comma may be missing or inside the quotes"
	}
	return ""
}
