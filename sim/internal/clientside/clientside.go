// Package clientside makes the requests of kubectl's client-side apply, and the patches of Helm's.
package clientside

import (
	"context"
	"errors"
	"fmt"
	"maps"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	registrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	kubectl "k8s.io/kubectl/pkg/util"
)

// Apply changes the object that it is given.
func Apply(ctx context.Context, client dynamic.ResourceInterface, object *unstructured.Unstructured, manager string) error {
	modified, err := kubectl.GetModifiedConfiguration(object, true, unstructured.UnstructuredJSONScheme)
	if err != nil {
		return err
	}
	live, err := client.Get(ctx, object.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return create(ctx, client, object, manager)
	}
	if err != nil {
		return err
	}
	original, err := kubectl.GetOriginalConfiguration(live)
	if err != nil {
		return err
	}
	kind, patch, err := threeWayPatch(original, modified, live)
	if err != nil || string(patch) == "{}" {
		return err
	}
	_, err = client.Patch(ctx, object.GetName(), kind, patch, metav1.PatchOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict})
	return err
}

func create(ctx context.Context, client dynamic.ResourceInterface, object *unstructured.Unstructured, manager string) error {
	if err := kubectl.CreateApplyAnnotation(object, unstructured.UnstructuredJSONScheme); err != nil {
		return err
	}
	dropNulls(object.Object)
	object.SetResourceVersion("")
	_, err := client.Create(ctx, object, metav1.CreateOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict})
	return err
}

func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, field any) bool {
			dropNulls(field)
			return field == nil
		})
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}

// ErrNoPatch marks a failure that happens before the server is asked.
var ErrNoPatch = errors.New("no patch can be made")

func threeWayPatch(original, modified []byte, live *unstructured.Unstructured) (kind types.PatchType, patch []byte, err error) {
	current, err := live.MarshalJSON()
	if err != nil {
		return "", nil, err
	}
	if typed := builtinType(live.GroupVersionKind()); typed == nil {
		kind = types.MergePatchType
		patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	} else {
		kind = types.StrategicMergePatchType
		var rules strategicpatch.PatchMetaFromStruct
		if rules, err = strategicpatch.NewPatchMetaFromStruct(typed); err == nil {
			patch, err = strategicpatch.CreateThreeWayMergePatch(original, modified, current, rules, true)
		}
	}
	if err != nil {
		return "", nil, fmt.Errorf("%w: %w", ErrNoPatch, err)
	}
	return kind, patch, nil
}

// builtinType is nil for a custom kind. kubectl reads the same merge keys from
// the server's OpenAPI, which is generated from these types.
func builtinType(kind schema.GroupVersionKind) runtime.Object {
	switch kind {
	case apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"):
		return &apiextensionsv1.CustomResourceDefinition{}
	case registrationv1.SchemeGroupVersion.WithKind("APIService"):
		return &registrationv1.APIService{}
	}
	typed, _ := scheme.Scheme.New(kind)
	return typed
}
