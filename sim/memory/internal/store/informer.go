package store

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/cache"
)

// An Informer gives admission and authorization the listers that they expect,
// with no goroutine and no lag: each read first catches up with the DB. Only
// the methods that those callers use are there.
type Informer struct {
	cache.SharedIndexInformer

	db      *DB
	storage func() *Storage

	mu       sync.Mutex
	objects  cache.Indexer
	handlers []cache.ResourceEventHandler
	revision uint64 // how far objects has been brought
	version  uint64
}

// NewInformer follows a resource in db. It calls storage on the first read.
func NewInformer(db *DB, storage func() *Storage) *Informer {
	return &Informer{
		db: db, storage: sync.OnceValue(storage),
		objects: cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}),
	}
}

// HasSynced is always true.
func (*Informer) HasSynced() bool { return true }

// GetIndexer returns the objects, which it lists in the order of their keys.
func (i *Informer) GetIndexer() cache.Indexer { return freshIndexer{i.objects, i} }

// AddIndexers adds indexes.
func (i *Informer) AddIndexers(indexers cache.Indexers) error { return i.objects.AddIndexers(indexers) }

// AddEventHandler tells handler of the present objects, and of later changes
// whenever the informer catches up.
func (i *Informer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.handlers = append(i.handlers, handler)
	for _, object := range i.objects.List() {
		handler.OnAdd(object, true)
	}
	return synced{}, nil
}

// synced is the registration of a handler that has heard all there is. Its callers ask nothing else.
type synced struct {
	cache.ResourceEventHandlerRegistration
}

func (synced) HasSynced() bool { return true }

// Sync catches up, and returns a number that changes when the objects do.
func (i *Informer) Sync() uint64 {
	i.mu.Lock()
	defer i.mu.Unlock()
	// The bytes are the codec's own, so only a fault of ours can fail here.
	utilruntime.Must(i.catchUp())
	return i.version
}

func (i *Informer) catchUp() error {
	s := i.storage()
	t, err := s.tableIn(i.db)
	if err != nil {
		return err
	}
	root := etcdRoot + s.Prefix + "/"
	latest := i.pending(t, root)
	for key, r := range latest {
		if err := i.apply(strings.TrimPrefix(key, root), r); err != nil {
			return err
		}
	}
	if len(latest) > 0 {
		i.version++
	}
	return nil
}

// pending returns the latest record, or nil, of each key that has changed.
func (i *Informer) pending(t *table, root string) map[string]*record {
	i.db.mu.Lock()
	defer i.db.mu.Unlock()
	since := i.revision
	i.revision = i.db.revision
	changes := t.changesAfter(since)
	complete := since > 0 && since >= t.compacted
	if complete && len(changes) == 0 {
		return nil
	}
	latest := map[string]*record{}
	if complete {
		for _, c := range changes {
			latest[c.key] = c.after
		}
		return latest
	}
	for _, key := range i.objects.ListKeys() {
		latest[root+key] = nil
	}
	for _, r := range t.scan(keyRange{root, true}, "", i.revision) {
		latest[r.key] = r
	}
	return latest
}

func (i *Informer) apply(key string, r *record) error {
	old, existed, err := i.objects.GetByKey(key)
	if err != nil || r == nil && !existed {
		return err
	}
	if r == nil {
		for _, handler := range i.handlers {
			handler.OnDelete(old)
		}
		return i.objects.Delete(old)
	}
	var object runtime.Object
	if object, err = i.storage().decode(r.data, r.revision); err != nil {
		return err
	}
	for _, handler := range i.handlers {
		if existed {
			handler.OnUpdate(old, object)
		} else {
			handler.OnAdd(object, false)
		}
	}
	return i.objects.Update(object)
}

type freshIndexer struct {
	cache.Indexer
	informer *Informer
}

func (f freshIndexer) List() []any {
	f.informer.Sync()
	return sorted(f.Indexer.List())
}

func (f freshIndexer) GetByKey(key string) (any, bool, error) {
	f.informer.Sync()
	return f.Indexer.GetByKey(key)
}

func (f freshIndexer) Index(name string, like any) ([]any, error) {
	f.informer.Sync()
	objects, err := f.Indexer.Index(name, like)
	return sorted(objects), err
}

func (f freshIndexer) ByIndex(name, value string) ([]any, error) {
	f.informer.Sync()
	objects, err := f.Indexer.ByIndex(name, value)
	return sorted(objects), err
}

func sorted(objects []any) []any {
	slices.SortFunc(objects, func(a, b any) int {
		x, y := a.(metav1.Object), b.(metav1.Object)
		return cmp.Or(cmp.Compare(x.GetNamespace(), y.GetNamespace()), cmp.Compare(x.GetName(), y.GetName()))
	})
	return objects
}
