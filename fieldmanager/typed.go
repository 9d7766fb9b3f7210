package fieldmanager

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// TypeConverter gives the schema to Kubernetes' own field manager. Objects must name their kind.
func (s *Schema) TypeConverter() managedfields.TypeConverter { return typeConverter{s} }

type typeConverter struct{ schema *Schema }

func (c typeConverter) ObjectToTyped(object runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	gvk := object.GetObjectKind().GroupVersionKind()
	v, known := c.schema.versions[gvk.Version]
	if !known || gvk.GroupKind() != c.schema.gvk.GroupKind() {
		return nil, runtime.NewNotRegisteredErrForKind("fieldmanager", gvk)
	}
	root := typed.ParseableType{Schema: c.schema.types, TypeRef: smd.TypeRef{NamedType: &v.typeName}}
	if content, isUnstructured := object.(*unstructured.Unstructured); isUnstructured {
		return root.FromUnstructured(content.Object, options...)
	}
	return root.FromStructured(object, options...)
}

func (typeConverter) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	return managedfields.NewDeducedTypeConverter().TypedToObject(value) // This direction needs no schema.
}
