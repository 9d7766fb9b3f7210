// Package store stands in for etcd and the watch cache. A DB holds one
// cluster's encoded objects; a Storage gives Kubernetes' registries their view
// of whichever DB the request's context names.
package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"
)

// Options configure a DB.
type Options struct {
	// Clock replaces the wall-clock times that upstream's code writes. Nil
	// leaves them alone.
	Clock clock.PassiveClock
	// Seed returns, as JSON, the objects that a resource starts with. It is
	// called when the resource is first touched, and may be nil.
	Seed func(schema.GroupResource) [][]byte
	// Revision is the first revision: no less than any seed's resourceVersion.
	Revision uint64
	Pace     Pace
}

// A DB is one cluster's objects and their recent history.
type DB struct {
	options Options
	second  time.Duration // of a time to live

	lastRead atomic.Pointer[decoded]

	// mu guards what follows and every table. It is never held across a call
	// into a registry, since admission reads the store during a write.
	mu       sync.Mutex
	revision uint64
	tables   map[string]*table
}

// NewDB returns a DB that holds only its seeds.
func NewDB(options Options) *DB {
	return &DB{options: options, second: time.Second, revision: max(options.Revision, 1), tables: map[string]*table{}}
}

type dbKey struct{}

// NewContext directs the storage calls made with ctx to db.
func NewContext(ctx context.Context, db *DB) context.Context {
	return context.WithValue(ctx, dbKey{}, db)
}

var errNoDB = errors.New("the request's context names no cluster")

// Close stops the timers of objects that would expire.
func (db *DB) Close() {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, t := range db.tables {
		for _, timer := range t.expiries {
			timer.Stop()
		}
	}
}

// EndWatches ends the watches under a resource prefix once they have
// delivered what has happened so far.
func (db *DB) EndWatches(prefix string) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if t := db.tables[prefix]; t != nil {
		for c := range t.cursors {
			if c.endAt == 0 {
				c.endAt = db.revision
				c.wake()
			}
		}
	}
}

// Retire gives back the history of a resource that is no longer served, once its watches have ended.
func (db *DB) Retire(prefix string) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if t := db.tables[prefix]; t != nil {
		t.retired = true
		t.forgetIfRetired()
	}
}

// Touched reports whether anything has read or written under a resource prefix.
func (db *DB) Touched(prefix string) bool {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.tables[prefix] != nil
}

func (db *DB) currentRevision() uint64 {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.revision
}

// get returns the record at key, or nil, and the revision of the read.
func (t *table) get(key string) (*record, uint64) {
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	found, _ := t.records.Get(&record{key: key})
	return found, t.db.revision
}

// swap replaces expected, which is nil for "absent", with data, which is nil
// for "delete". It returns the new revision, or false if another write won.
func (t *table) swap(key string, expected *record, data []byte, ttl uint64) (uint64, bool) {
	t.awaitCommit()
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	if current, _ := t.records.Get(&record{key: key}); current != expected {
		return 0, false
	}
	t.db.revision++
	c := change{revision: t.db.revision, key: key, before: expected}
	if data == nil {
		t.records.Delete(expected)
	} else {
		c.after = &record{key: key, data: data, revision: c.revision}
		t.records.ReplaceOrInsert(c.after)
	}
	if timer := t.expiries[key]; timer != nil {
		timer.Stop()
		delete(t.expiries, key)
	}
	if ttl > 0 {
		t.expiries[key] = time.AfterFunc(time.Duration(ttl)*t.db.second, func() { t.swap(key, c.after, nil, 0) })
	}
	t.remember(c)
	return c.revision, true
}
