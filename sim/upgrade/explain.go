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
func (c *check) transitions(step applied) map[*item]transition {
	judged := make(map[object.ID]*judge.Object, len(step.verdict.Objects))
	for _, each := range step.verdict.Objects {
		if each.Manifest != nil {
			judged[object.IDOf(each.Manifest)] = each
		}
	}
	found := map[*item]transition{}
	for _, each := range c.itemsOf(step.Name) {
		of := judged[each.id()]
		t := transition{item: each, outcome: of.Change, before: of.Found(), after: of.After, cause: c.failures[each.Ref()], shape: of.Schema.Root()}
		t.client = c.live.Client(object.Resource{GroupVersionResource: each.Ref().GroupVersion().WithResource(each.plural)}, each.Ref().Namespace)
		if step.Name == stepNew {
			t.old = c.oldOf[each.id()]
		}
		if each.hook && (t.outcome == scenario.Removed || t.outcome == scenario.Recreated) {
			t.outcome = scenario.Created // Helm may delete a hook before it runs, and after.
		}
		if t.cause != nil {
			t.outcome, t.refusal = scenario.Failed, &reports.Refusal{Class: string(scenario.ClassOther), Message: t.cause.Error()}
			if of.Obstacle != nil && of.Obstacle.Met && of.Obstacle.Class != "" {
				t.refusal = &of.Obstacle.Refusal
			}
		}
		found[each] = t
		c.result.outcomes[step.Name] = append(c.result.outcomes[step.Name], outcome{t.Ref(), t.outcome, t.refusal})
	}
	return found
}

// explainSetUp says what the server refused of what comes before New.
func (c *check) explainSetUp(ctx context.Context, step applied) error {
	report, transitions := &c.result.Report, c.transitions(step)
	if step.Name == stepGiven {
		for _, given := range c.given {
			if t := transitions[given]; t.refusal != nil {
				return &scenario.Error{File: given.File, Line: given.Line, Cause: given.name() + " is refused: " + c.failure(ctx, t).Message}
			}
		}
		return nil
	}
	for _, old := range c.old {
		switch t := transitions[old]; {
		case old.foreign:
		case !old.named() && c.OldChart == nil:
			report.NotInstalled = append(report.NotInstalled, unnamed(old))
		case t.refusal != nil:
			report.NotInstalled = append(report.NotInstalled, c.failure(ctx, t))
		}
	}
	return nil
}

// explainNew adds to the report what became of each object, while the cluster can still be asked. It gives the webhooks that were passed over.
func (c *check) explainNew(ctx context.Context, step applied, transitions map[*item]transition) reach {
	report := &c.result.Report
	report.Failures, report.Warnings, report.Unchecked = c.failed, c.warned, c.unchecked
	said, scalers, sameConfig, reached := serverWarnings(step.Call.Requests), c.autoscalers(), onlyRelabelsConfig(transitions), reach{}
	// The same object may come back in the group that succeeded "extensions".
	moved, undefined := map[string]bool{}, map[string]bool{}
	for _, each := range c.new {
		moved[each.name()] = moved[each.name()] || object.IsBuiltin(each.Ref().Group)
		reached.add(said[each.address()], each.name())
		t, judged := transitions[each]
		if !judged {
			t = c.unjudged(each)
		}
		change := each.change(t.outcome)
		switch {
		case !each.named() && c.NewChart == nil:
			change = unnamed(each)
		case t.refusal != nil:
			if change = c.failure(ctx, t); change.Unchecked {
				undefined[change.Object] = true
				report.Unchecked = append(report.Unchecked, each.note(reports.NoteNoCRD, "%s; %s", change.Message, change.Remedy))
			}
		default:
			change.Diff = c.diffOf(t)
			report.Warnings = append(report.Warnings, c.warnings(ctx, t, said, scalers[each.id()], sameConfig)...)
		}
		report.Changes, report.Unchecked = append(report.Changes, change), append(report.Unchecked, c.unseen(t)...)
	}
	report.NotInstalled = slices.DeleteFunc(report.NotInstalled, func(old reports.UpgradeChange) bool { return old.Unchecked && undefined[old.Object] })
	for _, old := range c.old {
		if c.newOf[old.id()] == nil && c.drops(old) && (old.Ref().Group != "extensions" || !moved[old.name()]) {
			report.Changes = append(report.Changes, old.change(scenario.Removed))
			reached.add(said[old.address()], old.name())
		}
	}
	report.Warnings = append(report.Warnings, c.stillNamed()...)
	return reached
}

// unjudged is for an object of a chart that the judge cannot follow: it has no name yet, or only a stand-in for its CRD.
func (c *check) unjudged(each *item) transition {
	t := transition{item: each, outcome: scenario.Created, cause: c.failures[each.key()]}
	if each.undefined() {
		t.cause = fmt.Errorf("nothing defines the kind %s in %s", each.Object.GetKind(), each.Object.GetAPIVersion())
	}
	if t.cause != nil {
		t.outcome, t.refusal = scenario.Failed, &reports.Refusal{Class: string(scenario.ClassOther), Message: t.cause.Error()}
	}
	return t
}
