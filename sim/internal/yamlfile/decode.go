package yamlfile

import (
	"encoding"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// An Enum is a string type with a fixed set of values.
type Enum interface{ Choices() []string }

// A OneOrMany is a list type for which a file may give a single item.
type OneOrMany interface{ OneOrMany() }

// A Field is a key of a file format, as the tags of a struct field declare it:
// `json` for its name, required unless it may be omitted, and `doc` for its meaning.
type Field struct {
	reflect.StructField
	Key      string
	Required bool
}

var fieldsByType sync.Map

// Fields lists the keys of a struct type. The list must not be changed.
func Fields(structure reflect.Type) []Field {
	if known, ok := fieldsByType.Load(structure); ok {
		return known.([]Field)
	}
	var fields []Field
	for field := range structure.Fields() {
		if key, options, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			fields = append(fields, Field{field, key, options == ""})
		}
	}
	fieldsByType.Store(structure, fields)
	return fields
}

// Decode fills target from the node, strictly, and reports every fault it meets.
func Decode[T any](n Node, target *T) error {
	return Join(decode(n, "the file", reflect.ValueOf(target).Elem()))
}

func decode(n Node, name string, target reflect.Value) error {
	if target.Kind() == reflect.Interface || target.Type().ConvertibleTo(reflect.TypeFor[map[string]any]()) {
		return decodeContent(n, name, target)
	}
	if err := n.checkTags(); err != nil {
		return err
	}
	if n.IsNull() {
		return n.Errorf("%s has no value", name)
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		return decode(n, name, target.Elem())
	}
	if _, isText := target.Addr().Interface().(encoding.TextUnmarshaler); isText {
		return decodeScalar(n, name, target)
	}
	switch target.Kind() {
	case reflect.Struct:
		return decodeStruct(n, name, target)
	case reflect.Map:
		return decodeMap(n, name, target)
	case reflect.Slice:
		return decodeList(n, name, target)
	default:
		return decodeScalar(n, name, target)
	}
}

func decodeContent(n Node, name string, target reflect.Value) error {
	if target.Kind() == reflect.Map && !n.IsMapping() {
		return n.Errorf("%s must be a mapping, not %s", name, n.kind())
	}
	content, err := n.Content()
	if content != nil {
		target.Set(reflect.ValueOf(content).Convert(target.Type()))
	}
	return err
}

func decodeStruct(n Node, name string, target reflect.Value) error {
	if !n.IsMapping() {
		return n.Errorf("%s must be a mapping, not %s", name, n.kind())
	}
	fields := Fields(target.Type())
	keys := make([]string, len(fields))
	for i, field := range fields {
		keys[i] = field.Key
	}
	var faults []error
	given := map[string]bool{}
	for _, entry := range n.entries() {
		given[entry.key] = true
		if at := slices.Index(keys, entry.key); at >= 0 {
			faults = append(faults, decode(entry.value, `"`+entry.key+`"`, target.FieldByIndex(fields[at].Index)))
		} else {
			faults = append(faults, entry.value.Errorf("unknown key %q in %s%s", entry.key, name, Suggest(entry.key, keys)))
		}
	}
	if err := errors.Join(faults...); err != nil {
		// A missing key is most often the misspelt one that was just reported.
		return err
	}
	for _, field := range fields {
		if field.Required && !given[field.Key] {
			faults = append(faults, n.Errorf("%s needs the key %q", name, field.Key))
		}
	}
	return errors.Join(faults...)
}

func decodeMap(n Node, name string, target reflect.Value) error {
	if !n.IsMapping() {
		return n.Errorf("%s must be a mapping, not %s", name, n.kind())
	}
	target.Set(reflect.MakeMap(target.Type()))
	var faults []error
	for _, entry := range n.entries() {
		key, value := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
		faults = append(faults,
			setText(entry.value, entry.key, "key of "+name, key),
			decode(entry.value, `"`+entry.key+`"`, value))
		target.SetMapIndex(key, value)
	}
	return errors.Join(faults...)
}

func decodeList(n Node, name string, target reflect.Value) error {
	if _, single := target.Interface().(OneOrMany); single && !n.IsList() {
		target.Set(reflect.MakeSlice(target.Type(), 1, 1))
		return decode(n, name, target.Index(0))
	}
	if !n.IsList() {
		return n.Errorf("%s must be a list, not %s", name, n.kind())
	}
	count := len(n.yaml.Content)
	target.Set(reflect.MakeSlice(target.Type(), count, count))
	var faults []error
	for i := range count {
		faults = append(faults, decode(n.Index(i), "an item of "+name, target.Index(i)))
	}
	return errors.Join(faults...)
}

func decodeScalar(n Node, name string, target reflect.Value) error {
	if n.yaml.Kind != yaml.ScalarNode {
		return n.Errorf("%s must be a single value, not %s", name, n.kind())
	}
	if parser, isText := target.Addr().Interface().(encoding.TextUnmarshaler); isText {
		if err := parser.UnmarshalText([]byte(n.yaml.Value)); err != nil {
			return n.Errorf("%s: %v", name, err)
		}
		return nil
	}
	if target.Kind() == reflect.String {
		return setText(n, n.yaml.Value, "value for "+name, target)
	}
	value, _ := n.file.scalar(n.yaml)
	if target.Kind() == reflect.Bool {
		flag, ok := value.(bool)
		if !ok {
			return n.Errorf("%s must be true or false, not %q", name, n.yaml.Value)
		}
		target.SetBool(flag)
		return nil
	}
	number, ok := value.(int64)
	if ok && number > math.MaxInt32 {
		return n.Errorf("%s is over the limit of %d", name, math.MaxInt32)
	}
	if !ok || number < 0 {
		return n.Errorf("%s must be a whole number from 0 up, not %q", name, n.yaml.Value)
	}
	target.SetInt(number)
	return nil
}

func setText(at Node, text, name string, target reflect.Value) error {
	if enum, ok := target.Interface().(Enum); ok && !slices.Contains(enum.Choices(), text) {
		return at.Errorf("unknown %s: %q%s", name, text, Suggest(text, enum.Choices()))
	}
	target.SetString(text)
	return nil
}

func (n Node) kind() string {
	switch {
	case n.IsNull():
		return "nothing"
	case n.IsList():
		return "a list"
	case n.IsMapping():
		return "a mapping"
	}
	return "a single value"
}
