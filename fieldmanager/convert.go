package fieldmanager

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

// extensionScheme has the built-in kinds that client-go does not.
var extensionScheme = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(apiextensionsv1.SchemeGroupVersion, &apiextensionsv1.CustomResourceDefinition{})
	scheme.AddKnownTypes(apiregistrationv1.SchemeGroupVersion, &apiregistrationv1.APIService{})
	return scheme
})

func (s *Schema) newGoObject() (runtime.Object, error) {
	if clientscheme.Scheme.Recognizes(s.gvk) {
		return clientscheme.Scheme.New(s.gvk)
	}
	return extensionScheme().New(s.gvk)
}

// copyOf returns the object as it would arrive at a server, sharing nothing with it.
func (s *Schema) copyOf(object runtime.Object) (*unstructured.Unstructured, error) {
	if isNil(object) {
		return nil, errors.New("no object was given")
	}
	content, isUnstructured := object.(runtime.Unstructured)
	var source any = object
	if isUnstructured {
		source = content.UnstructuredContent()
	}
	encoded, err := json.Marshal(source)
	if err != nil {
		return nil, fmt.Errorf("encoding the object: %w", err)
	}
	result := &unstructured.Unstructured{}
	if err := kjson.Unmarshal(encoded, &result.Object); err != nil {
		return nil, fmt.Errorf("decoding the object: %w", err)
	}
	if !isUnstructured && result.GroupVersionKind().Empty() {
		result.SetGroupVersionKind(s.kindOfGoObject(object))
	}
	return result, nil
}

// kindOfGoObject stands in for the TypeMeta that Go programs leave empty.
func (s *Schema) kindOfGoObject(object runtime.Object) schema.GroupVersionKind {
	for _, scheme := range []*runtime.Scheme{clientscheme.Scheme, extensionScheme()} {
		if kinds, _, err := scheme.ObjectKinds(object); err == nil {
			return kinds[0]
		}
	}
	if s.builtIn {
		return schema.GroupVersionKind{}
	}
	return s.gvk
}

// stored returns the object as the server would hold it. A built-in kind passes
// through its Go type, which drops empty maps, adds empty structs and respells
// quantities; otherwise the next update would seem to have made those changes.
func (s *Schema) stored(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if !s.builtIn {
		return object, nil
	}
	goObject, err := s.newGoObject()
	if err != nil {
		return nil, err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, goObject, true); err != nil {
		return nil, fmt.Errorf("the object is not a valid %s: %w", s.gvk.Kind, err)
	}
	if secret, isSecret := goObject.(*corev1.Secret); isSecret {
		foldStringData(secret)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(goObject)
	return &unstructured.Unstructured{Object: content}, err
}

// checkSecret refuses malformed Secret data early, because the schema's own
// complaint would quote the value.
func checkSecret(secret map[string]any) error {
	for _, field := range []string{"data", "stringData"} {
		values, isMap := secret[field].(map[string]any)
		if !isMap && secret[field] != nil {
			return fmt.Errorf("the Secret's %s must be a map", field)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if _, isText := values[key].(string); !isText && values[key] != nil {
				return fmt.Errorf("the Secret's .%s.%s must be a string", field, key)
			}
		}
	}
	return nil
}

// foldStringData does what the server does as it decodes: stringData is never stored.
func foldStringData(secret *corev1.Secret) {
	for key, text := range secret.StringData {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[key] = []byte(text)
	}
	secret.StringData = nil
}

// converter gives Kubernetes' field manager the services that it expects of a
// server, over unstructured objects of one kind.
type converter struct {
	schema *Schema
}

// ConvertToVersion only renames: [Fake] refuses any case that needs more.
func (converter) ConvertToVersion(object runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	current := object.GetObjectKind().GroupVersionKind()
	wanted, _ := target.KindForGroupVersionKinds([]schema.GroupVersionKind{current})
	if wanted == current {
		return object, nil
	}
	content, err := contentOf(object)
	renamed := &unstructured.Unstructured{Object: maps.Clone(content)}
	renamed.SetGroupVersionKind(wanted)
	return renamed, err
}

func (converter) Convert(_, _, _ any) error { return errors.ErrUnsupported }

func (converter) ConvertFieldLabel(schema.GroupVersionKind, string, string) (string, string, error) {
	return "", "", errors.ErrUnsupported
}

func (converter) Default(runtime.Object) {}

func (c converter) New(schema.GroupVersionKind) (runtime.Object, error) {
	return c.schema.emptyObject()
}

func (s *Schema) emptyObject() (*unstructured.Unstructured, error) {
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(s.gvk)
	return s.stored(empty)
}
