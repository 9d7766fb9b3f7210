package replay

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

type armedFault struct {
	*scenario.Fault
	step    scenario.Step
	matched int
}

func (s *stage) arm(step scenario.Step) {
	s.faults = append(s.faults, &armedFault{Fault: step.Fault, step: step})
}

// disarm ends the faults with the step that they were for. One that never
// struck fails the step, which would otherwise pass untested.
func (s *stage) disarm() (struck bool) {
	for _, fault := range s.faults {
		if fault.matched > fault.Skip {
			struck = true
		} else if !fault.Optional {
			s.report(reports.Mismatch{
				Check: "fault", Line: fault.step.Line(), Object: fault.Object,
				Expected: fmt.Sprintf("at least %d %s request(s) to disturb", fault.Skip+1, fault.Verb),
				Actual:   fmt.Sprint(fault.matched),
			})
		}
	}
	s.faults = nil
	return struck
}

func (s *stage) addFaultReactors(ctx, running context.Context, recorder *journal.Journal, end context.CancelCauseFunc) {
	if len(s.faults) == 0 {
		return
	}
	react := func(action clienttesting.Action) (effect error) {
		s.whileRunning(running, func() {
			if fault := s.faultFor(action); fault != nil {
				effect = s.strike(ctx, fault, action, end)
				if s.current.afterStrike != nil && (fault.Delay != 0 || fault.RetryAfter != 0 || len(fault.Before) > 0) {
					s.current.afterStrike(ctx)
				}
			}
		})
		return effect
	}
	recorder.AddReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		effect := react(action)
		return effect != nil, nil, effect
	})
	recorder.PrependWatchReactor("*", func(action clienttesting.Action) (bool, watch.Interface, error) {
		effect := react(action)
		return effect != nil, nil, effect
	})
}

// faultFor offers a request to the faults in order, until one takes it.
func (s *stage) faultFor(action clienttesting.Action) *armedFault {
	for _, fault := range s.faults {
		if fault.matched < fault.Skip+fault.Times && s.matches(fault.Fault, action) {
			if fault.matched++; fault.matched > fault.Skip {
				return fault
			}
		}
	}
	return nil
}

func (s *stage) matches(fault *scenario.Fault, action clienttesting.Action) bool {
	class := scenario.RequestVerb("read")
	if journal.IsWrite(action) {
		class = "write"
	}
	verbMatches := fault.Verb == "any" || fault.Verb == class ||
		string(fault.Verb) == action.GetVerb() || string(fault.Verb) == journal.Verb(action)
	if !verbMatches || journal.IsDryRun(action) && !fault.DryRuns {
		return false
	}
	return fault.Object == "" || s.world.concerns(action, s.world.identify(s.ref(fault.Object)))
}

func (s *stage) askedAbout(entries []journal.Entry, object id) bool {
	return slices.ContainsFunc(entries, func(entry journal.Entry) bool { return s.world.concerns(entry.Action, object) })
}

// concerns says whether a request is about an object, or about a collection that may hold it.
func (w *world) concerns(action clienttesting.Action, object id) bool {
	ref, named := w.subjectOf(journal.Entry{Action: action})
	if named {
		return w.identify(ref) == object
	}
	return ref.Group == object.Group && ref.Kind == object.Kind && action.GetVerb() != "create" &&
		(ref.Namespace == "" || ref.Namespace == object.Namespace)
}

func (s *stage) strike(ctx context.Context, fault *armedFault, action clienttesting.Action, end context.CancelCauseFunc) *journal.Fault {
	switch {
	case fault.LoseReply:
		return &journal.Fault{Name: "reply lost", LoseReply: true}
	case fault.DropWatch:
		return &journal.Fault{Name: "watch dropped", DropWatch: true}
	case fault.Kill:
		end(errKilled)
		return &journal.Fault{Name: "killed", Err: context.Canceled}
	case fault.Delay != 0:
		s.keep(s.timeline.advance(ctx, time.Duration(fault.Delay)))
		return &journal.Fault{Name: "delayed " + fault.Delay.String()}
	case len(fault.Before) > 0:
		for _, edit := range fault.Before {
			s.keep(s.editAside(ctx, edit, fault.step.Line()))
		}
		s.keep(s.timeline.advance(ctx, 0))
		return &journal.Fault{Name: "another manager wrote first"}
	}
	pause := time.Duration(fault.RetryAfter)
	s.keep(s.timeline.advance(ctx, pause))
	refusal := apierrors.NewGenericServerResponse(fault.Status, action.GetVerb(), action.GetResource().GroupResource(),
		journal.Name(action), "injected by the scenario", int((pause+time.Second-1)/time.Second), false)
	if fault.Status == http.StatusConflict {
		// Otherwise a create would be told AlreadyExists, of an object that does not.
		refusal = apierrors.NewConflict(action.GetResource().GroupResource(), journal.Name(action),
			errors.New("the object has been modified; injected by the scenario"))
	}
	return &journal.Fault{Name: fmt.Sprintf("answered %d", fault.Status), Err: refusal}
}
