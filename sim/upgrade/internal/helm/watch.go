package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/sim/internal/apirequest"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// A Watcher follows a deploy. Its functions are called one at a time, and an error from one ends Helm.
type Watcher struct {
	// Recorded gets all that Helm rendered, before it sends any of it but crds/.
	Recorded func(manifests []scenario.Manifest) error
	// Sending may change the body of a write to one of the resources, and says whether it did. A patch may hold no name.
	Resources []schema.GroupResource
	Sending   func(resource schema.GroupResource, name string, body *unstructured.Unstructured) bool
	// Sent gets each write with its reply.
	Sent func(journal.Entry) error
}

// Watch is Run with a watcher. If that ends Helm, its error is the result.
func (d Deploy) Watch(ctx context.Context, config *rest.Config, w Watcher) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var mutex sync.Mutex
	recorder := journal.New()
	recorder.Intercept = func(_ context.Context, request journal.Entry, serve func() journal.Entry) {
		if !journal.IsWrite(request.Action) {
			serve()
			return
		}
		mutex.Lock()
		defer mutex.Unlock()
		if ctx.Err() != nil {
			return
		}
		err := d.noticeRecord(request, w)
		if err == nil {
			err = w.Sent(serve())
		}
		if err != nil {
			end(err)
		}
	}
	config = rest.CopyConfig(config)
	config.Wrap(recorder.Wrap)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &editor{w, &mutex, next} })
	return d.Run(ctx, config)
}

func (d Deploy) noticeRecord(request journal.Entry, w Watcher) error {
	create, creates := request.Action.(clienttesting.CreateActionImpl)
	if !creates {
		return nil
	}
	record, _ := create.Object.(*unstructured.Unstructured)
	if !d.IsRecordedIn(record) {
		return nil
	}
	manifests, err := manifestsIn(record)
	if err != nil {
		return err
	}
	return w.Recorded(manifests)
}

type editor struct {
	Watcher
	mutex *sync.Mutex
	next  http.RoundTripper
}

func (e *editor) RoundTrip(request *http.Request) (*http.Response, error) {
	info, err := apirequest.Parser.NewRequestInfo(request)
	if err != nil || request.Body == nil || !slices.Contains([]string{"create", "update", "patch"}, info.Verb) {
		return e.next.RoundTrip(request)
	}
	for _, resource := range e.Resources {
		if resource != (schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}) {
			continue
		}
		text, err := io.ReadAll(request.Body)
		if _ = request.Body.Close(); err != nil {
			return nil, err
		}
		text = e.edited(resource, info.Name, text)
		request = request.Clone(request.Context())
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(text)), int64(len(text))
	}
	return e.next.RoundTrip(request)
}

func (e *editor) edited(resource schema.GroupResource, name string, text []byte) []byte {
	body := &unstructured.Unstructured{}
	if kubejson.Unmarshal(text, &body.Object) != nil {
		return text
	}
	if name == "" {
		name = body.GetName()
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.Sending(resource, name, body) {
		text, _ = json.Marshal(body.Object) // It was decoded from JSON.
	}
	return text
}
