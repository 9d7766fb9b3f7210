package registry

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"

	extensionsserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	forkedjson "k8s.io/apimachinery/third_party/forked/golang/json"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/endpoints/responsewriter"
	"k8s.io/apiserver/pkg/warning"
	aggregatorscheme "k8s.io/kube-aggregator/pkg/apiserver/scheme"
	openapiutil "k8s.io/kube-openapi/pkg/util"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/sim/memory/internal/baseline"
)

// laterMark ends the name of a field that this process's release does not have yet.
const laterMark = "__of_a_later_release"

// withoutLaterFields has an older release treat the fields that came after it as unknown. The linked types
// have them, so a request's are renamed on the way in, and named as they were in the reply. Upstream
// then refuses, drops or warns of each as it does of any unknown field, for each verb and type of patch.
func withoutLaterFields(next http.Handler) http.Handler {
	if len(baseline.SchemaChanges()) == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, empty := objectOf(r); empty != nil && slices.Contains(changeOf(reflect.TypeOf(empty)).Later, "status") {
			r = r.Clone(r.Context())
			r.Header.Del("Accept-Encoding")
			w = responsewriter.WrapForHTTP1Or2(withoutStatus{w})
		}
		if r.Method == http.MethodGet || r.Method == http.MethodDelete || r.Body == nil {
			next.ServeHTTP(w, r)
			return
		}
		// Upstream meets whatever is wrong with the body, since it reads on from here.
		body, _ := io.ReadAll(io.LimitReader(r.Body, MaxRequestBytes+1))
		r = r.Clone(warning.WithWarningRecorder(r.Context(), amendedWarnings{r.Context()}))
		r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
		if len(body) > MaxRequestBytes || !markLaterFields(r, body) {
			next.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(bytes.ReplaceAll(reply.Body.Bytes(), []byte(laterMark), nil)) // Only the client, which has gone, could be told.
	})
}

// withoutStatus is for a kind that has no status yet, since the linked type always writes an empty one.
type withoutStatus struct{ http.ResponseWriter }

func (w withoutStatus) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w withoutStatus) Write(objects []byte) (int, error) {
	_, err := w.ResponseWriter.Write(bytes.ReplaceAll(objects, []byte(`,"status":{}`), nil))
	return len(objects), err
}

// markLaterFields changes the request only if its body has such a field.
func markLaterFields(r *http.Request, body []byte) bool {
	scheme, empty := objectOf(r)
	if empty == nil {
		return false
	}
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	content, err := decodeBody(scheme, mediaType, body)
	if err != nil {
		return false
	}
	var m marker
	if operations, isList := content.([]any); isList && mediaType == string(types.JSONPatchType) {
		m.operations(operations, reflect.TypeOf(empty))
	} else {
		m.value(content, reflect.TypeOf(empty))
	}
	if !m.changed {
		return false
	}
	if mediaType == runtime.ContentTypeProtobuf {
		// Protobuf passes over what it does not know.
		query := r.URL.Query()
		query.Set("fieldValidation", metav1.FieldValidationIgnore)
		r.URL.RawQuery = query.Encode()
		r.Header.Set("Content-Type", runtime.ContentTypeJSON)
	}
	// A name cannot be shortened in protobuf, and a client decodes by the reply's own type.
	r.Header.Set("Accept", strings.ReplaceAll(r.Header.Get("Accept"), runtime.ContentTypeProtobuf, runtime.ContentTypeJSON))
	r.Header.Del("Accept-Encoding")
	body, _ = json.Marshal(content) // It has just been decoded.
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return true
}

// objectOf gives an empty object of the kind that a request is for, or nil.
func objectOf(r *http.Request) (*runtime.Scheme, runtime.Object) {
	info, known := request.RequestInfoFrom(r.Context())
	if !known {
		return nil, nil
	}
	version, _ := baseline.Find(schema.GroupVersion{Group: info.APIGroup, Version: info.APIVersion})
	at := slices.IndexFunc(version.Resources, func(each metav1.APIResource) bool {
		return each.Name == strings.TrimSuffix(info.Resource+"/"+info.Subresource, "/")
	})
	if at < 0 {
		return nil, nil
	}
	resource := version.Resources[at]
	kind := version.WithKind(resource.Kind)
	if resource.Version != "" {
		kind.Group, kind.Version = resource.Group, resource.Version
	}
	for _, scheme := range []*runtime.Scheme{legacyscheme.Scheme, extensionsserver.Scheme, aggregatorscheme.Scheme} {
		if empty, err := scheme.New(kind); err == nil {
			return scheme, empty
		}
	}
	return nil, nil
}

func decodeBody(scheme *runtime.Scheme, mediaType string, body []byte) (content any, err error) {
	switch {
	case mediaType == runtime.ContentTypeProtobuf:
		var object runtime.Object
		if object, _, err = protobuf.NewSerializer(scheme, scheme).Decode(body, nil, nil); err == nil {
			body, err = json.Marshal(object)
		}
	case strings.HasSuffix(mediaType, "yaml"):
		body, err = yaml.YAMLToJSON(body)
	}
	if err != nil {
		return nil, err
	}
	err = utiljson.Unmarshal(body, &content)
	return content, err
}

// A marker walks content beside its Go type, which is nil where that is unknown.
type marker struct{ changed bool }

func (m *marker) value(content any, of reflect.Type) {
	if of == nil {
		return
	}
	switch content := content.(type) {
	case []any:
		for _, item := range content {
			_, inner := m.enter(of, "0")
			m.value(item, inner)
		}
	case map[string]any:
		// A withdrawn field never left alpha, so the release takes it and drops it.
		for _, name := range changeOf(of).Withdrawn {
			_, present := content[name]
			m.changed = m.changed || present
			delete(content, name)
		}
		for name, value := range content {
			marked, inner := m.enter(of, name)
			if m.value(value, inner); marked != name {
				delete(content, name)
				content[marked] = value
			}
		}
	}
}

func (m *marker) operations(operations []any, of reflect.Type) {
	for _, each := range operations {
		operation, _ := each.(map[string]any)
		for _, key := range []string{"from", "path"} {
			pointer, isText := operation[key].(string)
			if !isText {
				continue
			}
			names, inner := strings.Split(pointer, "/"), of
			for i := 1; i < len(names) && inner != nil; i++ {
				names[i], inner = m.enter(inner, names[i])
			}
			if operation[key] = strings.Join(names, "/"); key == "path" {
				m.value(operation["value"], inner)
			}
		}
	}
}

// enter gives the name to send for a field, key or index, and the type of its value.
func (m *marker) enter(of reflect.Type, name string) (string, reflect.Type) {
	switch of.Kind() {
	case reflect.Pointer:
		return m.enter(of.Elem(), name)
	case reflect.Slice, reflect.Map:
		return name, of.Elem()
	case reflect.Struct:
		if slices.Contains(changeOf(of).Later, name) {
			m.changed = true
			return name + laterMark, nil
		}
		inner, _, _, _ := forkedjson.LookupPatchMetadataForStruct(of, name)
		return name, inner
	default:
		return name, nil
	}
}

func changeOf(of reflect.Type) baseline.SchemaChange {
	if of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	if named, ok := reflect.New(of).Interface().(openapiutil.OpenAPIModelNamer); ok {
		return baseline.SchemaChanges()[named.OpenAPIModelName()]
	}
	return baseline.SchemaChange{}
}
