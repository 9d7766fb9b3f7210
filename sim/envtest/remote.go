package envtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// dialingResource matches the resources that can make the server dial out.
var dialingResource = regexp.MustCompile(
	`^/+apis/(apiextensions\.k8s\.io|apiregistration\.k8s\.io)/[^/]+/(customresourcedefinitions|apiservices)(/[^/]*)?$`)

// sendUnlessRemote sends a write, unless it would store a remote APIService or, where none
// is called, a conversion webhook. The server could not reach either (see egress), and
// would answer with timeouts and broken discovery instead of a reason.
//
// It judges the result of a dry run, which is the same for every encoding and
// every type of patch.
func sendUnlessRemote(next http.RoundTripper, request *http.Request, converts bool) (*http.Response, error) {
	match := dialingResource.FindStringSubmatch(request.URL.Path)
	if match == nil || converts && match[2] != "apiservices" || request.Method == http.MethodDelete || request.Body == nil {
		return next.RoundTrip(request)
	}
	body, err := io.ReadAll(request.Body)
	if err := errors.Join(err, request.Body.Close()); err != nil {
		return nil, err
	}
	result, err := dryRun(next, withBody(request, body))
	if err != nil {
		return nil, err
	}
	if reason := result.refusal(); reason != nil {
		resource := schema.GroupResource{Group: match[1], Resource: match[2]}
		return statusResponse(request, apierrors.NewForbidden(resource, result.Metadata.Name, reason).Status())
	}
	return next.RoundTrip(withBody(request, body))
}

// dialingFields are the fields of a CRD and of an APIService that name a server.
type dialingFields struct {
	Metadata struct{ Name string }
	Spec     struct {
		Conversion struct{ Strategy string }
		Versions   []struct{}
		Service    *struct{}
	}
}

func (f dialingFields) refusal() error {
	switch {
	case f.Spec.Conversion.Strategy == "Webhook" && len(f.Spec.Versions) > 1: // With one, nothing is converted.
		return errors.New("this cluster calls no conversion webhook; set spec.conversion.strategy to None")
	case f.Spec.Service != nil:
		return errors.New("applysim's envtest backend calls no remote APIService; leave out spec.service")
	}
	return nil
}

// dryRun returns nothing for a write that the server refuses: the write itself
// then gets the server's own answer.
func dryRun(next http.RoundTripper, request *http.Request) (dialingFields, error) {
	query := request.URL.Query()
	query.Set("dryRun", metav1.DryRunAll)
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Accept", "application/json")
	request.Header.Del("Accept-Encoding")
	var fields dialingFields
	response, err := next.RoundTrip(request)
	if err != nil {
		return fields, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fields, nil
	}
	if err := json.NewDecoder(response.Body).Decode(&fields); err != nil {
		return fields, fmt.Errorf("read the dry run of %s: %w", request.URL.Path, err)
	}
	return fields, nil
}

func withBody(request *http.Request, body []byte) *http.Request {
	clone := request.Clone(request.Context())
	clone.Body = io.NopCloser(bytes.NewReader(body))
	clone.ContentLength = int64(len(body))
	return clone
}

func statusResponse(request *http.Request, status metav1.Status) (*http.Response, error) {
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	body, err := json.Marshal(status)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		Status:        fmt.Sprintf("%d %s", status.Code, http.StatusText(int(status.Code))),
		StatusCode:    int(status.Code),
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        http.Header{"Content-Type": {"application/json"}},
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: int64(len(body)),
		Request:       request,
	}, nil
}
