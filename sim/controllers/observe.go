package controllers

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// Observe returns a copy of config whose writes the set notices, even when their
// reply is lost, so that it needs no list or watch to know what to look at.
// Unless [Set.Run] is watching, the set knows only of objects written this way.
func (s *Set) Observe(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &observer{set: s, next: next} })
	return config
}

// A target is an object, or a whole collection if it has no name.
type target struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

// A notice says that a target may have changed. The set then reads it afresh, so
// notices can come late, twice or out of order and do no harm.
type notice struct {
	target
	at time.Time
	// A watch also gives uid and version, which spare reading what is known already.
	uid     types.UID
	version string
}

// An inbox has its own lock, so that a request never waits for the controllers.
type inbox struct {
	mu      sync.Mutex
	notices []notice
	// bell wakes a background loop.
	bell chan struct{}
}

func (in *inbox) post(notices ...notice) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.notices = append(in.notices, notices...)
}

func (in *inbox) ring() {
	select {
	case in.bell <- struct{}{}:
	default:
	}
}

func (in *inbox) pending() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.notices) > 0
}

func (in *inbox) take() []notice {
	in.mu.Lock()
	defer in.mu.Unlock()
	notices := in.notices
	in.notices = nil
	return notices
}

func (s *Set) notify(n notice) {
	n.at = s.clock.Now()
	s.inbox.post(n)
	s.inbox.ring()
}

// catchUp reads whatever the notices name, each target once.
func (s *Set) catchUp(ctx context.Context, notices []notice, until time.Time) error {
	latest := make(map[target]time.Time, len(notices))
	for _, n := range notices {
		latest[n.target] = earlier(n.at, until)
	}
	for i, n := range notices {
		r := s.served.byName[n.resource.GroupResource()]
		if r == nil {
			r = &resource{GroupVersionResource: n.resource}
		}
		at, unread := latest[n.target]
		if !unread || s.knows(r, n) {
			continue
		}
		delete(latest, n.target)
		var err error
		if n.name == "" {
			err = s.fetchAll(ctx, r, n.namespace, at)
		} else {
			_, err = s.fetch(ctx, r, n.namespace, n.name, at)
		}
		// A custom resource that the server cannot read, for want of a conversion
		// webhook say, must not stop the controllers of everything else.
		var unanswered *noAnswer
		if err != nil && (r.goType != nil || errors.As(err, &unanswered)) {
			s.inbox.post(notices[i:]...)
			return err
		}
	}
	return nil
}

func (s *Set) knows(r *resource, n notice) bool {
	e := s.cache.byRef[r.ref(n.namespace, n.name)]
	if e == nil || n.version == "" || e.obj.GetUID() != n.uid {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(e.obj.GetResourceVersion(), n.version)
	return err == nil && order >= 0
}

type observer struct {
	set  *Set
	next http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the transport below.
func (o *observer) WrappedRoundTripper() http.RoundTripper { return o.next }

func (o *observer) RoundTrip(request *http.Request) (*http.Response, error) {
	o.set.bootstrapFor(request.Context(), request.URL.Path)
	written, ok := writeTarget(request)
	response, err := o.next.RoundTrip(request)
	if !ok || err == nil && response.StatusCode/100 == 4 && request.Method != http.MethodDelete {
		return response, err
	}
	if err == nil && request.Method == http.MethodPost && written.name == "" && response.StatusCode/100 == 2 {
		// Only the reply knows a generated name. Without it the collection is listed.
		body, readErr := io.ReadAll(response.Body)
		_ = response.Body.Close()
		response.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), failingReader{readErr}))
		if readErr == nil {
			written.name = nameIn(body)
		}
	}
	o.set.notify(notice{target: written})
	return response, err
}

// A failingReader hands on the error that ended a reply, or ends normally if there was none.
type failingReader struct{ err error }

func (f failingReader) Read([]byte) (int, error) {
	if f.err == nil {
		return 0, io.EOF
	}
	return 0, f.err
}

// writeTarget gives what a request may change.
func writeTarget(request *http.Request) (target, bool) {
	switch request.Method {
	case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
	default:
		return target{}, false
	}
	// A proxy may put a prefix of its own before the API's paths.
	parts := strings.Split(strings.Trim(request.URL.Path, "/"), "/")
	root := slices.IndexFunc(parts, func(part string) bool { return part == "api" || part == "apis" })
	if root < 0 || request.Method != http.MethodDelete && request.URL.Query().Has("dryRun") {
		return target{}, false
	}
	var t target
	if parts = parts[root:]; parts[0] == "apis" && len(parts) > 1 {
		t.resource.Group, parts = parts[1], parts[1:]
	}
	if len(parts) < 3 {
		return target{}, false
	}
	t.resource.Version, parts = parts[1], parts[2:]
	ofNamespace := t.resource.Group == "" && len(parts) == 3 && (parts[2] == "status" || parts[2] == "finalize")
	if parts[0] == "namespaces" && len(parts) > 2 && !ofNamespace {
		t.namespace, parts = parts[1], parts[2:]
	}
	t.resource.Resource = parts[0]
	if len(parts) > 1 {
		t.name = parts[1]
	}
	if t.resource.Group == "" && t.resource.Resource == "bindings" {
		t.resource.Resource = pods.Resource
	}
	return t, true
}

// nameIn gives the name of an object in any of the server's encodings, or "".
func nameIn(body []byte) string {
	var obj metav1.PartialObjectMetadata
	var err error
	if envelope, ok := bytes.CutPrefix(body, []byte("k8s\x00")); ok {
		// Every kind keeps its metadata in protobuf field 1.
		var unknown runtime.Unknown
		if err = unknown.Unmarshal(envelope); err == nil && unknown.Kind != "Status" {
			err = obj.Unmarshal(unknown.Raw)
		}
	} else if err = utiljson.Unmarshal(body, &obj); err != nil {
		err = yaml.Unmarshal(body, &obj)
	}
	if err != nil {
		return ""
	}
	return obj.Name
}
