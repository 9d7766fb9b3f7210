package upgrade

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/judge"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

// A transition is what one apply step made of one object.
type transition struct {
	*item
	// old is Old's manifest of the object, when the step applies New.
	old     *item
	outcome scenario.Outcome
	// before and after are in the manifest's API version.
	before, after *unstructured.Unstructured
	// refusal is the judge's diagnosis, and cause the applier's error. Both are nil if it was applied.
	refusal *reports.Refusal
	cause   error
	shape   fieldmanager.Shape
	// client is for dry runs only.
	client dynamic.ResourceInterface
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
func (p *plan) transitions(step applied) map[*item]transition {
	judged := make(map[object.ID]*judge.Object, len(step.verdict.Objects))
	for _, each := range step.verdict.Objects {
		if each.Manifest != nil {
			judged[object.IDOf(each.Manifest)] = each
		}
	}
	found := map[*item]transition{}
	for _, each := range p.itemsOf(step.Name) {
		of := judged[each.id()]
		t := transition{item: each, outcome: of.Change, before: of.Found(), after: of.After, cause: step.failures[each.Ref()], shape: of.Schema.Root()}
		t.client = step.cluster.Client(object.Resource{GroupVersionResource: each.Ref().GroupVersion().WithResource(each.plural)}, each.Ref().Namespace)
		if step.Name == stepNew {
			t.old = p.oldOf[each.id()]
		}
		if t.cause != nil {
			t.outcome, t.refusal = scenario.Failed, &reports.Refusal{Class: string(scenario.ClassOther), Message: t.cause.Error()}
			if of.Obstacle != nil && of.Obstacle.Met && of.Obstacle.Class != "" {
				t.refusal = &of.Obstacle.Refusal
			}
		}
		found[each] = t
	}
	return found
}

// explain adds to the report what an apply step shows, while its cluster can still be asked.
func (r *Result) explain(ctx context.Context, step applied) error {
	p, report, name := r.plan, &r.Report, step.Name
	if wrong := step.verdict.Mismatches; len(wrong) > 0 {
		return fmt.Errorf("cannot check the upgrade: %s: expected %s, got %s", wrong[0].Object, wrong[0].Expected, p.secrets.Replace(wrong[0].Actual))
	}
	transitions := p.transitions(step)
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
	said, scalers := serverWarnings(step.Call.Requests), p.autoscalers()
	// The same object may come back in the group that succeeded "extensions".
	moved := map[string]bool{}
	for _, each := range p.new {
		moved[each.name()] = moved[each.name()] || object.IsBuiltin(each.Ref().Group)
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
			report.Warnings = append(report.Warnings, p.warnings(ctx, t, said, scalers[each.id()])...)
		}
	}
	for _, old := range p.old {
		if p.newOf[old.id()] != nil || old.Ref().Group == "extensions" && moved[old.name()] {
			continue
		}
		report.Changes = append(report.Changes, old.change(scenario.Removed))
		if loss := object.DataIn(object.KindOf(old.Object)); loss != "" {
			report.Warnings = append(report.Warnings, old.note(reports.NoteDataLoss, "NEW drops it; a tool that prunes deletes it, and with it %s", loss))
		}
	}
}
