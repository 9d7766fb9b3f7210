// Package mutate changes manifests at random, by their OpenAPI schemas.
package mutate

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
	generatedopenapi "k8s.io/kubernetes/pkg/generated/openapi"
)

const objectMeta = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"

var definitions = sync.OnceValue(func() map[string]common.OpenAPIDefinition {
	return generatedopenapi.GetOpenAPIDefinitions(spec.MustCreateRef)
})

// A Shape describes one value. The zero Shape says nothing of it.
type Shape struct {
	// use is the schema where the value stands, and of is that of its type.
	use, of spec.Schema
	// typeName is such as "Probe", and role such as "Container.readinessProbe". Items and entries share their collection's role.
	typeName, role string
	// root is set for a whole object.
	root bool
}

// Builtin returns the shape of a built-in kind. That of any other has only metadata.
func Builtin(kind schema.GroupVersionKind) Shape {
	var shape Shape
	if name, err := scheme.Scheme.ToOpenAPIDefinitionName(kind); err == nil {
		shape = shapeOf(*spec.RefSchema(name), "")
	}
	shape.root = true
	return shape
}

// Custom returns the shape of one version of a CustomResourceDefinition.
func Custom(crd *unstructured.Unstructured, version string) (Shape, error) {
	var decoded struct {
		Spec struct {
			Versions []struct {
				Name   string
				Schema struct{ OpenAPIV3Schema spec.Schema }
			}
		}
	}
	text, err := json.Marshal(crd.Object)
	if err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	if err != nil {
		return Shape{}, fmt.Errorf("reading the schema of %s: %w", crd.GetName(), err)
	}
	for _, each := range decoded.Spec.Versions {
		if each.Name == version {
			return Shape{use: each.Schema.OpenAPIV3Schema, of: each.Schema.OpenAPIV3Schema, root: true}, nil
		}
	}
	return Shape{}, fmt.Errorf("%s defines no version %s", crd.GetName(), version)
}

func shapeOf(use spec.Schema, role string) Shape {
	name := use.Ref.String()
	if name == "" {
		return Shape{use: use, of: use, role: role}
	}
	return Shape{use: use, of: definitions()[name].Schema, typeName: name[strings.LastIndex(name, ".")+1:], role: role}
}

// Field returns the shape of a struct's field, or of a map's entry.
func (s Shape) Field(name string) Shape {
	if s.root && name == "metadata" {
		return shapeOf(*spec.RefSchema(objectMeta), "")
	}
	if field, declared := s.of.Properties[name]; declared {
		return shapeOf(field, s.typeName+"."+name)
	}
	if s.IsMap() {
		return shapeOf(*s.of.AdditionalProperties.Schema, s.role)
	}
	return Shape{}
}

// Item returns the shape of a list's items.
func (s Shape) Item() Shape {
	if s.of.Items == nil || s.of.Items.Schema == nil {
		return Shape{}
	}
	return shapeOf(*s.of.Items.Schema, s.role)
}

// IsMap says whether the value is a map with free keys.
func (s Shape) IsMap() bool {
	return s.of.AdditionalProperties != nil && s.of.AdditionalProperties.Schema != nil
}

// Declares says whether a struct has the field.
func (s Shape) Declares(name string) bool {
	_, declared := s.of.Properties[name]
	return declared
}

// KeepsUnknown says whether a custom resource may hold fields here that its schema does not declare.
func (s Shape) KeepsUnknown() bool {
	keeps, _ := s.of.Extensions.GetBool("x-kubernetes-preserve-unknown-fields")
	return keeps
}

// IsSet says whether a list's items are identified by their value.
func (s Shape) IsSet() bool {
	listType, _ := s.use.Extensions.GetString("x-kubernetes-list-type")
	return listType == "set" || len(s.Keys()) == 0 && s.PatchStrategy() == "merge"
}

// IsAtomicMap says whether a map or a struct is owned only as a whole.
func (s Shape) IsAtomicMap() bool {
	mapType, _ := s.use.Extensions.GetString("x-kubernetes-map-type")
	return mapType == "atomic"
}

// IsQuantity says whether the value is one that has several spellings.
func (s Shape) IsQuantity() bool { return s.typeName == "Quantity" }

// HasType says whether a small struct has a type, which may rule out its other fields.
func (s Shape) HasType() bool { return s.Declares("type") && len(s.of.Properties) <= 3 }

func (s Shape) isList() bool { return s.of.Type.Contains("array") }

// Keys returns the fields that identify a list's items, or nil.
func (s Shape) Keys() []string {
	keys, _ := s.use.Extensions.GetStringSlice("x-kubernetes-list-map-keys")
	return keys
}

// KeyOf identifies an item of a keyed list, with the defaults of its keys filled in.
func (s Shape) KeyOf(item any) string {
	fields, _ := item.(map[string]any)
	var values []any
	for _, key := range s.Keys() {
		if value, given := fields[key]; given {
			values = append(values, value)
		} else {
			values = append(values, s.Item().Field(key).use.Default)
		}
	}
	text, _ := json.Marshal(values) // Content always encodes.
	return string(text)
}

// PatchStrategy is how a strategic merge treats the value: any of merge, replace and retainKeys, or nothing.
func (s Shape) PatchStrategy() string {
	strategy, _ := s.use.Extensions.GetString("x-kubernetes-patch-strategy")
	return strategy
}

// changeable lists the fields of a struct that say what an object is to be, and not which it is or how it is doing.
func (s Shape) changeable() []string {
	if s.typeName == "ObjectMeta" {
		return []string{"annotations", "labels"}
	}
	names := slices.DeleteFunc(slices.Collect(maps.Keys(s.of.Properties)), func(name string) bool {
		return (s.root || s.Declares("metadata")) && slices.Contains([]string{"apiVersion", "kind", "status"}, name)
	})
	if s.root {
		names = append(names, "metadata")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// unmarkedUnions have fields that exclude each other, which only their validation knows.
var unmarkedUnions = []string{
	"Probe", "LifecycleHandler", "EnvVar", "StatefulSetUpdateStrategy", "DaemonSetUpdateStrategy",
	"IngressBackend", "ServiceBackendPort", "PodDisruptionBudgetSpec", "WebhookClientConfig",
}

// IsUnion says whether some of a struct's fields exclude each other.
func (s Shape) IsUnion() bool {
	_, marked := s.of.Extensions["x-kubernetes-unions"]
	return len(s.of.Properties) > 0 && (marked || len(s.of.OneOf) > 0 || s.typeName == "Volume" ||
		strings.Contains(s.PatchStrategy(), "retainKeys") || slices.Contains(unmarkedUnions, s.typeName))
}

var saysImmutable = regexp.MustCompile(`(?i)field is immutable|cannot be (updated|changed|modified)|immutable after`)

// unmarkedImmutables are fixed at creation, though their descriptions do not say so.
var unmarkedImmutables = []string{
	"JobSpec.template", "JobSpec.completions", "Secret.type", "Pod.spec", "PersistentVolumeClaim.spec", "ServiceSpec.clusterIP",
	"StatefulSetSpec.serviceName", "StatefulSetSpec.podManagementPolicy", "StatefulSetSpec.volumeClaimTemplates", "ConfigMap.immutable", "Secret.immutable",
}

func (s Shape) isImmutable() bool {
	rules := s.use.Extensions["x-kubernetes-validations"]
	return rules != nil && strings.Contains(fmt.Sprint(rules), "oldSelf") ||
		slices.Contains(unmarkedImmutables, s.role) || saysImmutable.MatchString(s.use.Description)
}
