package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// A Trace is what one manager's reconciles read and wrote.
type Trace struct {
	mutex      sync.Mutex
	reconciles []*reconcile
	running    int
	cut        bool
	// failing has the error of each object whose last reconcile failed.
	failing map[string]error
}

type reconcile struct {
	// key names the controller and its object.
	key   string
	began time.Time
	lines []string
	// matters says that it wrote or failed.
	matters bool
}

// Running says whether a reconcile is under way, as one that sleeps is.
func (t *Trace) Running() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.running > 0
}

// Failing gives the error of each object whose last reconcile failed.
func (t *Trace) Failing() map[string]error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return maps.Clone(t.failing)
}

// Take describes the reconciles that mattered since the last call, with times counted from began.
func (t *Trace) Take(began time.Time) (described []string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, each := range t.reconciles {
		if each.matters {
			described = append(described, fmt.Sprintf("at %s, %s:\n  %s", each.began.Sub(began), each.key, strings.Join(each.lines, "\n  ")))
		}
	}
	t.reconciles = nil
	return described
}

func (t *Trace) begin(key string) *reconcile {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if last := len(t.reconciles) - 1; last >= 0 && t.running == 0 && !t.reconciles[last].matters {
		t.reconciles = t.reconciles[:last]
	}
	begun := &reconcile{key: key, began: time.Now()}
	t.reconciles, t.running = append(t.reconciles, begun), t.running+1
	return begun
}

func (t *Trace) end(ended *reconcile, err error) {
	if err != nil {
		t.add(ended, "error: "+err.Error(), true)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.running--
	if delete(t.failing, ended.key); err != nil {
		if t.failing == nil {
			t.failing = map[string]error{}
		}
		t.failing[ended.key] = err
	}
}

func (t *Trace) add(to *reconcile, line string, matters bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if to == nil || t.cut {
		return
	}
	if len(to.lines) == 0 || to.lines[len(to.lines)-1] != line {
		to.lines = append(to.lines, line)
	}
	to.matters = to.matters || matters
}

// addRead folds the reads that found an object, and were not stale, into one line.
func (t *Trace) addRead(to *reconcile, name string) {
	const start = "get from the cache: "
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch {
	case to == nil || t.cut:
	case len(to.lines) == 0 || !strings.HasPrefix(to.lines[len(to.lines)-1], start):
		to.lines = append(to.lines, start+name)
	case !strings.HasSuffix(to.lines[len(to.lines)-1], name):
		to.lines[len(to.lines)-1] += ", " + name
	}
}

const staleMark = "STALE"

// Summary keeps of many reconciles the first, the first that wrote after a stale read, and the last.
func Summary(described []string) string {
	const each = 2
	var kept []string
	stale, left := 0, 0
	for i, text := range described {
		isStale := strings.Contains(text, staleMark)
		if isStale {
			stale++
		}
		if i >= each && i < len(described)-each && (!isStale || stale > each) && strings.Contains(text, "\n") {
			left++
			continue
		}
		if left > 0 {
			kept, left = append(kept, fmt.Sprintf("(%d more)", left)), 0
		}
		kept = append(kept, text)
	}
	return strings.Join(kept, "\n")
}

// Cut ends the trace of a manager whose run is over. What it then tries is refused, and of no interest.
func (t *Trace) Cut() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.cut = true
}

func (t *Trace) request(ctx context.Context, info *request.RequestInfo, dryRun bool, response *http.Response, err error) {
	outcome := fmt.Sprint(err)
	if err == nil {
		outcome = http.StatusText(response.StatusCode)
	}
	verb, writes := info.Verb, !slices.Contains([]string{"get", "list", "watch"}, info.Verb)
	if dryRun {
		verb, writes = "dry-run "+verb, false
	}
	t.add(reconcileOf(ctx), fmt.Sprintf("%s %s: %s", verb, strings.Join(info.Parts, "/"), outcome), writes)
}

// A sink is the manager's logger. A controller has no hook round a reconcile, but it logs each one's
// start and end, and puts that logger into the context of everything that the reconcile does.
type sink struct {
	trace                       *Trace
	controller, namespace, name string
	// current is shared by the sinks of one reconcile.
	current **reconcile
}

func reconcileOf(ctx context.Context) *reconcile {
	if own, ok := logr.FromContextOrDiscard(ctx).GetSink().(*sink); ok && own.current != nil {
		return *own.current
	}
	return nil
}

func (*sink) Init(logr.RuntimeInfo)          {}
func (s *sink) Enabled(int) bool             { return s.current != nil }
func (s *sink) WithName(string) logr.LogSink { return s }

func (s *sink) WithValues(pairs ...any) logr.LogSink {
	with := *s
	for i := 0; i+1 < len(pairs) && s.current == nil; i += 2 {
		switch value := fmt.Sprint(pairs[i+1]); pairs[i] {
		case "controller":
			with.controller = value
		case "namespace":
			with.namespace = value
		case "name":
			with.name = value
		case "reconcileID":
			with.current = new(*reconcile)
		}
	}
	return &with
}

// controllersLevel is that of a controller's own lines, which an operator's may look like.
const controllersLevel = 5

func (s *sink) Info(level int, message string, _ ...any) {
	switch {
	case level != controllersLevel:
	case message == "Reconciling" && *s.current == nil:
		*s.current = s.trace.begin(s.controller + " reconciles " + strings.TrimPrefix(s.namespace+"/"+s.name, "/"))
	case message == "Reconcile successful" || strings.HasPrefix(message, "Reconcile done"):
		if after, found := strings.CutPrefix(message, "Reconcile done, requeueing"); found {
			s.trace.add(*s.current, "requeue"+after, false)
		}
		s.trace.end(*s.current, nil)
	}
}

func (s *sink) Error(err error, message string, _ ...any) {
	if message == "Reconciler error" && s.current != nil {
		s.trace.end(*s.current, cmp.Or(err, errors.New(message)))
	}
}
