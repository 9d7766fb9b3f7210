package store

import (
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/google/btree"
)

// Each resource keeps this much history for watches and paged lists. A client
// that is further behind is told that its resourceVersion has expired.
const (
	historyChanges = 10_000
	historyBytes   = 32 << 20
)

// A record is one revision of one object. It never changes.
type record struct {
	key      string
	data     []byte
	revision uint64
}

// A change has no before if it is a creation, and no after if a deletion.
type change struct {
	revision      uint64
	key           string
	before, after *record
}

// retained is the memory that only the history keeps alive.
func (c change) retained() int {
	if c.before == nil {
		return 0
	}
	return len(c.before.data)
}

// A table holds one resource.
type table struct {
	db        *DB
	records   *btree.BTreeG[*record]
	history   []change
	retained  int
	compacted uint64 // changes up to this revision are forgotten
	retired   bool   // until the next write
	cursors   map[*cursor]struct{}
	expiries  map[string]*time.Timer
	// cachedAt is the last revision that a watch cache would know of, and askedAt when it last asked etcd.
	cachedAt uint64
	askedAt  time.Time
}

func newTable(db *DB, seeds []*record) *table {
	t := &table{
		db:       db,
		records:  btree.NewG(16, func(a, b *record) bool { return a.key < b.key }),
		cursors:  map[*cursor]struct{}{},
		expiries: map[string]*time.Timer{},
	}
	for _, seed := range seeds {
		t.records.ReplaceOrInsert(seed)
	}
	return t
}

// remember and the other methods that do not lock need db.mu held.
func (t *table) remember(c change) {
	t.history, t.retired, t.cachedAt = append(t.history, c), false, c.revision
	t.retained += c.retained()
	for len(t.history) > historyChanges || t.retained > historyBytes {
		t.forgetOldest()
	}
	for cursor := range t.cursors {
		if cursor.keys.has(c.key) {
			cursor.wake()
		} else if cursor.revision >= t.previousChange() {
			// Nothing is pending, so a watch of a quiet key never falls behind.
			cursor.revision = max(cursor.revision, c.revision)
		}
	}
}

func (t *table) previousChange() uint64 {
	if n := len(t.history); n > 1 {
		return t.history[n-2].revision
	}
	return t.compacted
}

func (t *table) forgetOldest() {
	t.compacted = t.history[0].revision
	t.retained -= t.history[0].retained()
	t.history[0] = change{}
	t.history = t.history[1:]
}

func (t *table) forgetIfRetired() {
	if last := len(t.history) - 1; t.retired && len(t.cursors) == 0 && last >= 0 {
		t.compacted, t.history, t.retained = t.history[last].revision, nil, 0
	}
}

func (t *table) changesAfter(revision uint64) []change {
	return t.history[sort.Search(len(t.history), func(i int) bool { return t.history[i].revision > revision }):]
}

// A keyRange is one key, or every key under a prefix.
type keyRange struct {
	key       string
	recursive bool
}

func (r keyRange) has(key string) bool {
	return key == r.key || r.recursive && strings.HasPrefix(key, r.key)
}

// scan returns the records in keys, from the key "from" on, as they stood at
// a revision that the history still covers.
func (t *table) scan(keys keyRange, from string, revision uint64) []*record {
	records := t.records
	if later := t.changesAfter(revision); len(later) > 0 {
		records = records.Clone()
		for _, c := range slices.Backward(later) {
			if c.before == nil {
				records.Delete(c.after)
			} else {
				records.ReplaceOrInsert(c.before)
			}
		}
	}
	var found []*record
	records.AscendGreaterOrEqual(&record{key: max(keys.key, from)}, func(r *record) bool {
		if !keys.has(r.key) {
			return false
		}
		found = append(found, r)
		return true
	})
	return found
}

// A cursor is a watch's place in the history.
type cursor struct {
	keys     keyRange
	revision uint64
	endAt    uint64 // zero while the watch is to go on
	pending  chan struct{}
}

func (c *cursor) wake() {
	select {
	case c.pending <- struct{}{}:
	default:
	}
}
