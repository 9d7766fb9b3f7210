package store

import (
	"bytes"
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/storage"

	"github.com/applysim/applysim/sim/memory/internal/stack"
)

// etcdRoot starts every key that the real server quotes in an error.
const etcdRoot = "/registry"

// Storage is one resource's storage.Interface. It holds no objects itself, so
// one set of handlers serves every cluster.
type Storage struct {
	Resource schema.GroupResource
	// Prefix starts with a slash, and every key starts with it.
	Prefix string
	Codec  runtime.Codec
	New    func() runtime.Object
}

var _ storage.Interface = (*Storage)(nil)

var versioner = storage.APIObjectVersioner{}

// open checks a key and finds the table that the request is for.
func (s *Storage) open(ctx context.Context, key string, recursive bool) (*table, string, error) {
	stack.Reserve() // Upstream does each write on a goroutine of its own.
	key, err := storage.PrepareKey(s.Prefix, key, recursive)
	if err != nil {
		return nil, "", err
	}
	db, ok := ctx.Value(dbKey{}).(*DB)
	if !ok {
		return nil, "", errNoDB
	}
	t, err := s.tableIn(db)
	return t, etcdRoot + key, err
}

func (s *Storage) tableIn(db *DB) (*table, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if t := db.tables[s.Prefix]; t != nil {
		return t, nil
	}
	seeds, err := s.seeds(db)
	if err != nil {
		return nil, err
	}
	db.tables[s.Prefix] = newTable(db, seeds)
	return db.tables[s.Prefix], nil
}

func (s *Storage) encode(object runtime.Object) ([]byte, error) {
	if err := versioner.PrepareObjectForStorage(object); err != nil {
		return nil, err
	}
	return runtime.Encode(s.Codec, object)
}

func (s *Storage) decodeInto(data []byte, revision uint64, out runtime.Object) error {
	if _, _, err := s.Codec.Decode(data, nil, out); err != nil {
		return err
	}
	return versioner.UpdateObject(out, revision)
}

func (s *Storage) decode(data []byte, revision uint64) (runtime.Object, error) {
	object, _, err := s.Codec.Decode(data, nil, s.New())
	if err != nil {
		return nil, err
	}
	return object, versioner.UpdateObject(object, revision)
}

// Get implements storage.Interface.
func (s *Storage) Get(ctx context.Context, key string, opts storage.GetOptions, out runtime.Object) error {
	t, key, err := s.open(ctx, key, false)
	if err != nil {
		return err
	}
	found, revision := t.get(key)
	if err := checkReached(opts.ResourceVersion, revision); err != nil {
		return err
	}
	switch {
	case found != nil:
		return s.read(t.db, found.data, found.revision, out)
	case opts.IgnoreNotFound:
		return runtime.SetZeroValue(out)
	}
	return storage.NewKeyNotFoundError(key, 0)
}

// Create implements storage.Interface.
func (s *Storage) Create(ctx context.Context, key string, object, out runtime.Object, ttl uint64) error {
	t, key, err := s.open(ctx, key, false)
	if err != nil {
		return err
	}
	if version, err := versioner.ObjectResourceVersion(object); err == nil && version != 0 {
		return storage.ErrResourceVersionSetOnCreate
	}
	if clock := t.db.options.Clock; clock != nil {
		RestampStatus(object, clock.Now())
	}
	data, err := s.encode(object)
	if err != nil {
		return err
	}
	if err := checkSize(key, data, nil, false); err != nil {
		return err
	}
	revision, ok := t.swap(key, nil, data, ttl)
	if !ok {
		return storage.NewKeyExistsError(key, 0)
	}
	if out == nil {
		return nil
	}
	return s.read(t.db, data, revision, out)
}

// Delete implements storage.Interface.
func (s *Storage) Delete(ctx context.Context, key string, out runtime.Object, preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc, _ runtime.Object, _ storage.DeleteOptions,
) error {
	t, key, err := s.open(ctx, key, false)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		found, _ := t.get(key)
		if found == nil {
			return storage.NewKeyNotFoundError(key, 0)
		}
		live, err := s.load(t.db, found, out)
		if err != nil {
			return err
		}
		if err := preconditions.Check(key, live); err != nil {
			return err
		}
		if err := validate(ctx, live); err != nil {
			return err
		}
		if revision, ok := t.swap(key, found, nil, 0); ok {
			return s.decodeInto(found.data, revision, out)
		}
	}
	return ctx.Err()
}

// GuaranteedUpdate implements storage.Interface.
func (s *Storage) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, _ runtime.Object,
) error {
	t, key, err := s.open(ctx, key, false)
	if err != nil {
		return err
	}
	if clock := t.db.options.Clock; clock != nil {
		update = onClock(ctx, clock, update)
	}
	for ctx.Err() == nil {
		found, _ := t.get(key)
		if found == nil && !ignoreNotFound {
			return storage.NewKeyNotFoundError(key, 0)
		}
		live, err := s.load(t.db, found, out)
		if err != nil {
			return err
		}
		if err := preconditions.Check(key, live); err != nil {
			return err
		}
		data, ttl, err := s.updated(found, live, update)
		if err != nil {
			return err
		}
		if found != nil && bytes.Equal(data, found.data) {
			return s.read(t.db, data, found.revision, out)
		}
		if err := checkSize(key, data, found, true); err != nil {
			return err
		}
		if revision, ok := t.swap(key, found, data, ttl); ok {
			return s.read(t.db, data, revision, out)
		}
	}
	return ctx.Err()
}

func (s *Storage) updated(found *record, live runtime.Object, update storage.UpdateFunc) (data []byte, ttl uint64, err error) {
	var response storage.ResponseMeta
	if found != nil {
		response.ResourceVersion = found.revision
	}
	next, nextTTL, err := update(live, response)
	if err != nil {
		return nil, 0, err
	}
	if nextTTL != nil {
		ttl = *nextTTL
	}
	data, err = s.encode(next)
	return data, ttl, err
}

// load decodes a record, or nil, into a new object of like's type.
func (s *Storage) load(db *DB, found *record, like runtime.Object) (runtime.Object, error) {
	var object runtime.Object
	if u, ok := like.(runtime.Unstructured); ok {
		object = u.NewEmptyInstance()
	} else {
		object = reflect.New(reflect.TypeOf(like).Elem()).Interface().(runtime.Object)
	}
	if found == nil {
		return object, runtime.SetZeroValue(object)
	}
	return object, s.read(db, found.data, found.revision, object)
}

// Stats implements storage.Interface.
func (s *Storage) Stats(ctx context.Context) (storage.Stats, error) {
	t, _, err := s.open(ctx, s.Prefix, true)
	if err != nil {
		return storage.Stats{}, err
	}
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	return storage.Stats{ObjectCount: int64(t.records.Len())}, nil
}

// GetCurrentResourceVersion implements storage.Interface.
func (s *Storage) GetCurrentResourceVersion(ctx context.Context) (uint64, error) {
	t, _, err := s.open(ctx, s.Prefix, true)
	if err != nil {
		return 0, err
	}
	return t.db.currentRevision(), nil
}

// Versioner implements storage.Interface.
func (*Storage) Versioner() storage.Versioner { return versioner }

// ReadinessCheck implements storage.Interface: memory is always ready.
func (*Storage) ReadinessCheck() error { return nil }

// RequestWatchProgress implements storage.Interface. Only upstream's watch
// cache calls it, as it does the next two, and there is none in front of us.
func (*Storage) RequestWatchProgress(context.Context) error { return nil }

// EnableResourceSizeEstimation implements storage.Interface.
func (*Storage) EnableResourceSizeEstimation(storage.KeysFunc) error { return nil }

// CompactRevision implements storage.Interface.
func (*Storage) CompactRevision() int64 { return 0 }
