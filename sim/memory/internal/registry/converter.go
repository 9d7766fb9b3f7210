package registry

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/endpoints"
	openapiutil "k8s.io/kube-openapi/pkg/util"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/memory/internal/stack"
)

var converters memo[string, managedfields.TypeConverter]

// TypeConverter gives structured-merge-diff the schemas of a built-in group.
func TypeConverter(group string) (managedfields.TypeConverter, error) {
	return converters.get(group, func() (managedfields.TypeConverter, error) {
		versions, err := apiVersions(group, func(string) bool { return true })
		if err != nil {
			return nil, err
		}
		return newConverter(versions)
	})
}

// A converter takes the schemas of stored kinds from fieldmanager's tables, which a
// test holds equal to upstream's. Upstream's come only from building every OpenAPI
// definition, which is left for the kinds that the tables lack, such as Eviction.
type converter struct {
	tabled   map[schema.GroupVersionKind]managedfields.TypeConverter
	upstream func() (managedfields.TypeConverter, error)
}

func newConverter(versions []*endpoints.APIGroupVersion) (*converter, error) {
	c := &converter{tabled: map[schema.GroupVersionKind]managedfields.TypeConverter{}}
	var names []string
	for _, version := range versions {
		for _, storage := range version.Storage {
			kind, err := endpoints.GetResourceKind(version.GroupVersion, storage, version.Typer)
			if err != nil {
				return nil, err
			}
			object, err := version.Creater.New(kind)
			if err != nil {
				return nil, err
			}
			names = append(names, openapiutil.GetCanonicalTypeName(object))
			if tabled, err := fieldmanager.SchemaFor(kind); err == nil {
				c.tabled[kind] = tabled.TypeConverter()
			}
		}
	}
	c.upstream = sync.OnceValues(func() (managedfields.TypeConverter, error) {
		schemas, err := Schemas(names...)
		if err != nil {
			return nil, err
		}
		return managedfields.NewTypeConverter(schemas, false)
	})
	return c, nil
}

func (c *converter) ObjectToTyped(object runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	stack.Reserve() // This is the first code of ours that a create reaches on its new goroutine.
	if tabled, known := c.tabled[object.GetObjectKind().GroupVersionKind()]; known {
		return tabled.ObjectToTyped(object, options...)
	}
	upstream, err := c.upstream()
	if err != nil {
		return nil, err
	}
	return upstream.ObjectToTyped(object, options...)
}

func (*converter) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	return managedfields.NewDeducedTypeConverter().TypedToObject(value) // This direction needs no schema.
}
