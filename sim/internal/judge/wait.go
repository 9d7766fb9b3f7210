package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// lateAfter is how long after the actual state is decided a right verdict is still graded right.
const lateAfter = 30 * time.Second

func (s *step) grade() *reports.Wait {
	verdict, reason := scenario.VerdictReady, ""
	if err := s.Call.Err; err != nil {
		if verdict, reason = scenario.VerdictFailed, err.Error(); errors.Is(err, subject.ErrTimeout) || errors.Is(err, context.DeadlineExceeded) || s.Call.Expired != "" {
			verdict = scenario.VerdictTimeout
		}
	}
	graded := gradedAs(verdict, *s.Waited, s.Call.Elapsed)
	graded.Reason = reason
	return graded
}

func gradedAs(verdict scenario.Verdict, waited record.Wait, after time.Duration) *reports.Wait {
	graded := &reports.Wait{Seconds: after.Seconds(), Truth: string(waited.Truth)}
	if graded.Verdict, graded.Grade = string(verdict), gradeOf(verdict, waited.Truth, after-waited.Since); waited.Decided != nil {
		graded.TruthSeconds = new(waited.Decided.Seconds())
	}
	for _, rollout := range waited.Rollouts {
		if rollout.Object != "" {
			graded.Rollouts = append(graded.Rollouts, rollout)
		}
	}
	return graded
}

// gradeOf compares a verdict with the actual state, which had lasted for the given time.
func gradeOf(verdict scenario.Verdict, truth controllers.State, stood time.Duration) string {
	switch {
	case verdict == scenario.VerdictReady && truth != controllers.Ready:
		return "early"
	case verdict == scenario.VerdictFailed && truth != controllers.Failed:
		return "false-alarm"
	case verdict == scenario.VerdictTimeout && truth == controllers.Ready:
		return "hung"
	case verdict == scenario.VerdictTimeout && truth == controllers.Failed:
		return "blind"
	case verdict != scenario.VerdictTimeout && stood > lateAfter:
		return "late"
	}
	return "right"
}

func (s *step) reportVerdict(expected, actual string) {
	s.report(reports.Mismatch{Line: s.lineOf("verdict"), Expected: expected, Actual: actual})
}

func (s *step) expectVerdict() {
	given, elapsed := s.Graded, scenario.Duration(s.Call.Elapsed)
	var expected []string
	for _, allowed := range s.expect.Verdict {
		expected = append(expected, string(allowed))
	}
	if len(expected) == 0 {
		expected = []string{string(scenario.VerdictReady)}
	}
	if !slices.Contains(expected, given.Verdict) {
		s.reportVerdict(strings.Join(expected, " or "), strings.TrimSuffix(fmt.Sprintf("%s after %s: %s", given.Verdict, elapsed, given.Reason), ": "))
	}
	// Giving up at once would otherwise meet every expected timeout.
	if timeout := s.Wait.Timeout; given.Verdict == string(scenario.VerdictTimeout) && elapsed < timeout-min(timeout/2, scenario.Duration(time.Minute)) {
		s.reportVerdict("no timeout before "+timeout.String(), "timeout after "+elapsed.String())
	}
}

func (s *step) isNotEarly() {
	if s.Graded.Grade == "early" {
		s.report(reports.Mismatch{Expected: "no ready verdict while " + s.Waited.Reason, Actual: "ready after " + scenario.Duration(s.Call.Elapsed).String()})
	}
}

// verdictIsJustified keeps a waiter that is merely broken from meeting an expected failure or timeout.
func (s *step) verdictIsJustified() {
	if !s.failed() || len(s.Mismatches) > 0 {
		return
	}
	asked, stateIsKnown := false, true
	for i, name := range s.Wait.Names() {
		o := s.Named[name]
		// The simulated state is conclusive only for a workload that is still the one applied.
		asked, stateIsKnown = asked || o.Asked, stateIsKnown && s.Waited.Rollouts[i].Object != "" && !object.IsGoneOrGoing(o.After) &&
			(o.History.UID == "" || o.History.UID == o.After.GetUID())
	}
	if actual := s.Graded.Verdict + ": " + s.Graded.Reason; !asked {
		s.reportVerdict("a verdict from a waiter that has read the objects", actual)
	} else if stateIsKnown && s.Graded.Grade == "false-alarm" && len(s.expect.Verdict) <= 1 && len(s.Wait.Rules) == 0 {
		s.reportVerdict("a failed verdict only after the rollout has failed, but it is "+s.Graded.Truth, actual)
	}
}

func (s *step) waitOnlyReads() {
	const why = ", since a wait only reads"
	for _, o := range s.objects {
		if s.reportChanges(o, why); o.IsBookkeeping {
			continue
		}
		if o.found == nil && o.LastWrite() >= 0 {
			s.report(reports.Mismatch{Object: o.ID.String(), Expected: "no such object" + why, Actual: "created"})
		} else if added := o.accountOf().added; o.Change == scenario.Unchanged && len(added) > 0 && !s.isDeclared(o, added[0].Path) {
			// A status, or a change that was undone.
			s.report(reports.Mismatch{Object: o.ID.String(), Path: added[0].Path.String(), Expected: "no write" + why, Actual: "written"})
		}
	}
}
