package journal

import (
	"mime"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/sim/internal/apirequest"
)

// describe turns a request into the Action that a fake clientset would record for it.
func describe(request *http.Request, body []byte) (Entry, bool) {
	info, err := apirequest.Parser.NewRequestInfo(request)
	if err != nil || !info.IsResourceRequest {
		return Entry{}, false
	}
	resource := schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
	namespace, name, subresource := info.Namespace, info.Name, info.Subresource
	if resource.GroupResource() == (schema.GroupResource{Resource: "namespaces"}) {
		namespace = ""
	}
	query := request.URL.Query()
	dryRun, manager, validation := query["dryRun"], query.Get("fieldManager"), query.Get("fieldValidation")

	entry := Entry{Path: request.URL.Path}
	switch info.Verb {
	case "get":
		entry.Action = clienttesting.NewGetSubresourceAction(resource, namespace, subresource, name)
	case "list":
		entry.Action = clienttesting.NewListActionWithOptions(resource, schema.GroupVersionKind{}, namespace, listOptions(request))
	case "watch":
		entry.Action = clienttesting.NewWatchActionWithOptions(resource, namespace, listOptions(request))
	case "create":
		entry.Action = clienttesting.NewCreateSubresourceActionWithOptions(resource, name, subresource, namespace, decode(body),
			metav1.CreateOptions{DryRun: dryRun, FieldManager: manager, FieldValidation: validation})
	case "update":
		entry.Action = clienttesting.NewUpdateSubresourceActionWithOptions(resource, subresource, namespace, decode(body),
			metav1.UpdateOptions{DryRun: dryRun, FieldManager: manager, FieldValidation: validation})
	case "patch":
		patchType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
		options := metav1.PatchOptions{}
		_ = metav1.Convert_url_Values_To_v1_PatchOptions(&query, &options, nil) // Has no way to fail.
		entry.Action = clienttesting.NewPatchSubresourceActionWithOptions(
			resource, namespace, name, types.PatchType(patchType), body, options, subresource)
	case "delete":
		entry.Action = clienttesting.NewDeleteSubresourceActionWithOptions(resource, subresource, namespace, name, deleteOptions(request, body))
	case "deletecollection":
		entry.Action = clienttesting.NewDeleteCollectionActionWithOptions(resource, namespace, deleteOptions(request, body), listOptions(request))
	}
	return entry, entry.Action != nil
}

// listOptions leaves out a malformed selector, on which client-go's constructors panic.
func listOptions(request *http.Request) metav1.ListOptions {
	query := request.URL.Query()
	options := metav1.ListOptions{ResourceVersion: query.Get("resourceVersion")}
	if _, err := labels.Parse(query.Get("labelSelector")); err == nil {
		options.LabelSelector = query.Get("labelSelector")
	}
	if _, err := fields.ParseSelector(query.Get("fieldSelector")); err == nil {
		options.FieldSelector = query.Get("fieldSelector")
	}
	return options
}

// deleteOptions reads the query only if there is no body, as the server does.
func deleteOptions(request *http.Request, body []byte) metav1.DeleteOptions {
	options := metav1.DeleteOptions{}
	if len(body) == 0 {
		options.DryRun = request.URL.Query()["dryRun"]
	} else if convert(decode(body), &options) != nil {
		return metav1.DeleteOptions{}
	}
	return options
}
