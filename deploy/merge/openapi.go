package merge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/openapi"
)

// ErrNoSchema means that the server or the CRD does not describe the kind.
// A server publishes a new CRD's schema a moment after it serves the kind.
var ErrNoSchema = errors.New("no schema is published")

// OpenAPISchema reads a kind's schema from the server's OpenAPI v3 documents.
// It costs two requests, so keep the result.
func OpenAPISchema(ctx context.Context, client openapi.Client, kind schema.GroupVersionKind) (*Schema, error) {
	paths, err := openapi.ToClientWithContext(client).PathsWithContext(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the server's OpenAPI documents: %w", err)
	}
	name := "apis/" + kind.GroupVersion().String()
	if kind.Group == "" {
		name = "api/" + kind.Version
	}
	if paths[name] == nil {
		return nil, fmt.Errorf("%s: %w", kind, ErrNoSchema)
	}
	text, err := paths[name].SchemaWithContext(ctx, "application/json")
	if err != nil {
		return nil, fmt.Errorf("read the OpenAPI document %s: %w", name, err)
	}
	var document struct {
		Components struct{ Schemas map[string]*definition }
	}
	if err := json.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("decode the OpenAPI document %s: %w", name, err)
	}
	for _, candidate := range document.Components.Schemas {
		if candidate != nil && slices.Contains(candidate.Kinds, kind) {
			return compile(kind, candidate, document.Components.Schemas), nil
		}
	}
	return nil, fmt.Errorf("%s: %w", kind, ErrNoSchema)
}

// CRDSchema reads the schema of one version from the content of an
// apiextensions.k8s.io/v1 CustomResourceDefinition.
func CRDSchema(crd map[string]any, version string) (*Schema, error) {
	text, err := json.Marshal(crd["spec"])
	if err != nil {
		return nil, fmt.Errorf("encode the CustomResourceDefinition: %w", err)
	}
	var spec struct {
		Group    string
		Names    struct{ Kind string }
		Versions []struct {
			Name   string
			Schema struct{ OpenAPIV3Schema *definition }
		}
	}
	if err := json.Unmarshal(text, &spec); err != nil {
		return nil, fmt.Errorf("decode the CustomResourceDefinition: %w", err)
	}
	if spec.Group == "" || spec.Names.Kind == "" {
		return nil, errors.New("not a CustomResourceDefinition: it needs spec.group and spec.names.kind")
	}
	kind := schema.GroupVersionKind{Group: spec.Group, Version: version, Kind: spec.Names.Kind}
	for _, candidate := range spec.Versions {
		if candidate.Name == version && candidate.Schema.OpenAPIV3Schema != nil {
			return compile(kind, candidate.Schema.OpenAPIV3Schema, nil), nil
		}
	}
	return nil, fmt.Errorf("%s: %w", kind, ErrNoSchema)
}

// A definition is the part of an OpenAPI schema that bears on merging.
type definition struct {
	Ref                  string `json:"$ref"`
	AllOf                []*definition
	Type                 string
	Default              any
	Properties           map[string]*definition
	AdditionalProperties *definition
	Items                *definition

	Kinds         []schema.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
	Embedded      bool                      `json:"x-kubernetes-embedded-resource"`
	ListType      string                    `json:"x-kubernetes-list-type"`
	ListMapKeys   []string                  `json:"x-kubernetes-list-map-keys"`
	MapType       string                    `json:"x-kubernetes-map-type"`
	PatchStrategy string                    `json:"x-kubernetes-patch-strategy"`
	PatchMergeKey string                    `json:"x-kubernetes-patch-merge-key"`
}

// UnmarshalJSON also accepts the booleans that additionalProperties may hold.
func (d *definition) UnmarshalJSON(text []byte) error {
	if string(text) == "true" || string(text) == "false" {
		return nil
	}
	type plain definition
	return json.Unmarshal(text, (*plain)(d))
}

// reference is the name of the definition that d stands for, if any. OpenAPI
// v3 wraps a reference in allOf to put hints beside it.
func (d *definition) reference() string {
	if d.Ref == "" && len(d.AllOf) == 1 && d.AllOf[0] != nil {
		return d.AllOf[0].reference()
	}
	return strings.TrimPrefix(d.Ref, "#/components/schemas/")
}

type compiler struct {
	definitions map[string]*definition
	nodes       map[*definition]*node // definitions may be recursive
}

func compile(kind schema.GroupVersionKind, root *definition, definitions map[string]*definition) *Schema {
	resource := *root
	resource.Embedded = true
	return &Schema{kind: kind, root: compiler{definitions, map[*definition]*node{}}.field(&resource)}
}

func (c compiler) resolve(d *definition) *definition {
	if d == nil {
		return &definition{}
	}
	if target := c.definitions[d.reference()]; target != nil {
		return target
	}
	return d
}

// field compiles a definition together with the hints of the place that uses it.
func (c compiler) field(d *definition) *node {
	if d == nil {
		return undescribed
	}
	if strings.HasSuffix(d.reference(), ".api.resource.Quantity") {
		return &node{shape: scalarShape, quantity: true}
	}
	target := c.resolve(d)
	n := c.structure(target)
	strategy := d.PatchStrategy
	switch {
	case strategy != "":
	case d.ListType == "map" || d.ListType == "set":
		strategy = "merge"
	case d.ListType == "atomic" || d.MapType == "atomic":
		strategy = "replace"
	default:
		return n
	}
	names := d.ListMapKeys
	if len(names) == 0 && d.PatchMergeKey != "" {
		names = strings.Split(d.PatchMergeKey, ",")
	}
	keys := make([]listKey, len(names))
	for i, name := range names {
		keys[i].name = name
		// Generators give every required string the default "", and number 0.
		if property := c.resolve(target.Items).Properties[name]; property != nil && (!isZero(property.Default) || d.PatchStrategy == "") {
			keys[i].fallback = property.Default
		}
	}
	return n.withStrategy(strategy, keys)
}

func (c compiler) structure(d *definition) *node {
	if n, done := c.nodes[d]; done {
		return n
	}
	n := &node{}
	c.nodes[d] = n
	switch d.Type {
	case "array":
		n.shape = listShape
		n.elements = c.field(d.Items)
	case "object":
		n.shape, n.atomic = objectShape, d.MapType == "atomic"
		if len(d.Properties) > 0 || d.Embedded {
			n.fields = map[string]*node{}
		}
		if d.AdditionalProperties != nil {
			n.shared, n.elements = true, c.field(d.AdditionalProperties)
		}
		for name, property := range d.Properties {
			n.fields[name] = c.field(property)
		}
		if d.Embedded {
			n.fields["metadata"] = metadataNode()
		}
	case "string", "integer", "number", "boolean":
		n.shape = scalarShape
	}
	return n
}
