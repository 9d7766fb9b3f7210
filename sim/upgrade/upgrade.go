// Package upgrade answers "will this upgrade apply?" without a cluster. It makes
// a scenario of two sets of manifests, has a plain applier replay it as kubectl
// would, and explains each object's outcome. docs/upgrade.md describes it for users.
package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/clusterfile"
	"github.com/applysim/applysim/sim/internal/input"
	"github.com/applysim/applysim/sim/internal/judge"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/internal/run"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/upgrade/internal/plain"
)

// Read returns the manifests of a file, a folder or a kustomization, or of stdin
// if the path is "-". It fetches nothing and runs no plugin.
func Read(path string, stdin io.Reader) ([]scenario.Manifest, error) { return input.Read(path, stdin) }

// Options describe an upgrade. Check changes none of the manifests.
type Options struct {
	// Old is installed first. It may be an export with managedFields, whose owners are kept.
	Old, New []scenario.Manifest
	// Definitions are what the cluster has already. Only their CRDs and StorageClasses are used.
	Definitions []scenario.Manifest
	// Cluster is the rest of what it has: service ranges, policies, quotas, classes.
	Cluster clusterfile.Cluster
	// Namespace is for the objects that name none. Default: "default".
	Namespace string
	// Strategy applies New, and is client-side or, by default, server-side. FromStrategy installs Old. Default: Strategy.
	Strategy, FromStrategy scenario.Strategy
	// FieldManager applies both. Default: kubectl's own.
	FieldManager string
	// ForceConflicts takes fields from their managers, as the flag of kubectl does.
	ForceConflicts bool
	// HelmHooks has Helm's hooks created afresh, as Helm does, where kubectl would update them.
	HelmHooks bool
	// Backends each run the check. The last gives the report, which notes where another differs. Default: memory.
	Backends []backend.Backend
}

// A Result is a finished check.
type Result struct {
	Report reports.Upgrade

	plan *plan
	// outcomes are those of each apply step, by its name.
	outcomes map[string][]outcome
}

type outcome struct {
	ref     scenario.Ref
	outcome scenario.Outcome
	refusal *reports.Refusal
}

// Check installs the old manifests on a fresh cluster, lets it settle, and applies
// the new ones. An upgrade that fails is a Result; an error is bad input or a fault of the harness.
func Check(ctx context.Context, options Options) (result *Result, err error) {
	began := time.Now()
	builtin := memory.New()
	defer func() { err = errors.Join(err, builtin.Close()) }()
	p, err := newPlan(ctx, options, builtin)
	if err != nil {
		return nil, err
	}
	story, err := scenario.New(p.draft())
	if err != nil {
		return nil, err
	}
	backends := options.Backends
	if len(backends) == 0 {
		backends = []backend.Backend{builtin}
	}
	for _, on := range slices.Backward(backends) {
		found, err := p.replay(ctx, story, on)
		switch {
		case err != nil:
			return nil, err
		case result == nil:
			result = found
		default:
			result.Report.Unchecked = append(result.Report.Unchecked, disagreements(result.Report, found.Report)...)
		}
	}
	result.Report.WallSeconds = time.Since(began).Seconds()
	return result, nil
}

// PlainSubject is the name of the subject that Plain returns.
const PlainSubject = "plain"

// Plain is the applier that checks an upgrade, and that replays a saved one. It
// makes kubectl's requests under the given field manager, or under kubectl's if
// that is empty, and repairs nothing. A manifest with a UID is an export, which it restores.
func Plain(fieldManager string) subject.Subject {
	return subject.Subject{
		Name: PlainSubject, FieldManager: cmp.Or(fieldManager, plain.Manager), Applier: subject.ApplierFunc(plain.Apply),
		Features: []scenario.Feature{
			scenario.Feature(scenario.ClientSide), scenario.Feature(scenario.ServerSide), scenario.FeatureForce,
			scenario.FeatureOrdering, scenario.FeatureAdopt, scenario.FeatureCustomResources,
		},
	}
}

// An applied is one apply step: what the judge made of it, and the applier's own errors.
type applied struct {
	*record.Step
	verdict  judge.Verdict
	failures plain.Failures
	// cluster is for dry runs only.
	cluster *object.Mapper
}

// replay asks the judge only for outcomes. What "applysim run" would fail a tool for is a warning here.
func (p *plan) replay(ctx context.Context, story *scenario.Scenario, on backend.Backend) (result *Result, err error) {
	result = &Result{plan: p, outcomes: map[string][]outcome{}, Report: reports.Upgrade{
		Version: reports.Version, Kubernetes: backend.KubernetesVersion, Backend: on.Name(),
		Strategy: string(p.Strategy), FromStrategy: string(p.FromStrategy),
	}}
	// The applier is ours and does not hang, but a bundle may be huge.
	runner := run.New(story, run.Options{
		Subject: Plain(p.FieldManager), Strategy: p.Strategy, Backend: on, Cluster: p.cluster(), Tier: judge.Outcomes, StepTimeout: 24 * time.Hour,
	})
	defer func() { err = cmp.Or(ctx.Err(), err, runner.Close()) }()
	for i := range story.Steps {
		var step applied
		if step.Step, step.verdict, err = runner.Play(ctx, i); err == nil {
			step.cluster, err = object.NewMapper(runner.Config())
		}
		if refused, isInput := errors.AsType[*scenario.Error](err); isInput {
			return nil, refused
		}
		if err != nil {
			return nil, fmt.Errorf("cannot check the upgrade: %s", p.secrets.Replace(err.Error()))
		}
		if step.Apply != nil {
			step.failures, _ = errors.AsType[plain.Failures](step.Call.Err)
			if err := result.explain(ctx, step); err != nil {
				return nil, err
			}
		}
	}
	return result, nil
}

// disagreements lists the objects for which another backend's outcome is not the authority's.
func disagreements(authority, other reports.Upgrade) []reports.Note {
	describe := func(change reports.UpgradeChange) string {
		if change.Class == "" {
			return change.Outcome
		}
		return fmt.Sprintf("%s (%s %v)", change.Outcome, change.Class, change.Fields)
	}
	var notes []reports.Note
	for i, change := range authority.Changes {
		if theirs := describe(other.Changes[i]); theirs != describe(change) {
			notes = append(notes, reports.Note{
				Kind: reports.NoteSimulator, Object: change.Object,
				Message: fmt.Sprintf("%s on %s, but %s on %s", describe(change), authority.Backend, theirs, other.Backend),
			})
		}
	}
	return notes
}
