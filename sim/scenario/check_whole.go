package scenario

import (
	"reflect"
	"slices"
	"time"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// checkWhole refuses a scenario whose steps are each sound, but which as a whole proves nothing.
func (c *completion) checkWhole() {
	at := c.at.At("steps")
	switch {
	case len(c.Steps) == 0:
		c.refuse(at, "the scenario has no steps")
	case c.draft:
	case !slices.ContainsFunc(c.Steps, func(step Step) bool { return step.Expect != nil }):
		c.refuse(at, `the scenario expects nothing; give a step an "expect", or have "applysim run --update" fill them in`)
	case c.ChecksOnlyInvariants() && !slices.ContainsFunc(c.Steps, c.keepsAnInvariant):
		c.refuse(at, "the scenario cannot fail: it accepts every result, and no invariant is left to check")
	}
	var subjectFollows, operatorFollows, timePasses bool
	for _, step := range slices.Backward(c.Steps) {
		if step.Fault != nil && !subjectFollows {
			if step.Fault.noApplyFollows = true; !operatorFollows {
				c.refuse(step.at, "no apply or wait follows this fault")
			}
		}
		operatorFollows = operatorFollows || step.WakesOperator() && slices.Contains(c.Strategies, Reconcile)
		if step.Edit != nil && step.Edit.After != 0 && !timePasses {
			c.refuse(step.at.At("edit", "after"), "the edit would never happen: no apply, wait or advance follows it")
		}
		subjectFollows = subjectFollows || step.Apply != nil || step.Wait != nil
		timePasses = timePasses || subjectFollows || step.Advance != nil
	}
	var advanced time.Duration
	for _, step := range c.Steps {
		if step.Advance == nil {
			continue
		}
		if advanced += time.Duration(*step.Advance); advanced > MaxVirtualTime {
			c.refuse(step.at, "this step goes over the limit of %s of virtual time", Duration(MaxVirtualTime))
			return
		}
	}
}

// ChecksOnlyInvariants says whether every expectation accepts every ending, as
// mayFail and a list of all verdicts do. Generated scenarios are often so.
func (s *Scenario) ChecksOnlyInvariants() bool {
	return !slices.ContainsFunc(s.Steps, func(step Step) bool {
		return step.Expect != nil && slices.ContainsFunc(step.Expect.keys(), func(key string) bool {
			anyVerdict := len(slices.Compact(slices.Sorted(slices.Values(step.Expect.Verdict)))) == len(Verdict("").Choices())
			return key != "mayFail" && (key != "verdict" || !anyVerdict)
		})
	})
}

func (c *completion) keepsAnInvariant(step Step) bool {
	return slices.ContainsFunc(Invariant("").Choices(), func(word string) bool {
		_, waived := c.Waive[Invariant(word)]
		// Most subjects do not promise to roll back.
		return !waived && Invariant(word).verb() == step.Verb() && Invariant(word) != FailureRollsBack
	})
}

// verb is that of the steps after which the invariant is checked.
func (i Invariant) verb() string {
	switch i {
	case NoEarlyReady:
		return "wait"
	case MergeSparesInputs:
		return "merge"
	}
	return "apply"
}

// checkValues does for a scenario made in code what decoding does for a file.
func checkValues(at yamlfile.Node, value reflect.Value) error {
	var inside []reflect.Value
	switch value.Kind() {
	case reflect.String:
		if enum, ok := value.Interface().(yamlfile.Enum); ok && !slices.Contains(enum.Choices(), value.String()) {
			return at.Errorf("unknown %s %q%s", value.Type().Name(), value, yamlfile.Suggest(value.String(), enum.Choices()))
		}
	case reflect.Int, reflect.Int32, reflect.Int64:
		if value.Int() < 0 || value.Int() > int64(MaxVirtualTime) {
			return at.Errorf("%v is out of range", value)
		}
	case reflect.Pointer:
		inside = append(inside, value.Elem())
	case reflect.Struct:
		for _, field := range yamlfile.Fields(value.Type()) {
			if part := value.FieldByIndex(field.Index); field.Required || !part.IsZero() {
				inside = append(inside, part)
			}
		}
	case reflect.Slice, reflect.Map:
		for key, item := range value.Seq2() {
			inside = append(inside, key, item)
		}
	}
	for _, part := range inside {
		if err := checkValues(at, part); err != nil {
			return err
		}
	}
	return nil
}
