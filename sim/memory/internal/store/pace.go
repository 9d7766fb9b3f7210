package store

import (
	"context"
	"time"
)

// Pace is the time that etcd and the watch cache take. It applies only to a resource that someone
// is watching, since only there can a controller do something meanwhile. The zero value takes none.
type Pace struct {
	// Commit passes before a write is stored.
	Commit time.Duration
	// Progress is the least time between two requests of a watch cache for etcd's revision.
	Progress time.Duration
}

func (t *table) awaitCommit() {
	if t.db.options.Pace.Commit == 0 {
		return
	}
	t.db.mu.Lock()
	watched := len(t.cursors) > 0
	t.db.mu.Unlock()
	if watched {
		time.Sleep(t.db.options.Pace.Commit)
	}
}

// awaitCache holds up a consistent list as a watch cache does. After a write to another resource, the cache
// cannot tell that it is up to date until its own resource is written or it may ask etcd again.
func (t *table) awaitCache(ctx context.Context) {
	if t.db.options.Pace.Progress == 0 {
		return
	}
	written := &cursor{keys: keyRange{recursive: true}, pending: make(chan struct{}, 1)}
	pause := t.behindFor(written)
	if pause == 0 {
		return
	}
	timer := time.NewTimer(pause)
	defer timer.Stop()
	var asks bool
	select {
	case <-timer.C:
		asks = true
	case <-written.pending:
	case <-ctx.Done():
	}
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	if delete(t.cursors, written); asks {
		t.askedAt, t.cachedAt = time.Now(), t.db.revision
	}
}

// behindFor says how long a list has to wait, and if at all has the cursor woken by the next write.
func (t *table) behindFor(written *cursor) time.Duration {
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	if len(t.cursors) == 0 || t.cachedAt == t.db.revision {
		return 0
	}
	if pause := t.db.options.Pace.Progress - time.Since(t.askedAt); pause > 0 {
		t.cursors[written] = struct{}{}
		return pause
	}
	t.askedAt, t.cachedAt = time.Now(), t.db.revision
	return 0
}
