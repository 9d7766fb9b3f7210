package scenario

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// JSONSchema describes scenario files to editors. It knows the keys and their
// types; only loading a file checks its kinds, paths and manifests.
func JSONSchema() []byte {
	root := schemaOf(reflect.TypeFor[Scenario]())
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", "applysim scenario"
	root.Properties["version"].Enum = []any{Version}
	encoded, _ := json.MarshalIndent(root, "", "  ") // Plain structs always encode.
	return append(encoded, '\n')
}

type jsonSchema struct {
	Dialect     string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        any                    `json:"type,omitempty"` // one name, or a list of them
	Enum        []any                  `json:"enum,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	Minimum     *int                   `json:"minimum,omitempty"`
	Maximum     int                    `json:"maximum,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	// Others is false, or the *jsonSchema of a map's values.
	Others any           `json:"additionalProperties,omitempty"`
	OneOf  []*jsonSchema `json:"oneOf,omitempty"`
	AnyOf  []*jsonSchema `json:"anyOf,omitempty"`
}

const durationPattern = `^\+?(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+$`

func schemaOf(goType reflect.Type) *jsonSchema {
	switch zero := reflect.Zero(goType).Interface().(type) {
	case Content:
		return &jsonSchema{Type: "object"}
	case Duration:
		return &jsonSchema{Type: []string{"string", "integer"}, AnyOf: []*jsonSchema{{Type: "string", Pattern: durationPattern}, {Enum: []any{0, "0"}}}}
	case yamlfile.OneOrMany:
		item := schemaOf(goType.Elem())
		return &jsonSchema{Type: []string{"string", "array"}, AnyOf: []*jsonSchema{item, {Type: "array", Items: item}}}
	case yamlfile.Enum:
		choices := &jsonSchema{Type: "string"}
		for _, word := range zero.Choices() {
			choices.Enum = append(choices.Enum, word)
		}
		return choices
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return schemaOf(goType.Elem())
	case reflect.Struct:
		return schemaOfStruct(goType)
	case reflect.Map:
		return schemaOfMap(goType)
	case reflect.Slice:
		return &jsonSchema{Type: "array", Items: schemaOf(goType.Elem())}
	case reflect.Bool:
		return &jsonSchema{Type: "boolean"}
	case reflect.String:
		return &jsonSchema{Type: "string"}
	}
	return &jsonSchema{Type: "integer", Minimum: new(0), Maximum: math.MaxInt32}
}

func schemaOfMap(goType reflect.Type) *jsonSchema {
	values := schemaOf(goType.Elem())
	keys, fixed := reflect.Zero(goType.Key()).Interface().(yamlfile.Enum)
	if !fixed {
		return &jsonSchema{Type: "object", Others: values}
	}
	object := &jsonSchema{Type: "object", Properties: map[string]*jsonSchema{}, Others: false}
	for _, key := range keys.Choices() {
		object.Properties[key] = values
	}
	return object
}

func schemaOfStruct(goType reflect.Type) *jsonSchema {
	object := &jsonSchema{Type: "object", Properties: map[string]*jsonSchema{}, Others: false}
	for _, field := range yamlfile.Fields(goType) {
		property := schemaOf(field.Type)
		if goType == reflect.TypeFor[Edit]() && field.Key == "delete" {
			property = &jsonSchema{Type: []string{"string", "boolean"}, AnyOf: []*jsonSchema{property, {Enum: []any{true}}}}
		}
		property.Description, object.Properties[field.Key] = field.Tag.Get("doc"), property
		if field.Required {
			object.Required = append(object.Required, field.Key)
		}
		if goType == reflect.TypeFor[Step]() && slices.Contains(verbKeys(), field.Key) {
			object.OneOf = append(object.OneOf, &jsonSchema{Required: []string{field.Key}})
		}
	}
	return object
}
