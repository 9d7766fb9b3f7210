package envtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/namespace"
	"k8s.io/apiserver/pkg/endpoints/request"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/sim/internal/apirequest"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/webhook"
)

// sendAndWarn sends a write, and names in the reply's warnings the stored webhooks
// that it matches and nothing answers, as the memory backend does.
func (s *server) sendAndWarn(next http.RoundTripper, r *http.Request) (*http.Response, error) {
	info, err := apirequest.Parser.NewRequestInfo(r)
	if err != nil || !info.IsResourceRequest {
		return sendUnlessRemote(next, r, false)
	}
	if strings.HasSuffix(info.Resource, "webhookconfigurations") {
		s.hasWebhooks.Store(true)
	}
	if !s.hasWebhooks.Load() {
		return sendUnlessRemote(next, r, false)
	}
	old, readErr := s.metadataOf(r.Context(), info)
	response, err := sendUnlessRemote(next, r, false)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(readErr, err, response.Body.Close()); err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	warnings, err := s.webhookWarnings(r.Context(), info, old, metadataIn(body))
	if err != nil {
		return nil, fmt.Errorf("find the webhooks that match %s: %w", info.Path, err)
	}
	for _, text := range warnings {
		if header, err := utilnet.NewWarningHeader(299, "-", text); err == nil {
			response.Header.Add("Warning", header)
		}
	}
	return response, nil
}

// metadataOf is nil if the request names no object, or one that does not exist.
func (s *server) metadataOf(ctx context.Context, info *request.RequestInfo) (runtime.Object, error) {
	if info.Name == "" {
		return nil, nil
	}
	body, err := s.api.Discovery().RESTClient().Get().AbsPath(strings.TrimSuffix(info.Path, "/"+info.Subresource)).DoRaw(ctx)
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return nil, nil
	}
	return metadataIn(body), err
}

// metadataIn reads a reply in any of the server's encodings. A Status has no labels, and so reads as an object with none.
func metadataIn(body []byte) runtime.Object {
	metadata := &metav1.PartialObjectMetadata{}
	var unknown runtime.Unknown
	if envelope, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00")); !isProtobuf {
		_ = yaml.Unmarshal(body, metadata)
	} else if unknown.Unmarshal(envelope) == nil && unknown.Kind != "Status" {
		_ = metadata.Unmarshal(unknown.Raw) // Every kind keeps its metadata in field 1.
	}
	return metadata
}

func attributesOf(info *request.RequestInfo, kind string, old, result runtime.Object) admission.Attributes {
	operation := admission.Update
	switch {
	case strings.HasPrefix(info.Verb, "delete"):
		operation, result = admission.Delete, nil
	case info.Verb == "create" || old == nil:
		operation, old = admission.Create, nil
	}
	resource := resourceOf(info)
	return admission.NewAttributesRecord(result, old, resource.GroupVersion().WithKind(kind), info.Namespace, info.Name, resource, info.Subresource, operation, nil, false, nil)
}

func resourceOf(info *request.RequestInfo) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
}

func (s *server) webhookWarnings(ctx context.Context, info *request.RequestInfo, old, result runtime.Object) ([]string, error) {
	mutating, err := s.api.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	validating, err := s.api.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	// The matcher asks the server for a namespace that its lister lacks.
	stored := webhook.Stored{Namespaces: namespace.Matcher{
		NamespaceLister: corelisters.NewNamespaceLister(cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)), Client: s.api,
	}}
	for _, configuration := range mutating.Items {
		stored.Mutating = append(stored.Mutating, &configuration)
	}
	for _, configuration := range validating.Items {
		stored.Validating = append(stored.Validating, &configuration)
	}
	mapper, err := object.NewMapper(s.config)
	if err != nil {
		return nil, err
	}
	written, _ := mapper.ByName(resourceOf(info))
	var equivalents []schema.GroupVersionResource
	for _, group := range mapper.Groups() {
		for _, version := range group.Versions {
			if group.Name == info.APIGroup {
				equivalents = append(equivalents, written.GroupResource().WithVersion(version.Version))
			}
		}
	}
	return stored.Warnings(attributesOf(info, written.Kind, old, result), equivalents), mapper.Err()
}
