package merge

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
)

type shape int

const (
	anyShape shape = iota
	scalarShape
	objectShape
	listShape
)

func (s shape) String() string {
	return [...]string{"anything", "a scalar", "an object", "a list"}[s]
}

func shapeOf(value any) shape {
	switch value.(type) {
	case map[string]any:
		return objectShape
	case []any:
		return listShape
	}
	return scalarShape
}

func asMap(value any) map[string]any {
	object, _ := value.(map[string]any)
	return object
}

func asList(value any) []any {
	list, _ := value.([]any)
	return list
}

// checkJSON refuses Go values that no decoder yields, such as []string. They
// would pass for scalars, and be neither merged nor copied.
func checkJSON(input Input, at *path, value any) error {
	switch value := value.(type) {
	case nil, string, bool, int, int32, int64, uint64, float64, json.Number:
	case map[string]any:
		for name, entry := range value {
			if err := checkJSON(input, at.field(name), entry); err != nil {
				return err
			}
		}
	case []any:
		for i, item := range value {
			if err := checkJSON(input, at.position(i), item); err != nil {
				return err
			}
		}
	default:
		return &InputError{input, at.String(), fmt.Sprintf("the Go type %T is not unstructured content", value)}
	}
	return nil
}

// clone differs from runtime.DeepCopyJSONValue in accepting int, which Go
// literals and YAML decoders produce.
func clone(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for name, entry := range value {
			copied[name] = clone(entry)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = clone(item)
		}
		return copied
	}
	return value
}

// literal spells a value so that equal values, such as 80 and 80.0, are spelt alike.
func literal(value any) string {
	switch value := value.(type) {
	case string:
		return strconv.Quote(value)
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return literal(whole)
		}
		if fraction, err := value.Float64(); err == nil {
			return literal(fraction)
		}
	case float64:
		if value == math.Trunc(value) {
			return strconv.FormatFloat(value, 'f', 0, 64)
		}
	case nil, map[string]any, []any:
		if text, err := json.Marshal(value); err == nil {
			return string(text)
		}
	}
	return fmt.Sprint(value)
}

func isZero(value any) bool {
	spelling := literal(value)
	return spelling == `""` || spelling == "0" || spelling == "false"
}

func sameQuantity(a, b any) bool {
	parse := func(value any) (resource.Quantity, error) {
		text, isText := value.(string)
		if !isText {
			text = literal(value)
		}
		return resource.ParseQuantity(text)
	}
	first, firstErr := parse(a)
	second, secondErr := parse(b)
	return firstErr == nil && secondErr == nil && first.Cmp(second) == 0
}
