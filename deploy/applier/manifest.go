package applier

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/applysim/applysim/deploy/internal/kinds"
)

// serverMetadata is what the server writes, and a manifest has no say in.
var serverMetadata = []string{
	"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation",
	"managedFields", "resourceVersion", "selfLink", "uid",
}

// manifestOf copies an object into the form that is sent. Even on error it
// returns enough to name the object.
func manifestOf(object client.Object, types *runtime.Scheme) (*unstructured.Unstructured, error) {
	manifest := &unstructured.Unstructured{Object: map[string]any{}}
	if isNil(object) {
		return manifest, errors.New("the object is nil")
	}
	manifest.SetName(object.GetName())
	manifest.SetNamespace(object.GetNamespace())
	kind, err := apiutil.GVKForObject(object, types)
	if err != nil {
		return manifest, fmt.Errorf("the object needs an apiVersion and a kind: %w", err)
	}
	manifest.SetGroupVersionKind(kind)

	// Going through JSON gives every number the type that the server's replies have.
	encoded, err := json.Marshal(object)
	if err == nil {
		err = utiljson.Unmarshal(encoded, &manifest.Object)
	}
	if err != nil {
		return manifest, fmt.Errorf("encode the object: %w", err)
	}
	if _, isUnstructured := object.(runtime.Unstructured); !isUnstructured {
		// A Go struct cannot leave these out.
		delete(manifest.Object, "status")
		dropNulls(manifest.Object)
	}
	if err := checkMetadata(manifest); err != nil {
		return manifest, err
	}
	return manifest, normalise(manifest)
}

func isNil(object client.Object) bool {
	value := reflect.ValueOf(object)
	return !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil()
}

// checkMetadata catches what would go wrong before the server saw it: the
// accessors silently lose a whole map for one entry that is not a string.
func checkMetadata(manifest *unstructured.Unstructured) error {
	if manifest.GetName() == "" {
		return invalid(errors.New("metadata.name is required, since a generated name could not be found again"), ".metadata.name")
	}
	metadata := asMap(manifest.Object["metadata"])
	for _, key := range []string{"name", "namespace"} {
		name, isText := metadata[key].(string)
		if problems := rest.IsValidPathSegmentName(name); len(problems) > 0 || !isText && metadata[key] != nil {
			return invalid(fmt.Errorf("metadata.%s must be a string that can stand in a URL path", key), ".metadata."+key)
		}
	}
	return errors.Join(checkStrings(metadata, ".metadata", "labels"), checkStrings(metadata, ".metadata", "annotations"))
}

func checkStrings(parent map[string]any, at, name string) error {
	entries, isMap := parent[name].(map[string]any)
	if !isMap && parent[name] != nil {
		return invalid(fmt.Errorf("%s.%s must be a map", at, name))
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if _, isText := entries[key].(string); !isText && entries[key] != nil {
			return invalid(fmt.Errorf("%s.%s.%s must be a string; put the value in quotes", at, name, key))
		}
	}
	return nil
}

// normalise spells a manifest as the server would store it, where the other
// spelling causes false conflicts or fields that cannot be removed.
func normalise(manifest *unstructured.Unstructured) error {
	metadata := asMap(manifest.Object["metadata"])
	for _, name := range serverMetadata {
		delete(metadata, name)
	}
	setEntry(manifest, "annotations", corev1.LastAppliedConfigAnnotation, "")
	switch manifest.GroupVersionKind().GroupKind() {
	case kinds.Secret:
		return foldStringData(manifest.Object)
	case kinds.ConfigMap:
	default:
		respellQuantities(manifest)
	}
	return nil
}

// foldStringData does early what the server does late. The server tracks
// stringData, which it never stores, so a key dropped from it would stay.
func foldStringData(secret map[string]any) error {
	if err := errors.Join(checkStrings(secret, "", "data"), checkStrings(secret, "", "stringData")); err != nil {
		return err
	}
	for key, held := range asMap(secret["stringData"]) {
		if secret["data"] == nil {
			secret["data"] = map[string]any{}
		}
		if text, isText := held.(string); isText {
			asMap(secret["data"])[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
	}
	delete(secret, "stringData")
	return nil
}

// respellQuantities turns 2000m into 2. A trip through the Go type shows which
// values are quantities; a manifest that does not fit it is the server's to refuse.
func respellQuantities(manifest *unstructured.Unstructured) {
	typed, err := scheme.Scheme.New(manifest.GroupVersionKind())
	// The server stores a custom resource as it is spelt.
	if err != nil || !strings.HasPrefix(reflect.TypeOf(typed).Elem().PkgPath(), "k8s.io/api/") {
		return
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, typed) != nil {
		return
	}
	if canonical, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed); err == nil {
		respell(manifest.Object, canonical)
	}
}

func respell(written, canonical any) any {
	switch written := written.(type) {
	case map[string]any:
		for name, child := range written {
			written[name] = respell(child, asMap(canonical)[name])
		}
	case []any:
		if items := asList(canonical); len(items) == len(written) {
			for i := range written {
				written[i] = respell(written[i], items[i])
			}
		}
	default:
		if text, isText := canonical.(string); isText && written != canonical {
			if quantity, err := resource.ParseQuantity(fmt.Sprint(written)); err == nil && quantity.String() == text {
				return text
			}
		}
	}
	return written
}
