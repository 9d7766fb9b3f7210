package upgrade

import (
	"reflect"
	"regexp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	forkedjson "k8s.io/apimachinery/third_party/forked/golang/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/applysim/applysim/sim/internal/content"
)

var unstable = regexp.MustCompile(`(?i)\b(alpha|beta)\b`)

// isGated says whether a value is missing from a field that Kubernetes' own reference calls alpha or beta.
func isGated(kind schema.GroupVersionKind, missing content.Difference) bool {
	empty, err := scheme.Scheme.New(kind)
	if err != nil || missing.Actual != content.Absent {
		return false
	}
	of := reflect.TypeOf(empty)
	for _, element := range missing.Path.Elements {
		for of.Kind() == reflect.Pointer {
			of = of.Elem()
		}
		if of.Kind() == reflect.Slice || of.Kind() == reflect.Map {
			of = of.Elem()
			continue
		}
		if element.FieldName == nil {
			return false
		}
		if unstable.MatchString(descriptionOf(of, *element.FieldName)) {
			return true
		}
		if of, _, _, err = forkedjson.LookupPatchMetadataForStruct(of, *element.FieldName); err != nil {
			return false
		}
	}
	return false
}

func descriptionOf(of reflect.Type, field string) string {
	if described, ok := reflect.Zero(of).Interface().(interface{ SwaggerDoc() map[string]string }); ok && described.SwaggerDoc()[field] != "" {
		return described.SwaggerDoc()[field]
	}
	for i := 0; of.Kind() == reflect.Struct && i < of.NumField(); i++ {
		if inner := of.Field(i); inner.Anonymous && inner.Type.Kind() == reflect.Struct && descriptionOf(inner.Type, field) != "" {
			return descriptionOf(inner.Type, field)
		}
	}
	return ""
}
