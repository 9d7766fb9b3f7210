package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

func promisedReady(s *step) bool {
	return s.Deployed != nil && s.Subject.Has(scenario.FeatureApplyWaits)
}

func mayRollBack(s *step) bool {
	return s.Deployed != nil && s.failed() && s.Subject.Has(scenario.FeatureRollsBack)
}

// gradeDeploy returns nil for a failure that was no verdict on a rollout. An exit status does not tell
// failed from timeout, so a subject that gives up on a rollout which is still under way has timed out.
func (s *step) gradeDeploy() *reports.Wait {
	made, verdict := s.Deployed, scenario.VerdictReady
	switch {
	case !promisedReady(s), s.failed() && len(made.Blockers) == 0:
		return nil
	case !s.failed():
	case made.Truth == controllers.Failed && (s.Call.Expired == "" || made.Answered-made.Since <= lateAfter):
		verdict = scenario.VerdictFailed
	default:
		verdict = scenario.VerdictTimeout
	}
	return gradedAs(verdict, made.Wait, made.Answered)
}

func (s *step) blockerOf(o *Object) (record.Blocker, bool) {
	if !promisedReady(s) {
		return record.Blocker{}, false
	}
	at := slices.IndexFunc(s.Deployed.Blockers, func(each record.Blocker) bool { return each.Object == o.ID })
	if at < 0 {
		return record.Blocker{}, false
	}
	return s.Deployed.Blockers[at], true
}

// unreadiness is the obstacle of an object that the subject waited for in vain, or nil.
func (s *step) unreadiness(o *Object) *Failure {
	blocker, blocks := s.blockerOf(o)
	if !blocks || !s.lookedAt(o) {
		return nil
	}
	message := fmt.Sprintf("the subject gave up after %s, when %s", scenario.Duration(s.Deployed.Answered), blocker.Reason)
	if s.Call.Expired != "" && s.expect.Error == nil && s.expect.Errors == nil {
		message += fmt.Sprintf(". %q timed out: give it a longer timeout", s.Call.Expired)
	}
	return &Failure{Refusal: reports.Refusal{Class: string(scenario.ClassOther), Message: message}, Met: true}
}

// isUninstalled says whether an object was stored, and then deleted by the rollback of a release that was not ready.
func (s *step) isUninstalled(o *Object) bool {
	return promisedReady(s) && s.Deployed.RolledBack && o.After == nil && o.LastWrite() >= 0 && !o.endsRefused()
}

// lookedAt says whether the subject can have learnt how an object fared once it was stored.
func (s *step) lookedAt(o *Object) bool {
	stored := slices.IndexFunc(o.Requests, func(request journal.Entry) bool { return journal.IsWrite(request.Action) && request.Served })
	return slices.ContainsFunc(o.Requests[stored+1:], func(request journal.Entry) bool { return !journal.IsWrite(request.Action) }) ||
		slices.ContainsFunc(s.Call.Requests, func(request journal.Entry) bool {
			return request.Action.GetVerb() == "watch" || request.Action.GetVerb() == "list"
		})
}

func (s *step) successMeansReady() {
	if s.failed() {
		return
	}
	for _, blocker := range s.Deployed.Blockers {
		advice := "Wait until its rollout is complete, as \"kubectl rollout status\" does, and fail if it never is"
		if command := cmp.Or(s.Call.Expired, s.Call.FailedCommand); command != "" {
			advice = lostStatus(command)
		} else if s.Deployed.RolledBack {
			advice = "It rolled the release back, and must then exit with a status other than 0"
		} else if blocker.Object.Kind == "Job" {
			advice = "Wait for it until it is Complete, and fail if it is Failed"
		}
		if slices.ContainsFunc(s.Faults, func(fault record.Fault) bool { return fault.Kill && fault.Injected() }) {
			advice += ". This run followed one that was killed, so it must wait even if it has nothing to change"
		}
		s.report(reports.Mismatch{
			Object: blocker.Object.String(), Expected: fmt.Sprintf("no success while %s. %s", blocker.Reason, advice),
			Actual: "success after " + scenario.Duration(s.Call.Elapsed).String(),
		})
	}
}

func lostStatus(command string) string {
	return fmt.Sprintf("%q failed, and its exit status was lost: look for a missing \"set -e\" or \"set -o pipefail\", a \"|| true\", or a rollback with no \"exit 1\" after it", command)
}

// clearsAway says whether a delete belongs to a rollback: that of work which failed, or of what only a failed release made.
func (s *step) clearsAway(o *Object, write record.Write) bool {
	neverGood := o.Manifest != nil && o.History.Good == nil && o.History.UID == write.Before.GetUID() && !object.HoldsData(write.Before)
	return mayRollBack(s) && (neverGood || object.RunsOnce(o.ID) && (o.Manifest != nil || o.ID.Kind == "Pod"))
}

// isRolledBack says whether a value is that of the last good release, in a step that may return to it.
func (s *step) isRolledBack(c change) bool {
	return mayRollBack(s) && c.of.History.Good != nil && content.Equal(c.Path.In(content.Asked(c.of.History.Good)), c.After)
}

func (s *step) failureRollsBack() {
	for _, o := range s.objects {
		if o.History.Good == nil || o.LastWrite() < 0 || o.found == nil || object.RunsOnce(o.ID) {
			continue
		}
		if object.IsGoneOrGoing(o.After) {
			s.report(reports.Mismatch{Object: o.ID.String(), Expected: "the object of the last good release. Delete nothing until the new release is ready", Actual: "deleted"})
			continue
		}
		reported := len(s.Mismatches)
		for _, left := range o.notRolledBack() {
			s.report(reports.Mismatch{
				Object: o.ID.String(), Path: left.Path.String(), Actual: content.Shown(left.After),
				Expected: content.Shown(left.Before) + ", as in the last good release. A deploy that fails must put back every object that it changed",
			})
		}
		for _, down := range s.Deployed.Down {
			if down.Object == o.ID && len(s.Mismatches) == reported {
				expected := "the last good release running"
				if o.ID.Kind == "StatefulSet" {
					expected += ". A StatefulSet does not replace a pod that is not ready: delete that pod after rolling back"
				}
				s.report(reports.Mismatch{Object: o.ID.String(), Expected: expected, Actual: down.Reason})
			}
		}
	}
}

// notRolledBack lists what the subject left changed, of the values that either release names.
func (o *Object) notRolledBack() []object.Change {
	good, left := content.Asked(o.History.Good), o.Writes[o.LastWrite()].After
	failed := content.Asked(o.manifest())
	return slices.DeleteFunc(object.Changes(content.Asked(o.found), content.Asked(left), o.Schema.Root()), func(c object.Change) bool {
		wanted := c.Path.In(good)
		if wanted == nil {
			return c.After == nil || c.Path.In(failed) == nil
		}
		writer, known := o.writerOf(len(o.Writes), c.Path, left)
		return content.Equal(wanted, c.After) || known && !writer.BySubject()
	})
}
