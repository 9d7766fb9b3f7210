package fieldmanager

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// entriesOf returns an object's managed fields. Unstructured's own accessor answers
// "none" when it cannot read them, which would look like an object with no owners.
func entriesOf(object metav1.Object) ([]metav1.ManagedFieldsEntry, error) {
	if isNil(object) {
		return nil, nil
	}
	content, isUnstructured := object.(runtime.Unstructured)
	if !isUnstructured {
		return object.GetManagedFields(), nil
	}
	raw, _, err := unstructured.NestedFieldNoCopy(content.UnstructuredContent(), "metadata", "managedFields")
	if err != nil || raw == nil {
		return nil, err
	}
	var entries []metav1.ManagedFieldsEntry
	encoded, err := json.Marshal(raw)
	if err == nil {
		err = json.Unmarshal(encoded, &entries)
	}
	if err != nil {
		return nil, fmt.Errorf("reading metadata.managedFields: %w", err)
	}
	return entries, nil
}

func isNil(object any) bool {
	v := reflect.ValueOf(object)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// The fake's time starts at epoch and gains a second with each write that the
// server would stamp, so that equal histories give equal entries.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// rebaseTimes moves entries from elsewhere to the fake's time, keeping their order.
func rebaseTimes(entries []metav1.ManagedFieldsEntry) {
	var seconds []int64
	for _, entry := range entries {
		if entry.Time != nil {
			seconds = append(seconds, entry.Time.Unix())
		}
	}
	slices.Sort(seconds)
	seconds = slices.Compact(seconds)
	for i, entry := range entries {
		if entry.Time != nil {
			rank, _ := slices.BinarySearch(seconds, entry.Time.Unix())
			entries[i].Time = new(metav1.NewTime(epoch.Add(time.Duration(rank+1) * time.Second)))
		}
	}
}

func latestTime(entries []metav1.ManagedFieldsEntry) time.Time {
	latest := epoch
	for _, entry := range entries {
		if entry.Time != nil && entry.Time.After(latest) {
			latest = entry.Time.Time
		}
	}
	return latest
}

// restamp replaces the wall-clock times that a write left, which are those after
// latest, with the next second, and puts the entries in the server's order again.
func restamp(entries []metav1.ManagedFieldsEntry, latest time.Time) {
	for i, entry := range entries {
		if entry.Time != nil && entry.Time.After(latest) {
			entries[i].Time = new(metav1.NewTime(latest.Add(time.Second)))
		}
	}
	seconds := func(entry metav1.ManagedFieldsEntry) int64 {
		if entry.Time == nil {
			return 0
		}
		return entry.Time.Unix()
	}
	slices.SortFunc(entries, func(a, b metav1.ManagedFieldsEntry) int {
		return cmp.Or(cmp.Compare(a.Operation, b.Operation), cmp.Compare(seconds(a), seconds(b)), cmp.Compare(a.Manager, b.Manager),
			cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Subresource, b.Subresource))
	})
}
