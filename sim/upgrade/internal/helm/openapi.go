package helm

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
)

// patchOperations is all that Helm reads of an OpenAPI v3 document: whether a kind's patch takes fieldValidation.
type patchOperations struct {
	OpenAPI string `json:"openapi"`
	Paths   map[string]struct {
		Patch *struct {
			Kind       json.RawMessage `json:"x-kubernetes-group-version-kind,omitempty"`
			Parameters []struct {
				Name string `json:"name"`
				In   string `json:"in"`
			} `json:"parameters"`
		} `json:"patch,omitempty"`
	} `json:"paths"`
}

// An openAPITrimmer cuts each such document down to that. Helm parses it anew for every object, which would take most of its time.
type openAPITrimmer struct{ next http.RoundTripper }

func (t openAPITrimmer) RoundTrip(request *http.Request) (*http.Response, error) {
	if !strings.HasPrefix(request.URL.Path, "/openapi/v3/api") {
		return t.next.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	request.Header.Del("Accept-Encoding")
	request.Header.Set("Accept", "application/json")
	response, err := t.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	var document patchOperations
	if err := errors.Join(json.NewDecoder(response.Body).Decode(&document), response.Body.Close()); err != nil {
		return nil, err
	}
	text, _ := json.Marshal(document) // It was decoded from JSON.
	response.Header.Del("Content-Length")
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(text)), int64(len(text))
	return response, nil
}
