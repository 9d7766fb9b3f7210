package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/journal"
)

const (
	// longestValue keeps a large object from making a large report.
	longestValue = 2000
	// longestCycle is the most requests in one round of polling that are folded together.
	longestCycle = 16
)

func (s *stage) recordRequests(entries []journal.Entry) {
	s.current.entries, s.current.record.Requests = entries, requestsOf(entries)
}

// requestsOf folds a round of requests that repeats the round before it into that one's counts.
func requestsOf(entries []journal.Entry) []reports.Request {
	all := make([]reports.Request, len(entries))
	for i, entry := range entries {
		all[i] = reports.Request{
			Verb: journal.Verb(entry.Action), Path: entry.Path, DryRun: journal.IsDryRun(entry.Action), Code: entry.Code, Fault: entry.Fault,
		}
	}
	var folded []reports.Request
	var counts []int
	for len(all) > 0 {
		round := 1
		for ; round <= min(longestCycle, len(folded), len(all)); round++ {
			if slices.Equal(folded[len(folded)-round:], all[:round]) {
				break
			}
		}
		if round > min(longestCycle, len(folded), len(all)) {
			folded, counts, round = append(folded, all[0]), append(counts, 0), 1
		}
		for i := range round {
			counts[len(counts)-1-i]++
		}
		all = all[round:]
	}
	for i := range folded {
		folded[i].Count = counts[i]
	}
	return folded
}

func (s *stage) isBookkeeping(object id) bool {
	return s.options.Subject.Bookkeeping != nil && s.options.Subject.Bookkeeping(object.ref(s.world.versions[object]))
}

// changes lists the objects whose content or owners a step changed.
func (s *stage) changes() []reports.Change {
	var changes []reports.Change
	for _, object := range sortedIDs(s.world.objects) {
		before, after := s.current.began[object], s.world.objects[object]
		either := cmp.Or(after, before)
		if either == nil || s.world.background[object] || s.isBookkeeping(object) ||
			sameUID(before, after) && before.GetResourceVersion() == after.GetResourceVersion() {
			continue
		}
		change := reports.Change{Object: object.String(), Owners: s.ownersOf(after)}
		for _, found := range content.Diff(shownContent(before), shownContent(after), s.world.shapeOf(either)) {
			change.Fields = append(change.Fields, reports.FieldChange{Path: found.Path, Before: shownValue(found.Expected), After: shownValue(found.Actual)})
		}
		if len(change.Fields) > 0 || !sameUID(before, after) || content.Render(change.Owners) != content.Render(s.ownersOf(before)) {
			changes = append(changes, change)
		}
	}
	return changes
}

// shownContent has the same top-level maps whether or not the object exists, so that a new object is listed field by field.
func shownContent(object *unstructured.Unstructured) map[string]any {
	shown := map[string]any{"metadata": map[string]any{}, "spec": map[string]any{}, "data": map[string]any{}}
	maps.Copy(shown, content.Of(object))
	delete(shown, "apiVersion")
	delete(shown, "kind")
	return shown
}

func shownValue(value string) string {
	switch {
	case value == content.Absent:
		return ""
	case len(value) > longestValue:
		return strings.ToValidUTF8(value[:longestValue], "") + "…"
	}
	return value
}

// ownersOf leaves out the status, which is the controllers' alone.
func (s *stage) ownersOf(object *unstructured.Unstructured) []reports.FieldOwners {
	if object == nil {
		return nil
	}
	fields, err := fieldmanager.Ownership(object)
	s.keep(err)
	var owners []reports.FieldOwners
	for _, field := range fields {
		if path := field.Path.String(); field.Leaf && !content.Within(path, ".status") {
			owners = append(owners, reports.FieldOwners{Path: path, Managers: field.Managers})
		}
	}
	return owners
}
