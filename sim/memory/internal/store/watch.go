package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/util/flowcontrol"
)

// bookmarkInterval is the watch cache's.
const bookmarkInterval = time.Minute

// Watch implements storage.Interface.
func (s *Storage) Watch(ctx context.Context, key string, opts storage.ListOptions) (watch.Interface, error) {
	t, key, err := s.open(ctx, key, opts.Recursive)
	if err != nil {
		return nil, err
	}
	from, err := versioner.ParseResourceVersion(opts.ResourceVersion)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	w := &watcher{
		storage: s, table: t, options: opts, cancel: cancel,
		cursor: &cursor{keys: keyRange{key, opts.Recursive}, pending: make(chan struct{}, 1)},
		events: make(chan watch.Event, 16), done: make(chan struct{}),
	}
	initial, revision, startErr := w.register(from)
	go func() {
		defer close(w.done)
		defer close(w.events)
		defer w.unregister()
		err := startErr
		if err == nil {
			err = w.sendInitial(ctx, initial, revision)
		}
		if err == nil {
			err = w.follow(ctx)
		}
		if err != nil && ctx.Err() == nil {
			_ = w.send(ctx, watch.Error, statusOf(err)) // fails only if the client has gone
		}
	}()
	flowcontrol.WatchInitialized(ctx)
	return w, nil
}

func statusOf(err error) runtime.Object {
	var known *apierrors.StatusError
	if !errors.As(err, &known) {
		known = apierrors.NewInternalError(err)
	}
	return &known.ErrStatus
}

type watcher struct {
	storage *Storage
	table   *table
	options storage.ListOptions
	cursor  *cursor
	events  chan watch.Event
	cancel  context.CancelFunc
	done    chan struct{}
}

func (w *watcher) ResultChan() <-chan watch.Event { return w.events }

func (w *watcher) Stop() {
	w.cancel()
	<-w.done
}

// register places the cursor, and returns the records to start with and the
// revision at which they were read.
func (w *watcher) register(from uint64) ([]*record, uint64, error) {
	t := w.table
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	now := t.db.revision
	wantsInitial := from == 0
	if w.options.SendInitialEvents != nil {
		wantsInitial = *w.options.SendInitialEvents
	}
	if wantsInitial && from > now {
		return nil, 0, storage.NewTooLargeResourceVersionError(from, now, retrySeconds)
	}
	w.cursor.revision = from
	if wantsInitial || from == 0 {
		w.cursor.revision = now
	}
	t.cursors[w.cursor] = struct{}{}
	if !wantsInitial {
		return nil, now, nil
	}
	return t.scan(w.cursor.keys, "", now), now, nil
}

func (w *watcher) unregister() {
	w.table.db.mu.Lock()
	defer w.table.db.mu.Unlock()
	delete(w.table.cursors, w.cursor)
	w.table.forgetIfRetired()
}

func (w *watcher) sendInitial(ctx context.Context, records []*record, revision uint64) error {
	for _, r := range records {
		if err := w.sendChange(ctx, change{revision: r.revision, after: r}); err != nil {
			return err
		}
	}
	if asked := w.options.SendInitialEvents; asked == nil || !*asked || !w.options.Predicate.AllowWatchBookmarks {
		return nil
	}
	bookmark := w.storage.New()
	if err := storage.AnnotateInitialEventsEndBookmark(bookmark); err != nil {
		return err
	}
	return w.sendBookmark(ctx, bookmark, revision)
}

func (w *watcher) follow(ctx context.Context) error {
	ticker := time.NewTicker(bookmarkInterval)
	defer ticker.Stop()
	for bookmarkDue := false; ; {
		changes, revision, last, err := w.advance()
		if err != nil {
			return err
		}
		for _, c := range changes {
			if err := w.sendChange(ctx, c); err != nil {
				return err
			}
		}
		if last {
			return nil
		}
		if bookmarkDue {
			if err := w.sendBookmark(ctx, w.storage.New(), revision); err != nil {
				return err
			}
		}
		select {
		case <-w.cursor.pending:
			bookmarkDue = false
		case <-ticker.C:
			bookmarkDue = w.options.Predicate.AllowWatchBookmarks
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// advance moves the cursor to the present, or to where the watch must end.
func (w *watcher) advance() (changes []change, revision uint64, last bool, err error) {
	t, c := w.table, w.cursor
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	if c.revision < t.compacted {
		return nil, 0, false, apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", c.revision, t.compacted))
	}
	for _, next := range t.changesAfter(c.revision) {
		if c.keys.has(next.key) && (c.endAt == 0 || next.revision <= c.endAt) {
			changes = append(changes, next)
		}
	}
	c.revision = max(c.revision, t.db.revision)
	return changes, c.revision, c.endAt != 0, nil
}

// sendChange reports a change as the watch's selectors see it: an object that
// starts to match is added, and one that stops is deleted.
func (w *watcher) sendChange(ctx context.Context, c change) error {
	after, err := w.selected(c.after, c.revision)
	if err != nil {
		return err
	}
	if after != nil && c.before != nil && w.options.Predicate.Empty() {
		return w.send(ctx, watch.Modified, after)
	}
	before, err := w.selected(c.before, c.revision)
	switch {
	case err != nil:
		return err
	case before != nil && after != nil:
		return w.send(ctx, watch.Modified, after)
	case after != nil:
		return w.send(ctx, watch.Added, after)
	case before != nil:
		return w.send(ctx, watch.Deleted, before)
	}
	return nil
}

func (w *watcher) selected(r *record, revision uint64) (runtime.Object, error) {
	if r == nil {
		return nil, nil
	}
	object, err := w.storage.decode(r.data, revision)
	if err != nil || !matches(w.options.Predicate, object) {
		return nil, err
	}
	return object, nil
}

func (w *watcher) sendBookmark(ctx context.Context, bookmark runtime.Object, revision uint64) error {
	if err := versioner.UpdateObject(bookmark, revision); err != nil {
		return err
	}
	return w.send(ctx, watch.Bookmark, bookmark)
}

func (w *watcher) send(ctx context.Context, kind watch.EventType, object runtime.Object) error {
	select {
	case w.events <- watch.Event{Type: kind, Object: object}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
