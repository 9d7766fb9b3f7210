package upgrade

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade/internal/kinds"
)

// A transition is what one apply step made of one object.
type transition struct {
	*item
	// old is Old's manifest of the object, when the step applies New.
	old     *item
	outcome scenario.Outcome
	// before is in the API version that it was applied in, and after in the manifest's.
	before, after *unstructured.Unstructured
	// refusal is the engine's diagnosis, and cause the applier's error. Both are nil if it was applied.
	refusal *reports.Refusal
	cause   error
	shape   fieldmanager.Shape
	// client is for dry runs only.
	client dynamic.ResourceInterface
}

func outcomeOf(state replay.Inspected, cause error) scenario.Outcome {
	switch {
	case cause != nil:
		return scenario.Failed
	case state.Before == nil:
		return scenario.Created
	case reflect.DeepEqual(content.Of(state.Before), content.Of(state.After)):
		return scenario.Unchanged
	}
	return scenario.Configured
}

var dryRun = []string{metav1.DryRunAll}

// replaced is what the server would store if the object were replaced whole, or nil if it would refuse.
func (t transition) replaced(ctx context.Context, with map[string]any) *unstructured.Unstructured {
	whole := (&unstructured.Unstructured{Object: with}).DeepCopy()
	whole.SetResourceVersion(t.after.GetResourceVersion())
	stored, err := t.client.Update(ctx, whole, metav1.UpdateOptions{DryRun: dryRun})
	if err != nil {
		return nil
	}
	return stored
}

// transitions has one entry for each item that the step sent.
func (p *plan) transitions(ctx context.Context, step applied) (map[*item]transition, error) {
	client, err := dynamic.NewForConfig(step.Cluster)
	if err != nil {
		return nil, err
	}
	states := make(map[identity]replay.Inspected, len(step.Objects))
	for _, state := range step.Objects {
		states[identityOf(state.Ref)] = state
	}
	// The engine's names leave the group out, but its errors come in the order of the manifests.
	refusals := map[string][]reports.Refusal{}
	for _, refusal := range step.record().Errors {
		refusals[refusal.Object] = append(refusals[refusal.Object], refusal)
	}
	found := map[*item]transition{}
	for _, each := range p.itemsOf(step.record().Name) {
		ref, state := each.Ref(), states[each.identity()]
		t := transition{item: each, before: state.Before, after: state.After, cause: step.failures[ref], shape: p.shape(each.Object)}
		t.client = client.Resource(ref.GroupVersion().WithResource(each.plural)).Namespace(ref.Namespace)
		if t.outcome = outcomeOf(state, t.cause); t.before != nil && t.before.GetAPIVersion() != each.Object.GetAPIVersion() {
			if t.after, err = t.client.Get(ctx, ref.Name, metav1.GetOptions{}); err != nil && !apierrors.IsNotFound(err) {
				return nil, err
			}
		}
		if step.record().Name == stepNew {
			t.old = p.oldOf[each.identity()]
		}
		if t.cause != nil {
			t.refusal = &reports.Refusal{Class: string(scenario.ClassOther), Message: t.cause.Error()}
			if queue := refusals[ref.String()]; len(queue) > 0 {
				t.refusal, refusals[ref.String()] = &queue[0], queue[1:]
			}
		}
		found[each] = t
	}
	return found, nil
}

// explain adds to the report what an apply step shows, while its cluster can still be asked.
func (r *Result) explain(ctx context.Context, step applied) error {
	p, report, name := r.plan, &r.Report, step.record().Name
	for _, mismatch := range step.record().Mismatches {
		if mismatch.Check == "subject" {
			return fmt.Errorf("cannot check the upgrade: %s: expected %s, got %s", mismatch.Object, mismatch.Expected, mismatch.Actual)
		}
	}
	transitions, err := p.transitions(ctx, step)
	if err != nil {
		return err
	}
	for _, t := range transitions {
		r.outcomes[name] = append(r.outcomes[name], outcome{t.Ref(), t.outcome, t.refusal})
	}
	switch name {
	case stepGiven:
		for _, given := range p.given {
			if t := transitions[given]; t.refusal != nil {
				return &scenario.Error{File: given.File, Line: given.Line, Cause: given.name() + " is refused: " + p.failure(ctx, t).Message}
			}
		}
	case stepOld:
		for _, old := range p.old {
			if t := transitions[old]; !old.named() {
				report.NotInstalled = append(report.NotInstalled, unnamed(old))
			} else if t.refusal != nil {
				report.NotInstalled = append(report.NotInstalled, p.failure(ctx, t))
			}
		}
	case stepNew:
		p.explainNew(ctx, step, transitions, report)
	}
	return nil
}

func (p *plan) explainNew(ctx context.Context, step applied, transitions map[*item]transition, report *reports.Upgrade) {
	report.Unchecked = slices.Clone(p.unchecked)
	said, scalers := serverWarnings(step.Entries), p.autoscalers()
	// The same object may come back in the group that succeeded "extensions".
	moved := map[string]bool{}
	for _, each := range p.new {
		moved[each.name()] = moved[each.name()] || isBuiltin(each.Ref().Group)
		switch t := transitions[each]; {
		case !each.named():
			report.Changes = append(report.Changes, unnamed(each))
		case t.refusal != nil:
			change := p.failure(ctx, t)
			if report.Changes = append(report.Changes, change); change.Unchecked {
				report.Unchecked = append(report.Unchecked, each.note(reports.NoteNoDefinition, "%s; %s", change.Message, change.Remedy))
			}
		default:
			report.Changes = append(report.Changes, each.change(t.outcome))
			report.Warnings = append(report.Warnings, p.warnings(ctx, t, said, scalers[each.identity()])...)
		}
	}
	for _, old := range p.old {
		if p.newOf[old.identity()] != nil || old.Ref().Group == "extensions" && moved[old.name()] {
			continue
		}
		report.Changes = append(report.Changes, old.change(scenario.Removed))
		if loss := lostWith[kinds.Of(old.Object)]; loss != "" {
			report.Warnings = append(report.Warnings, old.note(reports.NoteDataLoss, "NEW drops it; a tool that prunes deletes it, and with it %s", loss))
		}
	}
}

var lostWith = map[schema.GroupKind]string{
	{Kind: "PersistentVolumeClaim"}: "the data on its volume",
	{Kind: "PersistentVolume"}:      "the way to its data",
	kinds.Namespace:                 "every object in the namespace",
	kinds.Definition:                "every object of its kind",
}

func sameValue(a, b any) bool { return content.Render(a) == content.Render(b) }
