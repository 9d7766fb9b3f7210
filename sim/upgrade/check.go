package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/judge"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/internal/run"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/upgrade/internal/plain"
)

// A check is a plan on its way through a cluster. It is also the subject of that run.
type check struct {
	*plan
	result   *Result
	scenario *scenario.Scenario
	runner   *run.Runner
	// live leads to the cluster past the journal, for what is not the deploy's own doing.
	live *object.Mapper
	// step is the name of the one under way, and failures what it could not apply.
	step     string
	failures plain.Failures
	// pruned says that Helm got to its end, and has deleted what left the release.
	pruned bool
}

// An applied is one apply step, and what the judge made of it.
type applied struct {
	*record.Step
	verdict judge.Verdict
}

const (
	stepMoment  = "a moment passes"
	stepRollout = "rollouts end"
)

// play asks the judge only for outcomes. What "applysim run" would fail a tool for is a note here.
func (p *plan) play(ctx context.Context) (result *Result, err error) {
	c := &check{plan: p, result: &Result{plan: p, outcomes: map[string][]outcome{}, Report: p.emptyReport()}}
	// It is not loaded, which would refuse an apply with no objects.
	c.scenario = &scenario.Scenario{
		Version: scenario.Version, Name: "upgrade", Strategies: []scenario.Strategy{p.Strategy},
		Steps: append(p.applySteps(),
			scenario.Step{Name: stepMoment, Advance: new(scenario.Duration(time.Second))}, scenario.Step{Name: stepRollout, Advance: new(scenario.Duration(time.Hour))}),
	}
	who := Plain(p.FieldManager)
	// It counts as keeping the run's clock, so that no time passes while Helm watches a hook.
	who.Applier, who.Features = subject.ApplierFunc(c.apply), append(who.Features, scenario.FeatureElapsed)
	// Helm has a timeout of its own, and the plain applier does not hang, but a bundle may be huge.
	c.runner = run.New(c.scenario, run.Options{Subject: who, Strategy: p.Strategy, Backend: p.on, Cluster: p.cluster(), Tier: judge.Outcomes, StepTimeout: 24 * time.Hour})
	defer func() { err = cmp.Or(ctx.Err(), err, c.runner.Close()) }()
	if err = c.installOld(ctx); err == nil {
		err = c.deployNew(ctx)
	}
	if refused, isInput := errors.AsType[*scenario.Error](err); isInput {
		return nil, refused
	} else if err != nil {
		return nil, fmt.Errorf("cannot check the upgrade: %s", p.secrets.Replace(err.Error()))
	}
	c.result.Report.Kubernetes = c.runner.Version
	return c.result, nil
}

func (p *plan) emptyReport() reports.Upgrade {
	return reports.Upgrade{
		Version: reports.Version, Backend: p.on.Name(),
		Strategy: string(p.Strategy), FromStrategy: string(p.FromStrategy), FieldManager: p.FieldManager,
		OldChart: p.OldChart.title(), NewChart: p.NewChart.title(), Helm: p.program.Version,
	}
}

func (c *check) playStep(ctx context.Context, name string) (step applied, err error) {
	c.step, c.failures = name, plain.Failures{}
	step.Step, step.verdict, err = c.runner.Play(ctx, slices.IndexFunc(c.scenario.Steps, func(each scenario.Step) bool { return each.Name == name }))
	if wrong := step.verdict.Mismatches; err == nil && len(wrong) > 0 {
		err = fmt.Errorf("%s: expected %s, got %s", wrong[0].Object, wrong[0].Expected, wrong[0].Actual)
	}
	if c.live != nil {
		c.live.Forget()
	}
	return step, err
}

func (c *check) installOld(ctx context.Context) error {
	for _, name := range []string{stepGiven, stepOld} {
		step, err := c.playStep(ctx, name)
		if err == nil {
			err = c.explainSetUp(ctx, step)
		}
		if err != nil {
			return err
		}
	}
	// No more time passes than the pods need, so that a Job with a time to live is still there: the worse case.
	pause := stepMoment
	if slices.ContainsFunc(c.old, func(each *item) bool {
		seconds, _, _ := unstructured.NestedInt64(each.Object.Object, "spec", "minReadySeconds")
		return seconds > 0
	}) {
		pause = stepRollout
	}
	if _, err := c.playStep(ctx, pause); err != nil {
		return err
	}
	return c.withdrawStandIns(ctx)
}

func (c *check) deployNew(ctx context.Context) error {
	report := &c.result.Report
	held, err := c.holdings(ctx)
	if err != nil {
		return err
	}
	step, err := c.playStep(ctx, stepNew)
	if err != nil {
		return err
	}
	transitions := c.transitions(step)
	reached := c.explainNew(ctx, step, transitions)
	var batch, others []transition
	for _, each := range c.new {
		switch t := transitions[each]; {
		case t.after == nil || t.refusal != nil || each.hook && c.NewChart != nil || podTemplateOf(t.after) == nil || each.is("", "Pod"):
		case each.is("batch", "Job"):
			batch = append(batch, t)
		default:
			others = append(others, t)
		}
	}
	// A Job comes first, since its deadline would hide why it has no pod.
	if err := c.checkPods(ctx, batch, reached, report); err != nil {
		return err
	}
	if _, err := c.playStep(ctx, stepRollout); err != nil {
		return err
	}
	if err := c.checkPods(ctx, others, reached, report); err != nil {
		return err
	}
	c.noteMissing(report)
	report.Unchecked = append(report.Unchecked, c.webhookNotes(reached)...)
	return c.checkData(ctx, held, transitions)
}

func (c *check) checkData(ctx context.Context, held holdings, transitions map[*item]transition) error {
	report := &c.result.Report
	lost, err := c.losses(ctx, held, "the upgrade deletes")
	report.Warnings = slices.Concat(report.Warnings, lost, c.abandonedClaims(transitions))
	if err != nil || c.pruned || !slices.ContainsFunc(c.old, c.drops) {
		return err
	}
	if err = c.prune(ctx); err == nil {
		_, err = c.playStep(ctx, stepRollout)
	}
	if err == nil {
		lost, err = c.losses(ctx, held, "pruning what NEW drops deletes")
		report.Warnings = append(report.Warnings, lost...)
	}
	return err
}

// apply does the step under way. It returns an error whenever the deploy would, so that the judge looks for the cause.
func (c *check) apply(ctx context.Context, request subject.ApplyRequest) (_ []subject.Claim, err error) {
	if c.live == nil {
		if c.live, err = object.NewMapper(c.runner.Controllers().Observe(c.runner.Config())); err != nil {
			return nil, &subject.HarnessError{Err: err}
		}
	}
	switch {
	case c.step == stepOld && c.OldChart != nil:
		err = c.installChart(ctx, request)
	case c.step == stepNew && c.NewChart != nil:
		err = c.upgradeChart(ctx, request)
	default:
		err = c.applyManifests(ctx, request)
	}
	if err != nil {
		return nil, &subject.HarnessError{Err: err}
	} else if len(c.failures) > 0 {
		return nil, c.failures
	}
	return nil, nil
}

func (c *check) applyManifests(ctx context.Context, request subject.ApplyRequest) error {
	items := c.itemsOf(c.step)
	if err := c.begin(ctx, items); err != nil {
		return err
	}
	if err := c.send(ctx, request, items); err != nil {
		return err
	}
	// A namespace that the side declares was not there at first.
	if err := c.assumeNeeds(ctx, items); err != nil || c.step != stepOld || c.NewChart == nil || len(c.old) == 0 {
		return err
	}
	if slices.ContainsFunc(c.old, func(old *item) bool { return c.release.IsRecordedIn(old.Object) }) {
		return nil
	}
	return c.recordRelease(ctx)
}

// begin has the cluster and the judge ready for what a step will send, hooks included.
func (c *check) begin(ctx context.Context, sent []*item) error {
	var manifests []scenario.Manifest
	for _, each := range c.itemsOf(c.step) {
		manifests = append(manifests, each.Manifest)
		if _, expires := timeToLive(each); expires && c.step == stepOld {
			// Whether it is gone by the time of the upgrade is luck, so the check takes the worse case.
			c.runner.Controllers().SetPods(controllers.Ref(each.id()), controllers.PodBehaviour{RunFor: 24 * time.Hour})
		}
	}
	if err := c.assumeGround(ctx, sent); err != nil {
		return err
	}
	if err := c.assumeNeeds(ctx, sent); err != nil {
		return err
	}
	return c.runner.Declare(ctx, manifests)
}

// send has the plain applier apply the items, and notes those that fail.
func (c *check) send(ctx context.Context, request subject.ApplyRequest, items []*item) error {
	request.Objects = copiesOf(items)
	_, err := plain.Apply(ctx, request)
	if failures, some := errors.AsType[plain.Failures](err); some {
		maps.Copy(c.failures, failures)
		return nil
	}
	return err
}
