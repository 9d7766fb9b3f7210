package fieldmanager

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/applysim/applysim/fieldmanager/internal/builtin"
)

const (
	crdAPIVersion = "apiextensions.k8s.io/v1"
	crdKind       = "CustomResourceDefinition"
)

// crdSpec is the part of a CustomResourceDefinition's spec that decides ownership.
type crdSpec struct {
	Group                 string                    `json:"group"`
	Names                 struct{ Kind string }     `json:"names"`
	Conversion            struct{ Strategy string } `json:"conversion"`
	PreserveUnknownFields bool                      `json:"preserveUnknownFields"`
	Versions              []struct {
		Name         string                                 `json:"name"`
		Schema       struct{ OpenAPIV3Schema *spec.Schema } `json:"schema"`
		Subresources struct{ Status *struct{} }             `json:"subresources"`
	} `json:"versions"`
}

// SchemaFromCRD returns the schema of one version of a CustomResourceDefinition.
func SchemaFromCRD(crd *unstructured.Unstructured, version string) (*Schema, error) {
	if crd == nil {
		return nil, errors.New("no CustomResourceDefinition was given")
	}
	if crd.GetAPIVersion() != crdAPIVersion || crd.GetKind() != crdKind {
		return nil, fmt.Errorf("%q is a %s %s, not a %s %s", crd.GetName(), crd.GetAPIVersion(), crd.GetKind(), crdAPIVersion, crdKind)
	}
	var parsed crdSpec
	encoded, err := json.Marshal(crd.Object["spec"])
	if err == nil {
		err = json.Unmarshal(encoded, &parsed)
	}
	var result *Schema
	if err == nil {
		result, err = parsed.schema(version)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %q: %w", crdKind, crd.GetName(), err)
	}
	return result, nil
}

func (d crdSpec) schema(wanted string) (*Schema, error) {
	if d.Group == "" || d.Names.Kind == "" {
		return nil, errors.New("spec.group and spec.names.kind are required")
	}
	result := &Schema{
		gvk:         schema.GroupVersionKind{Group: d.Group, Version: wanted, Kind: d.Names.Kind},
		versions:    map[string]version{},
		allVersions: d.Conversion.Strategy != "Webhook",
	}
	models := map[string]*spec.Schema{}
	var names []string
	for _, v := range d.Versions {
		names = append(names, v.Name)
		if v.Name != wanted && !result.allVersions {
			continue
		}
		if v.Schema.OpenAPIV3Schema == nil {
			return nil, fmt.Errorf("version %q has no schema.openAPIV3Schema", v.Name)
		}
		typeName := "custom." + v.Name
		models[typeName] = v.Schema.OpenAPIV3Schema
		result.versions[v.Name] = version{typeName: typeName, hasStatus: v.Subresources.Status != nil}
	}
	if !slices.Contains(names, wanted) {
		return nil, fmt.Errorf("there is no version %q, only: %s", wanted, strings.Join(names, ", "))
	}
	var err error
	result.types, err = customTypes(models, d.PreserveUnknownFields)
	return result, err
}

// Schemaless returns the schema of a kind whose CRD is unknown. Metadata
// is as in every kind. Any other field is allowed, and lists are atomic, so that
// two managers can never share one: prefer [SchemaFromCRD].
func Schemaless(gvk schema.GroupVersionKind) *Schema {
	return &Schema{gvk: gvk, types: schemalessTypes(), versions: map[string]version{gvk.Version: {typeName: schemalessName}}}
}

const schemalessName = "schemaless"

var schemalessTypes = sync.OnceValue(func() *smd.Schema {
	model := &spec.Schema{SchemaProps: spec.SchemaProps{Type: []string{"object"}}}
	types, err := customTypes(map[string]*spec.Schema{schemalessName: model}, true)
	if err != nil {
		panic(err) // Nothing here depends on input.
	}
	return types
})

// customTypes completes the models in place as the server does, and converts them.
func customTypes(models map[string]*spec.Schema, preserveUnknownFields bool) (*smd.Schema, error) {
	for _, model := range models {
		if err := completeEmbedded(model); err != nil {
			return nil, err
		}
		addResourceFields(model)
	}
	converted, err := schemaconv.ToSchemaFromOpenAPI(models, preserveUnknownFields)
	if err != nil {
		return nil, err
	}
	metadata, err := builtin.Types(builtin.ObjectMeta)
	if err != nil {
		return nil, err
	}
	return &smd.Schema{Types: append(metadata, converted.Types...)}, nil
}

func completeEmbedded(model *spec.Schema) error {
	if model == nil {
		return nil
	}
	if model.Ref.String() != "" {
		return errors.New("a CRD's schema cannot use $ref")
	}
	var errs []error
	for name, property := range model.Properties {
		errs = append(errs, completeEmbedded(&property))
		model.Properties[name] = property
	}
	if model.Items != nil {
		errs = append(errs, completeEmbedded(model.Items.Schema))
	}
	if model.AdditionalProperties != nil {
		errs = append(errs, completeEmbedded(model.AdditionalProperties.Schema))
	}
	if embedded, _ := model.Extensions.GetBool("x-kubernetes-embedded-resource"); embedded {
		addResourceFields(model)
	}
	return errors.Join(errs...)
}

func addResourceFields(model *spec.Schema) {
	model.SetProperty("apiVersion", *spec.StringProperty())
	model.SetProperty("kind", *spec.StringProperty())
	model.SetProperty("metadata", *spec.RefSchema("#/components/schemas/" + builtin.ObjectMeta))
}
