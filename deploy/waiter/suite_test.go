package waiter_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/applysim/applysim/deploy/waiter"
)

func TestWaiter(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "waiter")
}

func parse(text string) *unstructured.Unstructured {
	GinkgoHelper()
	var content map[string]any
	Expect(yaml.Unmarshal([]byte(text), &content)).To(Succeed())
	return &unstructured.Unstructured{Object: content}
}

// A kind makes objects named shop/web, at generation 2, from YAML fragments.
type kind func(spec, status string) *unstructured.Unstructured

func kindOf(apiVersion, name, commonSpec string) kind {
	return func(spec, status string) *unstructured.Unstructured {
		GinkgoHelper()
		return parse("{apiVersion: " + apiVersion + ", kind: " + name + ", metadata: {namespace: shop, name: web, uid: web-uid, generation: 2}, " +
			"spec: {" + commonSpec + spec + "}, status: {" + status + "}}")
	}
}

const selector = "selector: {matchLabels: {app: web}}, "

var (
	deployment               = kindOf("apps/v1", "Deployment", selector)
	statefulSet              = kindOf("apps/v1", "StatefulSet", selector)
	daemonSet                = kindOf("apps/v1", "DaemonSet", selector)
	replicaSet               = kindOf("apps/v1", "ReplicaSet", selector)
	controller               = kindOf("v1", "ReplicationController", "selector: {app: web}, ")
	job                      = kindOf("batch/v1", "Job", selector)
	pod                      = kindOf("v1", "Pod", "")
	claim                    = kindOf("v1", "PersistentVolumeClaim", "resources: {requests: {storage: 2Gi}}, ")
	service                  = kindOf("v1", "Service", "")
	ingress                  = kindOf("networking.k8s.io/v1", "Ingress", "")
	namespace                = kindOf("v1", "Namespace", "")
	configMap                = kindOf("v1", "ConfigMap", "")
	customResourceDefinition = kindOf("apiextensions.k8s.io/v1", "CustomResourceDefinition", "")
	widget                   = kindOf("example.com/v1", "Widget", "")
)

const (
	observed       = "observedGeneration: 2, "
	rolledOut      = "replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3, "
	halfway        = "replicas: 4, updatedReplicas: 1, readyReplicas: 3, availableReplicas: 3, "
	missedDeadline = `conditions: [{type: Available, status: "True"}, {type: Progressing, status: "False", reason: ProgressDeadlineExceeded, message: 'ReplicaSet "web-2" has timed out progressing.'}]`
	cannotPull     = "containerStatuses: [{name: app, state: {waiting: {reason: ImagePullBackOff, message: no such image}}}]"
)

func withMetadata(object *unstructured.Unstructured, fragment string) *unstructured.Unstructured {
	GinkgoHelper()
	for name, value := range parse("{" + fragment + "}").Object {
		Expect(unstructured.SetNestedField(object.Object, value, "metadata", name)).To(Succeed())
	}
	return object
}

// child names an object and gives it the controller of the name owner.
func child(object *unstructured.Unstructured, name, owner string) *unstructured.Unstructured {
	return withMetadata(object, "name: "+name+", uid: "+name+"-uid, ownerReferences: [{controller: true, uid: "+owner+"-uid}]")
}

func revision(name, number string) *unstructured.Unstructured {
	return withMetadata(child(replicaSet("", ""), name, "web"), `annotations: {deployment.kubernetes.io/revision: "`+number+`"}`)
}

// jumpingClock passes each pause at once, and then calls moved.
type jumpingClock struct {
	*clocktesting.FakeClock
	moved func()
}

func (c jumpingClock) NewTimer(length time.Duration) clock.Timer {
	timer := c.FakeClock.NewTimer(length)
	c.Step(length)
	c.moved()
	return timer
}

// A stage is an API server that shows whatever a spec puts on it, with no
// socket. It reaches states that no controller would produce on cue.
type stage struct {
	clock    jumpingClock
	start    time.Time
	replies  map[string]any
	cues     map[time.Duration]func()
	requests []string
	// intercept may answer a request in the server's place.
	intercept func(http.ResponseWriter, *http.Request) bool
}

func newStage() *stage {
	s := &stage{start: time.Unix(0, 0), cues: map[time.Duration]func(){}, replies: map[string]any{
		"/api/v1":              parse(`resources: [{name: configmaps, kind: ConfigMap, namespaced: true}]`).Object,
		"/apis":                parse(`groups: [{name: example.com, versions: [{groupVersion: example.com/v2}, {groupVersion: example.com/v1}]}]`).Object,
		"/apis/example.com/v2": map[string]any{},
		"/apis/example.com/v1": parse(`resources: [{name: widgets/status, kind: Widget, namespaced: true}, {name: widgets, kind: Widget, namespaced: true},
  {name: deployments, kind: Deployment, namespaced: true}]`).Object,
	}}
	s.clock = jumpingClock{clocktesting.NewFakeClock(s.start), func() {
		if cue := s.cues[s.now()]; cue != nil {
			cue()
		}
	}}
	return s
}

func (s *stage) now() time.Duration { return s.clock.Since(s.start) }

func pathOf(object *unstructured.Unstructured) string {
	prefix, scope := "/apis", "namespaces/shop"
	if object.GetAPIVersion() == "v1" {
		prefix = "/api"
	}
	if object.GetKind() == "Namespace" || object.GetKind() == "CustomResourceDefinition" {
		scope = ""
	}
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return path.Join(prefix, object.GetAPIVersion(), scope, resource.Resource, object.GetName())
}

// put stores objects and refers to them, without their UIDs.
func (s *stage) put(objects ...*unstructured.Unstructured) (refs []waiter.Ref) {
	for _, object := range objects {
		s.replies[pathOf(object)] = object
		ref := waiter.RefTo(object)
		ref.UID = ""
		refs = append(refs, ref)
	}
	return refs
}

func (s *stage) putAt(when time.Duration, objects ...*unstructured.Unstructured) {
	s.cues[when] = func() { s.put(objects...) }
}

func (s *stage) RoundTrip(request *http.Request) (*http.Response, error) {
	s.requests = append(s.requests, request.URL.RequestURI())
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	if s.intercept == nil || !s.intercept(reply, request) {
		s.serve(reply, request)
	}
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	return reply.Result(), nil
}

func (s *stage) serve(reply http.ResponseWriter, request *http.Request) {
	content := s.replies[request.URL.Path]
	if request.URL.Query().Has("labelSelector") {
		var items []any
		for at, item := range s.replies {
			if path.Dir(at) == request.URL.Path {
				items = append(items, item)
			}
		}
		content = map[string]any{"items": items}
	}
	if content == nil {
		refuse(reply, apierrors.NewNotFound(schema.GroupResource{}, path.Base(request.URL.Path)))
		return
	}
	Expect(json.NewEncoder(reply).Encode(content)).To(Succeed())
}

func refuse(reply http.ResponseWriter, err *apierrors.StatusError) bool {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	reply.WriteHeader(int(status.Code))
	Expect(json.NewEncoder(reply).Encode(status)).To(Succeed())
	return true
}

func (s *stage) waiter(options waiter.Options) *waiter.Waiter {
	GinkgoHelper()
	options.Clock = s.clock
	w, err := waiter.New(&rest.Config{Host: "http://127.0.0.1", Transport: s, QPS: -1}, options)
	Expect(err).NotTo(HaveOccurred())
	return w
}
