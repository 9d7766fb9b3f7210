// Package upgrade answers "will this upgrade apply?" without a cluster. It deploys
// one release over another on a simulated one, with Helm itself or as kubectl would,
// and explains what became of each object. docs/upgrade.md describes it for users.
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
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/upgrade/internal/plain"
)

// Read returns the manifests of a file, a folder or a kustomization, or of stdin
// if the path is "-". It fetches nothing and runs no plugin.
func Read(path string, stdin io.Reader) ([]scenario.Manifest, error) { return input.Read(path, stdin) }

// ErrEmpty matches the error of Read for a path that holds no object.
var ErrEmpty = input.ErrEmpty

// Options describe an upgrade. Check changes none of the manifests.
type Options struct {
	// Old is installed first. It may be an export with managedFields, whose owners are kept.
	Old, New []scenario.Manifest
	// OldChart and NewChart each stand in for the manifests of their side. Helm itself deploys them.
	OldChart, NewChart *Chart
	// Release names the charts' release. Default: the one that Old belongs to, or else the chart's name.
	Release string
	// Helm is the program to run. Default: the helm in PATH.
	Helm string
	// Definitions are what the cluster has already. Only their CRDs and StorageClasses are used.
	Definitions []scenario.Manifest
	// Cluster is the rest of what it has: service ranges, policies, quotas, classes.
	Cluster clusterfile.Cluster
	// Namespace is for the objects that name none. Default: "default".
	Namespace string
	// Strategy applies New, and is client-side or server-side. Default: that of an export, or Helm's own, or else
	// server-side. FromStrategy installs Old. Default: that of an export, or else Strategy.
	Strategy, FromStrategy scenario.Strategy
	// FieldManager applies both. Default: that of an export, or else kubectl's own.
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

// Check installs the old release on a fresh cluster, lets it settle, and deploys
// the new one. An upgrade that fails is a Result; an error is bad input or a fault of the harness.
func Check(ctx context.Context, options Options) (result *Result, err error) {
	began := time.Now()
	if _, err := backend.Ask(options.Cluster.Settings.Kubernetes); err != nil {
		return nil, err
	}
	builtin := memory.New()
	defer func() { err = errors.Join(err, builtin.Close()) }()
	backends := options.Backends
	if len(backends) == 0 {
		backends = []backend.Backend{builtin}
	}
	for _, on := range slices.Backward(backends) {
		p, err := newPlan(ctx, options, builtin, on)
		if err != nil {
			return nil, err
		}
		switch found, err := p.play(ctx); {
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
// that is empty, or Helm's under "helm". It repairs nothing, and restores a manifest that is an export.
func Plain(fieldManager string) subject.Subject {
	return subject.Subject{
		Name: PlainSubject, FieldManager: cmp.Or(fieldManager, plain.Manager), Applier: subject.ApplierFunc(plain.Apply),
		Features: []scenario.Feature{
			scenario.Feature(scenario.ClientSide), scenario.Feature(scenario.ServerSide), scenario.FeatureForce,
			scenario.FeatureOrdering, scenario.FeatureAdopt, scenario.FeatureCustomResources,
		},
	}
}

// disagreements lists the objects for which another backend's outcome is not the authority's.
func disagreements(authority, other reports.Upgrade) []reports.Note {
	describe := func(change reports.UpgradeChange) string {
		if change.Class == "" {
			return change.Outcome
		}
		return fmt.Sprintf("%s (%s %v)", change.Outcome, change.Class, change.Fields)
	}
	// A chart may name an object at random, or render other objects.
	others := map[string]string{}
	for _, change := range other.Changes {
		others[change.APIVersion+change.Object] = describe(change)
	}
	var notes []reports.Note
	for _, change := range authority.Changes {
		if theirs := cmp.Or(others[change.APIVersion+change.Object], "not rendered"); theirs != describe(change) {
			notes = append(notes, reports.Note{
				Kind: reports.NoteSimulator, Object: change.Object,
				Message: fmt.Sprintf("%s on %s, but %s on %s", describe(change), authority.Backend, theirs, other.Backend),
			})
		}
	}
	return notes
}
