package store

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
)

// slowToDecode is the size from which an object is worth keeping. Such are mostly CRDs, which are stored as JSON and read several times after each write.
const slowToDecode = 32 << 10

// decoded is the large object that a DB last gave out.
type decoded struct {
	by     *Storage
	from   *byte
	object runtime.Object
}

// read is decodeInto for the bytes of a record, which never change.
func (s *Storage) read(db *DB, data []byte, revision uint64, out runtime.Object) error {
	// What an unstructured object decodes to depends on the version that it names beforehand.
	if _, isCustom := out.(runtime.Unstructured); isCustom || len(data) < slowToDecode {
		return s.decodeInto(data, revision, out)
	}
	if last := db.lastRead.Load(); last != nil && last.by == s && last.from == &data[0] && reflect.TypeOf(last.object) == reflect.TypeOf(out) {
		reflect.ValueOf(out).Elem().Set(reflect.ValueOf(last.object.DeepCopyObject()).Elem())
		return versioner.UpdateObject(out, revision)
	}
	if err := s.decodeInto(data, revision, out); err != nil {
		return err
	}
	db.lastRead.Store(&decoded{s, &data[0], out.DeepCopyObject()})
	return nil
}
