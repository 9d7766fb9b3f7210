package run

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
)

// storedObjects are in order, each beside the subject's own copy of its stored manifest.
// Every apply is told of them all, so a step must not have to visit each.
type storedObjects struct {
	objects []*tracked
	copies  []*unstructured.Unstructured
}

func (s storedObjects) find(id object.ID) (at int, found bool) {
	return slices.BinarySearchFunc(s.objects, id, func(other *tracked, id object.ID) int { return other.id.Compare(id) })
}

// earlier lists the manifests of the objects that a step does not apply. It must not be changed.
func (s storedObjects) earlier(touched []*tracked) []*unstructured.Unstructured {
	var applied []int
	for _, each := range touched {
		if at, found := s.find(each.id); found && each.record.Manifest != nil {
			applied = append(applied, at)
		}
	}
	if len(applied) == 0 {
		return s.copies
	}
	slices.Sort(applied)
	others, from := make([]*unstructured.Unstructured, 0, len(s.copies)-len(applied)), 0
	for _, at := range applied {
		others, from = append(others, s.copies[from:at]...), at+1
	}
	return append(others, s.copies[from:]...)
}

func (t *tracker) remember(id object.ID, history record.History) {
	each := t.find(id)
	was := each.history
	if each.history = history; was.Stored == history.Stored && was.Namespace == history.Namespace {
		return
	}
	if old := t.stored[was.Namespace]; was.Stored != nil {
		at, _ := old.find(id)
		t.stored[was.Namespace] = storedObjects{slices.Delete(old.objects, at, at+1), slices.Delete(old.copies, at, at+1)}
	}
	if now := t.stored[history.Namespace]; history.Stored != nil {
		at, _ := now.find(id)
		t.stored[history.Namespace] = storedObjects{slices.Insert(now.objects, at, each), slices.Insert(now.copies, at, history.Stored.DeepCopy())}
	}
}
