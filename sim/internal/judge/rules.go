package judge

import (
	"fmt"
	"slices"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// Checks that no scenario can waive.
const (
	checkSubject = "subject"
	// CheckEdit fails when an edit that was arranged for the middle of a step is refused, or never happens.
	CheckEdit = "edit"
	// CheckSecrets fails when a Secret's value turns up anywhere else.
	CheckSecrets = "secret-stays-secret"
)

// A rule is one check. Those named after an invariant can be waived.
type rule struct {
	name    string
	tier    Tier
	applies func(*step) bool
	check   func(*step)
}

func always(*step) bool          { return true }
func called(s *step) bool        { return s.Call != nil }
func firstRun(s *step) bool      { return !s.IsRepeat }
func firstApply(s *step) bool    { return s.applies() && !s.IsRepeat }
func repeatedApply(s *step) bool { return s.IsRepeat }
func mayWrite(s *step) bool      { return s.applies() && !s.dryRun() }
func waited(s *step) bool        { return s.Waited != nil }
func merged(s *step) bool        { return s.Merged != nil }

// rules are checked in this order. docs/scenarios.md describes the invariants, and docs/explore.md the laws.
var rules = []rule{
	{CheckEdit, Invariants, always, (*step).arrangedEditsSucceed},
	{"fault", Invariants, called, (*step).faultsAreInjected},
	{"error", Invariants, firstRun, (*step).expectErrors},
	{"outcomes", Invariants, firstApply, (*step).expectOutcomes},
	{"result", Invariants, merged, (*step).expectResult},
	{"verdict", Invariants, waited, (*step).expectVerdict},
	{string(scenario.NoEarlyReady), Invariants, waited, (*step).isNotEarly},
	{string(scenario.NoEarlyReady), Invariants, func(s *step) bool { return firstRun(s) && promisedReady(s) }, (*step).successMeansReady},
	{string(scenario.FailureRollsBack), Invariants, mayRollBack, (*step).failureRollsBack},
	{"reason", Invariants, called, (*step).expectReason},
	{"elapsed", Invariants, called, (*step).expectElapsed},
	{"verdict", Invariants, waited, (*step).verdictIsJustified},
	{checkSubject, Invariants, waited, (*step).waitOnlyReads},
	{"exists", Invariants, always, (*step).expectObjects},
	{"selected", Invariants, always, (*step).expectSelected},
	{"always", Invariants, always, (*step).expectAlways},
	{"warnings", Invariants, always, (*step).expectWarnings},
	{"maxWrites", Invariants, firstApply, (*step).expectFewWrites},
	{checkSubject, Outcomes, firstApply, (*step).reportedOutcomesAreTrue},
	{string(scenario.SuccessMeansStored), Invariants, firstApply, (*step).successMeansStored},
	{string(scenario.OthersFieldsSurvive), Invariants, firstApply, (*step).othersFieldsSurvive},
	{string(scenario.InvalidDeletesNothing), Invariants, firstApply, (*step).deletesAreAllowed},
	{string(scenario.NoUnaskedDelete), Invariants, firstApply, (*step).deletesAreAllowed},
	{string(scenario.PruneStaysInside), Invariants, firstApply, (*step).deletesAreAllowed},
	{string(scenario.DryRunStoresNothing), Invariants, (*step).dryRun, (*step).dryRunStoresNothing},
	{string(scenario.RepeatChangesNothing), Invariants, repeatedApply, (*step).repeatChangesNothing},
	{string(scenario.ChangesHaveACause), Invariants, mayWrite, (*step).changesHaveACause},
	{CheckSecrets, Invariants, called, (*step).keepsSecrets},
	{string(scenario.MergeSparesInputs), Invariants, merged, (*step).mergeSparesInputs},

	{"converges", Laws, firstApply, (*step).converges},
	{"conflicts-are-refused", Laws, firstApply, (*step).conflictsAreRefused},
	{"dropped-fields-go", Laws, firstApply, (*step).droppedFieldsGo},
	{"pruning-is-complete", Laws, firstApply, (*step).pruningIsComplete},
	{"waiter-is-not-", Laws, waited, (*step).verdictIsRight},
	{"blocker-is-named", Laws, waited, (*step).blockerIsNamed},
}

func (s *step) arrangedEditsSucceed() {
	for _, edit := range s.Edits {
		if edit.Arranged {
			s.report(reports.Mismatch{Line: edit.Line, Object: edit.Target.ID.String(), Expected: noError, Actual: edit.Refusal.Message})
		}
	}
}

// Overdue fails a scenario that ends before an edit is due, since it never met that edit.
func Overdue(edits []record.DelayedEdit) (mismatches []reports.Mismatch) {
	for _, edit := range edits {
		mismatches = append(mismatches, reports.Mismatch{
			Check: CheckEdit, Line: edit.Line, Expected: "to happen before the scenario ends", Actual: "still " + scenario.Duration(edit.In).String() + " away",
		})
	}
	return mismatches
}

// NeverMade fails an operator's scenario that names what no object was ever called, or that ends with a fault not yet injected.
func NeverMade(names []record.Name, armed []record.Fault) (mismatches []reports.Mismatch) {
	for _, name := range names {
		mismatches = append(mismatches, reports.Mismatch{
			Check: "name", Line: name.Line, Object: name.Text, Expected: "an object with this name at some point in the scenario", Actual: "none; is it misspelt?",
		})
	}
	for _, fault := range armed {
		mismatches = append(mismatches, reports.Mismatch{Check: "fault", Line: fault.Line, Expected: "a later step in which the operator runs", Actual: "none"})
	}
	return mismatches
}

// faultsAreInjected fails a step whose fault matched no request, which would otherwise pass untested.
func (s *step) faultsAreInjected() {
	for _, fault := range s.Faults {
		expected := fmt.Sprintf("at least %d %s request(s) to inject the fault into", fault.Skip+1, fault.Verb)
		if fault.Cache != "" {
			expected = "at least 1 event for the cache of " + fault.Cache + " to delay"
		}
		if !fault.Injected() && !fault.Optional {
			s.report(reports.Mismatch{Line: fault.Line, Object: fault.Object, Expected: expected, Actual: fmt.Sprint(fault.Matched)})
		}
	}
}

// callsForRepeat is false where the second run would have work to do: after a mismatch that left the objects otherwise than asked, or a later edit.
func (s *step) callsForRepeat() bool {
	return s.stores() && !s.IsRepeat && !s.OnlyOperated && s.enforces(scenario.RepeatChangesNothing) &&
		!slices.ContainsFunc(s.Mismatches, func(m reports.Mismatch) bool { return m.Check != string(scenario.ChangesHaveACause) }) &&
		!slices.ContainsFunc(s.objects, func(o *Object) bool { return o.Manifest != nil && o.WritesSeen < len(o.Writes) })
}

// repeatChangesNothing exempts a forced replacement: recreating is what it is for.
func (s *step) repeatChangesNothing() {
	if s.failed() {
		s.report(reports.Mismatch{Expected: "no error the second time", Actual: s.Call.Err.Error()})
	}
	for _, o := range s.objects {
		if o.Manifest == nil || o.Strategy != scenario.ForceReplace || o.After == nil {
			s.reportChanges(o, "")
		}
	}
}
