package update

import (
	"errors"
	"maps"
	"slices"

	"github.com/applysim/applysim/sim/scenario"
)

// checkKept refuses a new expectation that lacks a check of the old one. An update changes what a check expects,
// and never how much is checked. Every key must stay, except those named here, whose opposite takes their place.
func (m moment) checkKept(before, after scenario.Content) error {
	var faults []error
	lost := func(keys ...string) {
		faults = append(faults, m.byHand(m.step.Line(append([]string{"expect"}, keys...)...),
			`"`+keys[len(keys)-1]+`" has nothing to check any more, and an update drops no check`))
	}
	// With no class, the step or the object must succeed.
	keepError := func(old, now scenario.Content, keys ...string) {
		for _, key := range missing(old, now, "class") {
			lost(append(keys, key)...)
		}
	}
	for _, key := range missing(before, after, "error", "errors", "outcomes") {
		lost(key)
	}
	for _, name := range missing(under(before, "outcomes"), under(after, "outcomes")) {
		lost("outcomes", name)
	}
	keepError(under(before, "error"), under(after, "error"), "error")
	for _, name := range missing(under(before, "errors"), nil) {
		keepError(under(under(before, "errors"), name), under(under(after, "errors"), name), "errors", name)
	}
	for _, name := range missing(under(before, "objects"), nil) {
		old, now := under(under(before, "objects"), name), under(under(after, "objects"), name)
		// While the object exists, a field moves between these two.
		moved := []string{"match", "absent"}
		if now["exists"] == false {
			moved = nil
		}
		for _, key := range missing(old, now, moved...) {
			lost("objects", name, key)
		}
	}
	return errors.Join(faults...)
}

// missing lists the keys that only the first mapping has, sorted.
func missing(before, after scenario.Content, except ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(key string) bool {
		return after[key] != nil || slices.Contains(except, key)
	})
}
