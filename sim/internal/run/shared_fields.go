package run

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/internal/object"
)

// sharedFields holds one copy of each fieldsV1, by its JSON. Decoded, these are half of a typical
// object, and most are the same in every state of it and in every object of a like manifest.
type sharedFields map[string]any

// share points an object's managedFields at the copies. Nobody changes an object in a record.
func (s sharedFields) share(live *unstructured.Unstructured) *unstructured.Unstructured {
	if live == nil {
		return nil
	}
	for _, entry := range object.Maps(live.Object, "metadata", "managedFields") {
		fields, present := entry["fieldsV1"]
		if !present {
			continue
		}
		key, _ := json.Marshal(fields) // It was decoded from JSON.
		if known, seen := s[string(key)]; seen {
			entry["fieldsV1"] = known
		} else {
			s[string(key)] = fields
		}
	}
	return live
}
