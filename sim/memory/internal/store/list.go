package store

import (
	"context"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
)

// GetList implements storage.Interface.
func (s *Storage) GetList(ctx context.Context, key string, opts storage.ListOptions, list runtime.Object) error {
	t, key, err := s.open(ctx, key, opts.Recursive)
	if err != nil {
		return err
	}
	if opts.ResourceVersion == "" && opts.Predicate.Continue == "" {
		t.awaitCache(ctx)
	}
	itemsPointer, err := meta.GetItemsPtr(list)
	if err != nil {
		return err
	}
	items, err := conversion.EnforcePtr(itemsPointer)
	if err != nil {
		return err
	}
	records, revision, err := t.list(keyRange{key, opts.Recursive}, opts)
	if err != nil {
		return err
	}
	if opts.ResourceVersion == "0" && opts.Predicate.Continue == "" && s.Resource.Resource != "events" {
		// The watch cache answers these, and it does not page. Events have none.
		opts.Predicate.Limit = 0
	}
	page, read, err := s.page(records, opts.Predicate)
	if err != nil {
		return err
	}
	items.Set(reflect.MakeSlice(items.Type(), len(page), len(page)))
	for i, object := range page {
		items.Index(i).Set(reflect.ValueOf(object).Elem())
	}
	if read == len(records) {
		return versioner.UpdateList(list, revision, "", nil)
	}
	token, remaining, err := storage.PrepareContinueToken(records[read-1].key, key, int64(revision), int64(len(records)), true, opts)
	if err != nil {
		return err
	}
	return versioner.UpdateList(list, revision, token, remaining)
}

// page returns the first objects that match, and how many records it read.
func (s *Storage) page(records []*record, predicate storage.SelectionPredicate) ([]runtime.Object, int, error) {
	var page []runtime.Object
	for i, r := range records {
		if predicate.Limit > 0 && int64(len(page)) == predicate.Limit {
			return page, i, nil
		}
		object, err := s.decode(r.data, r.revision)
		if err != nil {
			return nil, 0, err
		}
		if matches(predicate, object) {
			page = append(page, object)
		}
	}
	return page, len(records), nil
}

func matches(predicate storage.SelectionPredicate, object runtime.Object) bool {
	matched, err := predicate.Matches(object)
	return err == nil && matched
}

func (t *table) list(keys keyRange, opts storage.ListOptions) ([]*record, uint64, error) {
	exact, from, err := storage.ValidateListOptions(keys.key, versioner, opts)
	if err != nil {
		return nil, 0, err
	}
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	if err := checkReached(opts.ResourceVersion, t.db.revision); err != nil {
		return nil, 0, err
	}
	revision := uint64(exact)
	switch {
	case exact == 0:
		revision = t.db.revision
	case revision > t.db.revision:
		return nil, 0, storage.NewTooLargeResourceVersionError(revision, t.db.revision, retrySeconds)
	case revision < t.compacted:
		return nil, 0, listExpired(keys.key, from)
	}
	return t.scan(keys, from, revision), revision, nil
}

// retrySeconds is the watch cache's advice to a client that is ahead of it.
const retrySeconds = 1

func checkReached(resourceVersion string, current uint64) error {
	wanted, err := versioner.ParseResourceVersion(resourceVersion)
	if err == nil && wanted > current {
		return storage.NewTooLargeResourceVersionError(wanted, current, retrySeconds)
	}
	return err
}

// listExpired is the real server's error. Within a paged list it carries a
// token that goes on from the same key at the latest revision.
func listExpired(prefix, from string) error {
	if from == "" {
		return apierrors.NewResourceExpired("The resourceVersion for the provided list is too old.")
	}
	token, err := storage.EncodeContinue(from, prefix, -1)
	if err != nil {
		return err
	}
	expired := apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result. " +
		"You can start a new list without the continue parameter, or use the continue token in this response " +
		"to retrieve the remainder of the results.")
	expired.ErrStatus.Continue = token
	return expired
}
