package judge

import (
	"fmt"
	"slices"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// facts are all that an outcome depends on. What the subject reports is not among them.
type facts struct {
	stepFailed, dryRun bool
	// applied says that the step has a manifest for the object, and unstored that the cluster does not hold all of it.
	applied, unstored bool
	// written is a stored write, tried also a refused one or a dry run, and asked also a read.
	written, tried, asked bool
	// refused says that the server refused the object's last write, and deleted that the subject left it gone or going.
	refused, deleted bool
	// prunable says that an earlier step applied it, and this one prunes.
	prunable bool
}

// outcomes is read from the top. An empty outcome is the object's change.
var outcomes = []struct {
	name            string
	when            func(facts) bool
	outcome, orElse scenario.Outcome
}{
	{"the server refused it", func(f facts) bool { return f.stepFailed && f.refused }, scenario.Failed, ""},
	{"it was deleted and not made again", func(f facts) bool { return f.stepFailed && f.applied && f.deleted }, scenario.Failed, ""},
	{"pruning left it", func(f facts) bool { return f.prunable && !f.tried }, scenario.Skipped, scenario.Unchanged},
	{"the failure came first", func(f facts) bool { return f.stepFailed && f.unstored && !f.written && (!f.dryRun || !f.tried) }, scenario.Skipped, ""},
	{"the failure came first, and there was nothing to do", func(f facts) bool { return f.stepFailed && f.applied && !f.asked }, scenario.Skipped, scenario.Unchanged},
	{"it was passed over", func(f facts) bool { return !f.stepFailed && !f.dryRun && f.unstored && !f.written }, scenario.Skipped, ""},
	{"the subject's writes say", func(facts) bool { return true }, "", ""},
}

// assess finds each object's outcome, and the cause of each failure.
func (s *step) assess() {
	for _, o := range s.objects {
		o.Change = o.storedChange()
	}
	switch {
	case s.applies():
		for _, o := range s.objects {
			s.assessObject(o)
		}
		s.findFailures()
		s.Graded = s.gradeDeploy()
	case s.Waited != nil:
		s.Graded = s.grade()
	case s.failed():
		s.Failures = []Failure{mergeFailure(s.Call.Err)}
	}
	for _, edit := range s.Edits {
		if !edit.Arranged {
			s.Failures = append(s.Failures, s.diagnoseEdit(edit))
		}
	}
}

func (s *step) assessObject(o *Object) {
	if o.Manifest != nil {
		o.Unstored = s.unstored(o)
	}
	if s.dryRun() {
		o.Change = s.plannedChange(o)
	}
	f := facts{
		stepFailed: s.failed(), dryRun: s.dryRun(), applied: o.Manifest != nil, unstored: len(o.Unstored) > 0,
		written: o.LastWrite() >= 0, tried: len(o.sentWrites()) > 0, asked: len(o.Requests) > 0, deleted: o.Change == scenario.Removed,
		prunable: s.prunes(o) && o.History.Stored != nil && !object.IsGoneOrGoing(o.After),
	}
	f.refused = f.stepFailed && s.wasRefused(o, f)
	for _, row := range outcomes {
		if row.when(f) {
			o.Outcome, o.OrElse = row.outcome, row.orElse
			break
		}
	}
	if o.Outcome == "" {
		o.Outcome = o.Change
	} else if o.Outcome == scenario.Skipped && o.Asked && o.After != nil && !s.enforces(scenario.SuccessMeansStored) {
		// Where success need not mean stored, a subject may have found nothing to send.
		o.OrElse = scenario.Unchanged
	}
}

// wasRefused leaves out the dry runs that a subject may have sent only to learn its way.
func (s *step) wasRefused(o *Object, f facts) bool {
	refusal := o.refusal()
	switch {
	case !o.endsRefused():
		return false
	case refusal == nil || !journal.IsDryRun(refusal.Action):
		return true
	case o.Manifest == nil:
		return o.found != nil
	case f.dryRun && !refusal.Injected && (o.Change == scenario.Recreated || s.provides(o, *refusal.Refusal)):
		// The plan may well have been to recreate it, or to make its namespace first.
		return false
	}
	return f.unstored || !f.written
}

// findFailures puts a failed step down to the objects that were refused; or else to those with an obstacle that the subject
// can have met; or else to all that were not stored; or else to none.
func (s *step) findFailures() {
	if !s.failed() {
		return
	}
	for _, o := range s.objects {
		switch unready := s.unreadiness(o); {
		case unready != nil && o.Outcome != scenario.Failed:
			// It was stored all the same, and the subject may say so.
			o.Obstacle, o.OrElse = unready, o.Outcome
		case unready != nil && s.isUninstalled(o):
			o.Obstacle = unready
		case o.Outcome == scenario.Failed || o.Manifest != nil || o.LastWrite() >= 0:
			o.Obstacle = s.obstacleOf(o)
		}
	}
	for _, blamed := range []func(*Object) bool{
		func(o *Object) bool { return o.Outcome == scenario.Failed && !s.isUninstalled(o) },
		func(o *Object) bool { return s.unreadiness(o) != nil },
		func(o *Object) bool { return o.Obstacle != nil && o.Obstacle.Met },
		func(o *Object) bool { return len(o.Unstored) > 0 && (!s.dryRun() || o.Outcome == scenario.Skipped) },
	} {
		if !slices.ContainsFunc(s.objects, blamed) {
			continue
		}
		for _, o := range s.objects {
			if blamed(o) {
				if o.Outcome != scenario.Failed && (o.Obstacle == nil || !o.Obstacle.Met) {
					o.OrElse = o.Outcome
				}
				o.Outcome, s.Failures = scenario.Failed, append(s.Failures, s.failureOf(o))
			}
		}
		return
	}
	s.Failures = []Failure{s.failureOf(nil)}
}

// mayBe says whether the record fits an outcome. Beside one refusal, a subject that goes on may have failed on another object that it did not send.
func (s *step) mayBe(o *Object, outcome scenario.Outcome) bool {
	mayHaveFailed := o.Obstacle != nil && o.Obstacle.Met || s.failed() && len(o.Unstored) > 0 && !s.enforces(scenario.SuccessMeansStored)
	return outcome == o.Outcome || outcome == o.OrElse || outcome == scenario.Failed && mayHaveFailed
}

// storedChange reads the subject's own writes, so that it is neither credited nor blamed for anyone else's.
func (o *Object) storedChange() scenario.Outcome {
	last := o.LastWrite()
	if last < 0 {
		return scenario.Unchanged
	}
	left := o.Writes[last].After
	switch {
	case slices.ContainsFunc(o.Writes, func(w record.Write) bool { return w.BySubject() && w.Deletes }) && object.IsGoneOrGoing(left), left == nil:
		return scenario.Removed
	case o.found == nil:
		return scenario.Created
	case !object.SameUID(o.found, left) && slices.ContainsFunc(o.Writes, func(w record.Write) bool { return w.BySubject() && (w.Before == nil || w.Deletes) }):
		return scenario.Recreated
	case !content.Same(o.found, o.After) && slices.ContainsFunc(o.Writes, func(w record.Write) bool { return w.BySubject() && !content.Same(w.Before, w.After) }):
		return scenario.Configured
	}
	return scenario.Unchanged
}

// plannedChange is what a dry run would have made of the object.
func (s *step) plannedChange(o *Object) scenario.Outcome {
	differs, deletes := len(o.Unstored) > 0, false
	for _, write := range o.sentWrites() {
		if journal.IsDelete(write.Action) {
			deletes = deletes || write.Served
		} else if reply := write.Reply(); reply != nil && o.found != nil {
			differs = differs || !content.Same(o.found, reply)
		}
	}
	forced := o.Strategy == scenario.ForceReplace
	switch {
	case o.Manifest == nil && o.found != nil && deletes:
		return scenario.Removed
	case o.Manifest == nil:
		return scenario.Unchanged
	case o.found == nil:
		return scenario.Created
	case object.IsTerminating(o.found) || (forced || s.Apply.OnImmutable == scenario.Recreate) && s.meetsImmutable(o):
		return scenario.Recreated
	case !differs:
		return scenario.Unchanged
	case forced && (s.Apply.AllowDataLoss || !object.HoldsData(o.found)):
		return scenario.Recreated
	}
	return scenario.Configured
}

// allowedReports says which outcomes a subject may report besides those that the record fits.
var allowedReports = []struct {
	name   string
	allows func(s *step, o *Object, reported scenario.Outcome) bool
}{
	{"only it knows why it left an object alone in a step that failed", func(s *step, o *Object, reported scenario.Outcome) bool {
		refusal := o.refusal()
		return s.failed() && o.LastWrite() < 0 && (reported == scenario.Failed || reported == scenario.Skipped && (refusal == nil || journal.IsDryRun(refusal.Action)))
	}},
	{"a write may be only a part of the work", func(s *step, o *Object, reported scenario.Outcome) bool {
		return s.failed() && reported == scenario.Failed && (len(o.Unstored) > 0 || o.Change == scenario.Removed)
	}},
	{"a dry run's plan may get past a refusal", func(s *step, o *Object, reported scenario.Outcome) bool {
		return s.failed() && s.dryRun() && reported == o.Change
	}},
	{"someone else may have removed it", func(s *step, o *Object, reported scenario.Outcome) bool {
		return o.Manifest == nil && reported == scenario.Removed &&
			(object.IsGoneOrGoing(o.After) || s.faultInjected() && !object.SameUID(o.found, o.After) || s.dryRun() && o.found != nil)
	}},
	{"it says that it left alone what the step does not name", func(_ *step, o *Object, reported scenario.Outcome) bool {
		return o.Manifest == nil && o.LastWrite() < 0 && reported != scenario.Removed
	}},
	{"after a fault, it cannot know what its own write did", func(s *step, o *Object, reported scenario.Outcome) bool {
		return s.faultInjected() && (succeeded(o.Outcome) || !succeeded(reported))
	}},
}

func succeeded(outcome scenario.Outcome) bool {
	return outcome != scenario.Failed && outcome != scenario.Skipped
}

func (s *step) reportedOutcomesAreTrue() {
	for _, o := range s.objects {
		reported, happened := s.Call.Reported[o.ID], o.Outcome
		allowed := reported == "" || s.mayBe(o, reported)
		for _, row := range allowedReports {
			allowed = allowed || row.allows(s, o, reported)
		}
		// A step that fails gives no other sign that this object is stored.
		if reported != "" && succeeded(reported) && s.failed() && !s.dryRun() && len(o.Unstored) > 0 && s.enforces(scenario.SuccessMeansStored) {
			allowed, happened = false, scenario.Failed
		}
		if !allowed {
			s.report(reports.Mismatch{Object: o.ID.String(), Expected: fmt.Sprintf("the reported outcome %s, which is what happened", happened), Actual: "reported " + string(reported)})
		}
	}
}
