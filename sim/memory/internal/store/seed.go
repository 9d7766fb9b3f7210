package store

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
)

// A seeding is the records that some documents came to.
type seeding struct {
	documents [][]byte
	records   []*record
}

// lastSeeding has an entry for each resource with seeds. Clusters that start
// at the same instant have the same ones, and records never change.
var lastSeeding sync.Map // prefix to seeding

func (s *Storage) seeds(db *DB) ([]*record, error) {
	if db.options.Seed == nil {
		return nil, nil
	}
	next := seeding{documents: db.options.Seed(s.Resource)}
	if len(next.documents) == 0 {
		return nil, nil
	}
	if last, known := lastSeeding.Load(s.Prefix); known && slices.EqualFunc(last.(seeding).documents, next.documents, bytes.Equal) {
		return last.(seeding).records, nil
	}
	for _, document := range next.documents {
		seed, err := s.seedRecord(document)
		if err != nil {
			return nil, fmt.Errorf("seeding %s: %w", s.Resource, err)
		}
		next.records = append(next.records, seed)
	}
	lastSeeding.Store(s.Prefix, next)
	return next.records, nil
}

func (s *Storage) seedRecord(document []byte) (*record, error) {
	object, err := runtime.Decode(s.Codec, document)
	if err != nil {
		return nil, err
	}
	metadata, err := meta.Accessor(object)
	if err != nil {
		return nil, err
	}
	seed := &record{key: path.Join(etcdRoot, s.Prefix, metadata.GetNamespace(), metadata.GetName())}
	if seed.revision, err = versioner.ObjectResourceVersion(object); err != nil {
		return nil, err
	}
	seed.data, err = s.encode(object)
	return seed, err
}
