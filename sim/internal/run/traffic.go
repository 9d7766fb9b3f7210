package run

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/sim/internal/apirequest"
	"github.com/applysim/applysim/sim/internal/standin"
)

// A view is the objects that a read is about.
type view struct {
	resource                  schema.GroupVersionResource
	namespace, labels, fields string
}

// traffic is what a subject's requests tell of whether it is waiting for the cluster.
type traffic struct {
	mutex sync.Mutex
	counts
	watches map[*view]bool
	// reads counts the good ones since the subject last did anything else.
	reads map[view]int
	// script is told of each write and watch.
	script *standin.Clock
}

type counts struct {
	inFlight, requests, writes, deliveries int
	// watching counts the open watches, and repeats the reads of the view that was read most.
	watching, repeats int
}

func (t *traffic) count() counts {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	now := t.counts
	now.watching = len(t.watches)
	for _, times := range t.reads {
		now.repeats = max(now.repeats, times)
	}
	return now
}

func (t *traffic) note(change func()) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	change()
}

// views are those that are watched or, if none is, those that are read again and again.
func (t *traffic) views() (all []view) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for watched := range t.watches {
		all = append(all, *watched)
	}
	if len(all) == 0 {
		return slices.Collect(maps.Keys(t.reads))
	}
	return all
}

func (t *traffic) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		t.note(func() { t.inFlight++ })
		defer t.note(func() { t.inFlight, t.requests = t.inFlight-1, t.requests+1 })
		response, err := next.RoundTrip(request)
		if request.Method != http.MethodGet {
			t.note(func() { clear(t.reads); t.writes++ })
			t.script.Wrote()
		} else if read, ok := viewOf(request); ok && err == nil {
			if t.noteRead(read, isWatch(request), response); isWatch(request) {
				t.script.Watched(fmt.Sprint(read))
			}
		}
		return response, err
	})
}

func (t *traffic) noteRead(read view, watch bool, response *http.Response) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch {
	case watch && response.StatusCode == http.StatusOK:
		t.watches[&read] = true
		clear(t.reads)
		response.Body = pacedWatch{
			ReadCloser: response.Body,
			delivered:  func() { t.note(func() { t.deliveries++ }) },
			ended:      sync.OnceFunc(func() { t.note(func() { delete(t.watches, &read); t.requests++ }) }),
		}
	case !watch && (response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNotFound):
		t.reads[read]++
	}
}

// viewOf passes over CRDs, which a real server establishes in real time.
func viewOf(request *http.Request) (view, bool) {
	info, err := apirequest.Parser.NewRequestInfo(request)
	if err != nil || !info.IsResourceRequest || info.Resource == "customresourcedefinitions" {
		return view{}, false
	}
	query := request.URL.Query()
	read := view{
		resource:  schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource},
		namespace: info.Namespace, labels: query.Get("labelSelector"), fields: query.Get("fieldSelector"),
	}
	if info.Name != "" {
		read.fields = "metadata.name=" + info.Name
	}
	if info.Resource == "namespaces" {
		read.namespace = ""
	}
	return read, true
}
