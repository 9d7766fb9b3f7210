package operator

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// latency is how long any event takes to reach an informer. With none, the clock would stand
// still for an operator that answers its own writes, and one that stamps the time would rest.
const latency = time.Millisecond

// An Event is one line of a watch, on its way to the manager.
type Event struct {
	// line is nil for the end of the watch.
	line  []byte
	watch int
	kind  schema.GroupKind
	header
	// path is the watch's, and orders events that the server does not.
	path      string
	sent, due time.Time
	// collapses has it absorb the later events of its object while it waits.
	collapses bool
}

type header struct {
	Type   watch.EventType
	Object struct{ Metadata metadata }
}

type metadata struct {
	Name, ResourceVersion string
	UID                   types.UID
	Annotations           map[string]string
}

// A Lag holds back the events of one kind. With Collapse, each object's events arrive as one.
type Lag struct {
	By       time.Duration
	Collapse bool
}

// A Feed holds the events that the server has sent and the manager has not got.
type Feed struct {
	// mutex guards pending, which reconciles read to say how stale a cache is.
	mutex   sync.Mutex
	pending []Event
}

func (f *Feed) add(event Event, lag Lag) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	event.due, event.collapses = event.sent.Add(latency+lag.By), lag.Collapse
	for i, earlier := range slices.Backward(f.pending) {
		if earlier.watch != event.watch {
			continue
		}
		if earlier.collapses && event.line != nil && earlier.Object.Metadata.UID == event.Object.Metadata.UID {
			// An informer takes a change of an object that it does not have for an addition, and passes over its deletion.
			event.sent = earlier.sent
			f.pending = slices.Delete(f.pending, i, i+1)
			break
		}
	}
	// One watch keeps its order, whatever the lag is now.
	for _, earlier := range f.pending {
		if earlier.watch == event.watch && earlier.due.After(event.due) {
			event.due = earlier.due
		}
	}
	f.pending = append(f.pending, event)
}

// Take removes the events that are due, in the order of the writes that caused them.
func (f *Feed) Take(now time.Time) (due []Event) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.pending = slices.DeleteFunc(f.pending, func(event Event) bool {
		if !event.due.After(now) {
			due = append(due, event)
		}
		return !event.due.After(now)
	})
	// The first events of a watch, which list what there is, are in no order of writes and keep their own.
	places, last := map[*Event]uint64{}, map[int]uint64{}
	ordered := make([]*Event, len(due))
	for i := range due {
		last[due[i].watch] = max(last[due[i].watch], revisionOf(due[i].Object.Metadata.ResourceVersion))
		ordered[i], places[&due[i]] = &due[i], last[due[i].watch]
	}
	slices.SortStableFunc(ordered, func(a, b *Event) int { return cmp.Or(cmp.Compare(places[a], places[b]), cmp.Compare(a.path, b.path)) })
	sorted := make([]Event, len(due))
	for i, event := range ordered {
		sorted[i] = *event
	}
	return sorted
}

// Next is when the next event is due.
func (f *Feed) Next() (at time.Time, waiting bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(f.pending) == 0 {
		return at, false
	}
	return slices.MinFunc(f.pending, func(a, b Event) int { return a.due.Compare(b.due) }).due, true
}

// behind lists the events that the cache of a kind has yet to get.
func (f *Feed) behind(kind schema.GroupKind) []Event {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(f.pending), func(event Event) bool {
		return event.kind != kind || event.line == nil || event.Type == watch.Bookmark
	})
}
