package plain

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
	"k8s.io/client-go/kubernetes/scheme"
	registrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	kubectl "k8s.io/kubectl/pkg/util"
)

func (w write) clientSide(ctx context.Context) error {
	if w.manager == Manager {
		w.manager = ClientSideManager
	}
	modified, err := kubectl.GetModifiedConfiguration(w.object, true, unstructured.UnstructuredJSONScheme)
	if err != nil {
		return err
	}
	live, err := w.client.Get(ctx, w.object.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return w.create(ctx)
	}
	if err != nil {
		return err
	}
	kind, patch, err := threeWayPatch(live, modified)
	if err != nil || string(patch) == "{}" {
		return err
	}
	_, err = w.client.Patch(ctx, w.object.GetName(), kind, patch, strictly(w.manager))
	return err
}

func (w write) create(ctx context.Context) error {
	if err := kubectl.CreateApplyAnnotation(w.object, unstructured.UnstructuredJSONScheme); err != nil {
		return err
	}
	dropNulls(w.object.Object)
	w.object.SetResourceVersion("")
	_, err := w.client.Create(ctx, w.object, metav1.CreateOptions{FieldManager: w.manager, FieldValidation: metav1.FieldValidationStrict})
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
var ErrNoPatch = errors.New("kubectl cannot make a patch")

func threeWayPatch(live *unstructured.Unstructured, modified []byte) (kind types.PatchType, patch []byte, err error) {
	original, originalErr := kubectl.GetOriginalConfiguration(live)
	current, err := live.MarshalJSON()
	if err := errors.Join(originalErr, err); err != nil {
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
