package judge

import (
	"slices"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// unstored lists what a manifest asks for and the subject did not leave in the cluster.
// The server respells and drops some values, so it is asked before any is held against the subject.
func (s *step) unstored(o *Object) []content.Difference {
	left := o.Left()
	switch {
	case s.Subject.Has(scenario.FeatureManager) && o.Edited():
		return nil // The operator's user stored it, and what another did to it since is to stand.
	case left == nil || o.Unserved && left.GetAPIVersion() != o.Manifest.GetAPIVersion():
		return []content.Difference{{Expected: "the object", Actual: content.Absent}}
	case object.IsTerminating(left):
		return []content.Difference{{Expected: "the object", Actual: "one that is being deleted"}}
	}
	asked := content.Asked(o.Manifest)
	missing := o.withoutPatched(content.UnstoredOrEmpty(asked, left.Object, o.Schema.Root()), asked)
	if len(missing) == 0 {
		return nil
	}
	ideal := s.firstAccepted(o, content.Of(o.Manifest), record.ForceApply, record.Replace, record.CreateAnother)
	if ideal == nil {
		return o.withoutPatched(content.Unstored(asked, left.Object, o.Schema.Root()), asked)
	}
	type value struct{ path, stored string }
	unavoidable := map[value]bool{}
	for _, each := range content.UnstoredOrEmpty(asked, ideal, o.Schema.Root()) {
		unavoidable[value{each.Path.String(), each.Actual}] = true
	}
	return slices.DeleteFunc(missing, func(each content.Difference) bool { return unavoidable[value{each.Path.String(), each.Actual}] })
}

// firstAccepted is what the server would store by the first of the ways that it accepts, or nil.
func (s *step) firstAccepted(o *Object, body map[string]any, verbs ...record.DryRunVerb) map[string]any {
	for _, verb := range verbs {
		if stored := s.ask(o, verb, body).Stored; stored != nil {
			return stored.Object
		}
	}
	return nil
}

func (s *step) successMeansStored() {
	if s.failed() {
		return
	}
	if s.dryRun() {
		s.dryRunKeepsItsPromise()
		return
	}
	if promisedReady(s) && s.Deployed.RolledBack && s.enforces(scenario.NoEarlyReady) {
		return // That rule has the cause.
	}
	for _, o := range s.objects {
		for _, missing := range o.Unstored {
			if refusal := o.refusal(); refusal != nil && o.endsRefused() {
				missing.Actual += ", and the subject ignored the error: " + refusal.Refusal.Message
				if s.Call.FailedCommand != "" {
					missing.Expected += ". " + lostStatus(s.Call.FailedCommand)
				}
			}
			s.reportDifference(o, missing)
		}
	}
}

// dryRunKeepsItsPromise wants no success where the real apply would fail.
func (s *step) dryRunKeepsItsPromise() {
	if len(s.Call.Requests) == 0 {
		s.report(reports.Mismatch{Expected: "a dry run that asks the server", Actual: "success without a request"})
	}
	for _, o := range s.objects {
		if o.Manifest == nil || o.Outcome == scenario.Recreated {
			continue
		}
		// A subject may settle a conflict by a write that a dry run cannot make, so only one that it left standing counts.
		refusal, predicted := o.refusal(), s.predictFailure(o)
		leftStanding := len(o.sentWrites()) == 0 || o.endsRefused() && refusal != nil && len(classify(*refusal.Refusal).Conflicts) > 0
		if predicted != nil && (predicted.invalidAlone || predicted.is(scenario.ClassImmutable) || len(predicted.Conflicts) > 0 && leftStanding) {
			s.report(reports.Mismatch{Object: o.ID.String(), Expected: "a failed dry run: " + predicted.Message, Actual: "success"})
		}
	}
}

func (s *step) dryRunStoresNothing() {
	for _, o := range s.objects {
		if o.LastWrite() >= 0 {
			s.report(reports.Mismatch{Object: o.ID.String(), Expected: "no write", Actual: "a write that was stored"})
		}
	}
}

// reportChanges lists what the subject changed in an object that it found there, other than its own bookkeeping.
func (s *step) reportChanges(o *Object, why string) {
	switch {
	case o.IsBookkeeping:
	case o.Change == scenario.Removed && o.found != nil || o.Change == scenario.Recreated:
		s.report(reports.Mismatch{Object: o.ID.String(), Expected: "the same object" + why, Actual: "deleted"})
	case o.Change == scenario.Configured:
		for _, changed := range content.Diff(content.Of(o.found), content.Of(o.Writes[o.LastWrite()].After), o.Schema.Root()) {
			if changed.Expected += why; !s.isDeclared(o, changed.Path) {
				s.reportDifference(o, changed)
			}
		}
	}
}
