package replay

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/judge"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// longestCycle is the most requests in one round of polling that are folded together.
const longestCycle = 16

// describe fills in the report of a step. Secret values are still in it.
func describe(step *reports.Step, made *record.Step, verdict judge.Verdict) (err error) {
	step.Mismatches, step.Wait = verdict.Mismatches, verdict.Graded
	if made.Call != nil {
		step.Requests = requestsOf(made.Call.Requests)
	}
	for _, fault := range made.Faults {
		if fault.Cache != "" {
			step.EventsHeldBack += fault.Matched
		}
	}
	for _, failure := range verdict.Failures {
		step.Errors = append(step.Errors, failure.Refusal)
	}
	for _, each := range verdict.Objects {
		if each.Outcome != "" && (each.Manifest != nil || len(each.History.Manifests) > 0 && each.Outcome != scenario.Unchanged) {
			if step.Outcomes == nil {
				step.Outcomes = map[string]string{}
			}
			step.Outcomes[each.ID.String()] = string(each.Outcome)
		}
	}
	for _, each := range slices.SortedFunc(slices.Values(verdict.Objects), func(a, b *judge.Object) int { return a.ID.Compare(b.ID) }) {
		if !each.IsBookkeeping && err == nil {
			step.Changes, err = appendChange(step.Changes, each.Object)
		}
	}
	return err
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

// appendChange adds an object whose content or owners a step changed.
func appendChange(changes []reports.Change, of *record.Object) ([]reports.Change, error) {
	before, after := of.Began, of.After
	same := object.SameUID(before, after)
	if before == nil && after == nil || same && before.GetResourceVersion() == after.GetResourceVersion() {
		return changes, nil
	}
	change := reports.Change{Object: of.ID.String()}
	for _, found := range content.Diff(shownContent(before), shownContent(after), of.Schema.Root()) {
		change.Fields = append(change.Fields, reports.FieldChange{Path: found.Path.String(), Before: found.Expected, After: found.Actual})
	}
	var err error
	if change.Owners, err = ownersOf(after); len(change.Fields) == 0 && same {
		if owners, _ := ownersOf(before); reflect.DeepEqual(owners, change.Owners) {
			return changes, err
		}
	}
	return append(changes, change), err
}

// shownContent has the same top-level maps whether or not the object exists, so that a new object is listed field by field.
func shownContent(state *unstructured.Unstructured) map[string]any {
	shown := map[string]any{"metadata": map[string]any{}, "spec": map[string]any{}, "data": map[string]any{}}
	maps.Copy(shown, content.Of(state))
	delete(shown, "apiVersion")
	delete(shown, "kind")
	return shown
}

// ownersOf leaves out the status, which is the controllers' alone.
func ownersOf(state *unstructured.Unstructured) (owners []reports.FieldOwners, err error) {
	if state == nil {
		return nil, nil
	}
	fields, err := fieldmanager.Ownership(state)
	for _, field := range fields {
		if path := field.Path.String(); field.Leaf && !strings.HasPrefix(path+".", ".status.") {
			owners = append(owners, reports.FieldOwners{Path: path, Managers: field.Managers})
		}
	}
	return owners, err
}
