package update

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

// agreed is the expectation of a step that holds with every strategy.
func agreed(runs []*run, step int, old scenario.Content, blank bool) (scenario.Content, error) {
	var expect, filled scenario.Content
	for i, each := range runs {
		m := each.at(step)
		own, _ := decoded(content.Render(old)).(scenario.Content)
		if own == nil {
			own = scenario.Content{}
		}
		if err := m.refresh(own); err != nil {
			return nil, err
		}
		if err := m.checkKept(old, own); err != nil {
			return nil, err
		}
		// An error that has gone may have been all that was expected.
		blank = blank || len(old) > 0 && len(own) == 0
		if i == 0 {
			expect = own
		}
		// A new error need name only what all strategies have in common, if that includes its class.
		if both := common(under(expect, "error"), under(own, "error")); old["error"] == nil && both["class"] != nil {
			expect["error"], own["error"] = both, both
		}
		if !same(expect, own) {
			return nil, m.errorf(m.step.Line(), "this step ends one way with %s and another with %s; give each strategy a scenario of its own",
				runs[0].Strategy, each.Strategy)
		}
		if blank && i == 0 {
			filled = m.fill()
		} else if blank {
			filled = common(filled, m.fill())
		}
	}
	maps.Copy(expect, filled)
	return expect, nil
}

// refresh changes the parts of an expectation that did not hold.
func (m moment) refresh(expect scenario.Content) error {
	var faults []error
	done := map[string]bool{}
	once := func(key string, do func() error) {
		if !done[key] {
			done[key], faults = true, append(faults, do())
		}
	}
	for _, mismatch := range m.record.Mismatches {
		switch check, _, _ := strings.Cut(mismatch.Check, "."); check {
		case "outcomes":
			outcomes := under(expect, "outcomes")
			if outcomes[mismatch.Object] = mismatch.Actual; !slices.Contains(scenario.Outcome("").Choices(), mismatch.Actual) {
				delete(outcomes, mismatch.Object)
			}
			put(expect, "outcomes", outcomes)
		case "error":
			once(check, func() error { return m.refreshErrors(expect) })
		case "verdict", "elapsed", "reason":
			once(check, func() error { return m.refreshAnswer(expect, mismatch) })
		case "result":
			once(check, func() error { return m.refreshResult(expect) })
		default:
			once(mismatch.Object, func() error { return m.refreshObject(under(expect, "objects"), mismatch.Object) })
		}
	}
	return errors.Join(faults...)
}

func (m moment) byHand(line int, why string) error {
	return m.errorf(line, "%s; change this by hand", why)
}

func (m moment) refreshAnswer(expect scenario.Content, mismatch reports.Mismatch) error {
	wait := m.record.Wait
	if wait != nil && wait.Grade != "right" {
		return m.errorf(mismatch.Line, "the waiter is graded %s, which --update never accepts", wait.Grade)
	}
	switch mismatch.Check {
	case "verdict":
		expect["verdict"] = wait.Verdict
	case "elapsed":
		took, err := time.ParseDuration(mismatch.Actual)
		old := m.step.Expect.Elapsed
		least, most := took, took
		// The window moves, and gets no wider than its author made it. A bound that stood alone could only be loosened.
		if old.Min != nil && old.Max != nil {
			most += max(time.Duration(*old.Max-*old.Min), 0)
		} else if old.Max != nil {
			least -= time.Duration(*old.Max)
		}
		bounds := under(expect, "elapsed")
		bounds["min"], bounds["max"] = scenario.Duration(least).String(), scenario.Duration(most).String()
		return err
	case "reason":
		return m.byHand(mismatch.Line, "only the scenario's author knows which part of the reason matters")
	}
	return nil
}

func (m moment) refreshResult(expect scenario.Content) error {
	result, safe := m.mergeResult()
	if !safe {
		return m.byHand(m.step.Line("expect", "result"), secretValue)
	}
	put(expect, "result", result)
	return nil
}

func (m moment) refreshErrors(expect scenario.Content) error {
	failures := m.record.Errors
	whole, each := expect["error"], under(expect, "errors")
	delete(expect, "error")
	delete(expect, "errors")
	if len(failures) == 0 {
		return nil
	}
	delete(expect, "result")
	var err error
	if len(each) == 0 && !slices.ContainsFunc(failures, func(failure reports.Refusal) bool { return failure.Class != failures[0].Class }) {
		expect["error"], err = m.errorFor(failures, whole, m.step.Line("expect", "error"))
		return err
	}
	byObject := scenario.Content{}
	for _, failure := range failures {
		name, _ := m.spelling(failure.Object)
		for spelling := range each {
			if m.object(spelling).Ref == m.object(name).Ref {
				name = spelling
			}
		}
		if byObject[name], err = m.errorFor([]reports.Refusal{failure}, each[name], m.step.Line("expect", "errors", name)); err != nil {
			return err
		}
	}
	expect["errors"] = byObject
	return nil
}

// errorFor describes failures of one class. While the class holds, it says no more of them than the old description did, and it never says less.
func (m moment) errorFor(failures []reports.Refusal, old any, line int) (scenario.Content, error) {
	class := failures[0].Class
	var fields, conflicts []any
	for _, failure := range failures {
		for _, field := range failure.Fields {
			fields = append(fields, field)
		}
		for _, conflict := range failure.Conflicts {
			conflicts = append(conflicts, scenario.Content{"field": conflict.Field, "manager": m.shown(conflict.Manager)})
		}
	}
	lists := map[string][]any{"fields": fields, "conflicts": conflicts}
	kept, given := old.(scenario.Content)
	if given && (kept["class"] == nil || kept["class"] == class) {
		for key, members := range lists {
			if kept[key] != nil && m.failed("error."+key) {
				kept[key] = setOf(kept[key], members)
			}
		}
		return kept, nil
	}
	if class == string(scenario.ClassOther) {
		return nil, m.byHand(line, `the step fails with class "other", which may be the subject's own fault`)
	}
	fresh := scenario.Content{"class": class}
	if len(conflicts) > 0 {
		fresh["conflicts"] = setOf(nil, conflicts)
	} else if len(fields) > 0 {
		fresh["fields"] = setOf(nil, fields)
	}
	for key, members := range lists {
		if kept[key] != nil {
			fresh[key] = setOf(nil, members)
		}
	}
	return fresh, nil
}

func (m moment) failed(check string) bool {
	return slices.ContainsFunc(m.record.Mismatches, func(mismatch reports.Mismatch) bool { return mismatch.Check == check })
}
