package run

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// fault arms one for the subject's next call.
func (r *Runner) fault(_ context.Context, step scenario.Step) error {
	r.armed = append(r.armed, record.Fault{Fault: step.Fault, Line: step.Line()})
	return nil
}

func (r *Runner) addFaultReactors(ctx, running context.Context, recorder *journal.Journal, end context.CancelCauseFunc) {
	react := func(action clienttesting.Action) (effect error) {
		r.whileRunning(running, func() {
			if fault := r.faultFor(action); fault != nil {
				effect = r.inject(ctx, fault, action, end)
				if r.afterFault != nil && (fault.Delay != 0 || fault.RetryAfter != 0 || len(fault.Before) > 0) {
					r.afterFault(ctx)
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
func (r *Runner) faultFor(action clienttesting.Action) *record.Fault {
	for i := range r.step.Faults {
		fault := &r.step.Faults[i]
		if fault.Cache == "" && fault.Matched < fault.Skip+fault.Times && r.matches(fault.Fault, action) {
			if fault.Matched++; fault.Matched > fault.Skip {
				return fault
			}
		}
	}
	return nil
}

func (r *Runner) matches(fault *scenario.Fault, action clienttesting.Action) bool {
	class := scenario.RequestVerb("read")
	if journal.IsWrite(action) {
		class = "write"
	}
	verbMatches := fault.Verb == "any" || fault.Verb == class ||
		string(fault.Verb) == action.GetVerb() || string(fault.Verb) == journal.Verb(action)
	if !verbMatches || journal.IsDryRun(action) && !fault.DryRuns {
		return false
	}
	return fault.Object == "" || r.concerns(action, r.identify(r.ref(fault.Object)))
}

func (r *Runner) inject(ctx context.Context, fault *record.Fault, action clienttesting.Action, end context.CancelCauseFunc) *journal.Fault {
	switch {
	case fault.LoseReply:
		return &journal.Fault{Name: "reply lost", LoseReply: true}
	case fault.DropWatch:
		return &journal.Fault{Name: "watch dropped", DropWatch: true}
	case fault.Kill:
		end(errKilled)
		return &journal.Fault{Name: "killed", Err: context.Canceled}
	case fault.Delay != 0:
		r.fail(r.timeline.advance(ctx, time.Duration(fault.Delay)))
		return &journal.Fault{Name: "delayed " + fault.Delay.String()}
	case len(fault.Before) > 0:
		for _, edit := range fault.Before {
			r.fail(r.editOrPlan(ctx, record.RefusedEdit{Edit: edit, Arranged: true, Line: fault.Line}))
		}
		r.fail(r.timeline.advance(ctx, 0))
		return &journal.Fault{Name: "another manager wrote first"}
	}
	pause := time.Duration(fault.RetryAfter)
	r.fail(r.timeline.advance(ctx, pause))
	refusal := apierrors.NewGenericServerResponse(fault.Status, action.GetVerb(), action.GetResource().GroupResource(),
		journal.Name(action), "injected by the scenario", int((pause+time.Second-1)/time.Second), false)
	if fault.Status == http.StatusConflict {
		// Otherwise a create would be told AlreadyExists, of an object that does not.
		refusal = apierrors.NewConflict(action.GetResource().GroupResource(), journal.Name(action),
			errors.New("the object has been modified; injected by the scenario"))
	}
	return &journal.Fault{Name: fmt.Sprintf("answered %d", fault.Status), Err: refusal}
}
