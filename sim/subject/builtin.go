package subject

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/deploy/applier"
	"github.com/applysim/applysim/deploy/merge"
	"github.com/applysim/applysim/deploy/waiter"
	"github.com/applysim/applysim/sim/scenario"
)

// Builtin is this project's own applier, merge and waiter. It claims every feature, but waits in an apply and rolls back only on request.
func Builtin() Subject {
	builtin := Subject{
		Name: "builtin", Version: ownVersion(), FieldManager: "applysim",
		Applier: ApplierFunc(builtinApply), Merger: MergerFunc(builtinMerge), Waiter: WaiterFunc(builtinWait),
		Bookkeeping: matching("ConfigMap/" + Inventory),
		OnRequest:   []scenario.Feature{scenario.FeatureApplyWaits, scenario.FeatureRollsBack},
	}
	for _, feature := range scenario.Feature("").Choices() {
		if !slices.Contains(builtin.OnRequest, scenario.Feature(feature)) {
			builtin.Features = append(builtin.Features, scenario.Feature(feature))
		}
	}
	return builtin
}

// ownVersion is this module's, whether it is the program or a dependency of it.
func ownVersion() string {
	const module = "github.com/applysim/applysim"
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, each := range append(build.Deps, &build.Main) {
			if each.Path == module && each.Replace == nil && strings.HasPrefix(each.Version, "v") {
				return each.Version
			}
		}
	}
	return "development"
}

func builtinApply(ctx context.Context, request ApplyRequest) ([]Claim, error) {
	tool, err := applier.NewForConfig(request.Config, applier.Config{FieldManager: request.FieldManager, Clock: request.Clock})
	if err != nil {
		return nil, &HarnessError{err}
	}
	options := applier.Options{
		Namespace: request.Namespace, CreateNamespace: request.CreateNamespace,
		Force: request.Force, RecreateImmutable: request.Recreate, AllowDataLoss: request.AllowDataLoss,
		Prune: request.Prune, DryRun: request.DryRun, Inventory: applier.Inventory{Name: request.Inventory},
	}
	var results applier.Results
	if request.Strategy == scenario.Reconcile {
		results, err = tool.Reconcile(ctx, request.Owner, applier.Objects(request.Objects), applier.ReconcileOptions{Options: options})
	} else {
		options.Strategy = applier.Strategy(request.Strategy)
		results, err = tool.Apply(ctx, applier.Objects(request.Objects), options)
	}
	if request.Wait && !request.DryRun && err == nil {
		err = builtinAwait(ctx, request.Cluster, results)
	}
	if (request.Wait || request.RollBack) && !request.DryRun && err != nil {
		// The results speak neither of the wait nor of the rollback.
		return nil, errors.Join(err, builtinRollBack(ctx, request, tool, options))
	}
	claims := make([]Claim, len(results))
	for i, result := range results {
		claims[i] = Claim{scenario.Ref(result.Ref), scenario.Outcome(result.Outcome)}
	}
	return claims, err
}

func builtinMerge(request MergeRequest) (scenario.Content, error) {
	kind := (&unstructured.Unstructured{Object: request.Desired}).GroupVersionKind()
	rules, _ := merge.BuiltinSchema(kind)
	if request.CRD != nil {
		var err error
		if rules, err = merge.CRDSchema(request.CRD.Object, kind.Version); err != nil {
			return nil, err
		}
	}
	merged, err := merge.ThreeWay(rules, request.Recorded, request.Desired, request.Live, merge.Options{DetectConflicts: request.DetectConflicts})
	if found, ok := errors.AsType[*merge.ConflictError](err); ok {
		conflicts := &MergeConflictError{}
		for _, conflict := range found.Conflicts {
			conflicts.Fields = append(conflicts.Fields, conflict.Path)
		}
		return nil, conflicts
	}
	return merged, err
}

func builtinWait(ctx context.Context, request WaitRequest) error {
	options := waiter.Options{Clock: request.Clock, Rules: map[schema.GroupKind]waiter.Rule{}}
	for kind, rule := range request.Rules {
		options.Rules[kind] = waiter.Rule(rule)
	}
	tool, err := waiter.New(request.Config, options)
	if err != nil {
		return &HarnessError{err}
	}
	objects := make([]waiter.Ref, len(request.Objects))
	for i, target := range request.Objects {
		objects[i] = waiter.Ref{Group: target.Group, Kind: target.Kind, Namespace: target.Namespace, Name: target.Name, UID: target.UID}
	}
	wait := tool.Wait
	if request.Deleted {
		wait = tool.WaitForDeletion
	}
	result, err := wait(ctx, objects, request.Timeout)
	if result.Verdict == waiter.VerdictTimeout {
		return timeoutError{err}
	}
	return err
}

// timeoutError is ErrTimeout in a waiter's own words.
type timeoutError struct{ error }

func (timeoutError) Is(target error) bool { return target == ErrTimeout }
