package journal

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
)

// An Entry is one request and its reply.
type Entry struct {
	Action clienttesting.Action
	// Path is that of the request's URL.
	Path string
	// Fault names what a reactor did to the request, if anything.
	Fault string
	// Injected says that the reply is a reactor's, and the server never saw the request.
	Injected bool
	// Code is the HTTP status that the client saw, or 0 if it saw none.
	Code int
	// Served says that the server accepted the request, even if its reply was then lost.
	Served bool
	// Refusal is the reply, if it was an error.
	Refusal *metav1.Status
	// Warnings are the server's.
	Warnings []string

	reply []byte
}

// Verb is an action's verb, but "apply" for a server-side apply.
func Verb(action clienttesting.Action) string {
	if patch, ok := action.(clienttesting.PatchAction); ok &&
		(patch.GetPatchType() == types.ApplyYAMLPatchType || patch.GetPatchType() == types.ApplyCBORPatchType) {
		return "apply"
	}
	return action.GetVerb()
}

// IsWrite says whether an action is anything but a get, list or watch.
func IsWrite(action clienttesting.Action) bool {
	verb := action.GetVerb()
	return verb != "get" && verb != "list" && verb != "watch"
}

// IsDelete says whether an action deletes an object or a collection.
func IsDelete(action clienttesting.Action) bool {
	return action.GetVerb() == "delete" || action.GetVerb() == "delete-collection"
}

// IsDryRun says whether an action asks that nothing be stored.
func IsDryRun(action clienttesting.Action) bool {
	switch action := action.(type) {
	case clienttesting.CreateActionImpl:
		return len(action.CreateOptions.DryRun) > 0
	case clienttesting.UpdateActionImpl:
		return len(action.UpdateOptions.DryRun) > 0
	case clienttesting.PatchActionImpl:
		return len(action.PatchOptions.DryRun) > 0
	case clienttesting.DeleteActionImpl:
		return len(action.DeleteOptions.DryRun) > 0
	case clienttesting.DeleteCollectionActionImpl:
		return len(action.DeleteOptions.DryRun) > 0
	}
	return false
}

// Name is that of the object an action is about, or empty if it is about many.
func Name(action clienttesting.Action) string {
	switch action := action.(type) {
	case clienttesting.CreateActionImpl:
		return cmp.Or(action.Name, nameOf(action.Object))
	case clienttesting.UpdateActionImpl:
		return nameOf(action.Object)
	case interface{ GetName() string }:
		return action.GetName()
	}
	return ""
}

func nameOf(object runtime.Object) string {
	if named, ok := object.(metav1.Object); ok {
		return named.GetName()
	}
	return ""
}

// Reply returns the object that the server answered a write with, or nil.
func (e Entry) Reply() *unstructured.Unstructured {
	object := decode(e.reply)
	if e.Refusal != nil || object.GetName() == "" || object.GetKind() == "PartialObjectMetadata" {
		return nil
	}
	return object
}

// readReply keeps the replies to writes, and errors. Reads may be endless.
func (e *Entry) readReply(response *http.Response) error {
	e.Code = response.StatusCode
	warnings, _ := utilnet.ParseWarningHeaders(response.Header.Values("Warning"))
	for _, warning := range warnings {
		e.Warnings = append(e.Warnings, warning.Text)
	}
	refused := e.Code >= http.StatusBadRequest
	if !refused && !IsWrite(e.Action) {
		return nil
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return err
	}
	e.reply, response.Body = body, io.NopCloser(bytes.NewReader(body))
	if refused {
		e.Refusal = &metav1.Status{}
		if convert(decode(body), e.Refusal) != nil || e.Refusal.Kind != "Status" {
			e.Refusal = &metav1.Status{Status: metav1.StatusFailure, Code: int32(e.Code), Message: string(bytes.TrimSpace(body))}
		}
	}
	return nil
}

var protobufPrefix = []byte("k8s\x00")

// decode gives an empty object for a body that it cannot read; the server will say what is wrong with it.
func decode(body []byte) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if !bytes.HasPrefix(body, protobufPrefix) {
		if asJSON, err := yaml.ToJSON(body); err != nil || kubejson.Unmarshal(asJSON, &object.Object) != nil {
			object.Object = nil
		}
	} else if typed, kind, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil); err == nil {
		object.Object, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		object.SetGroupVersionKind(*kind)
	}
	if object.Object == nil {
		object.Object = map[string]any{}
	}
	return object
}

func convert[T any](object *unstructured.Unstructured, into *T) error {
	return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into)
}
