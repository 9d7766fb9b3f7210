package peers

import (
	"context"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/cli-utils/pkg/object"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

const (
	fluxName = "flux-ssa"
	// setName goes into the labels by which Flux knows its own objects.
	setName = "applysim"
	// neverTimeOut leaves it to the harness to say when time is up.
	neverTimeOut = time.Hour
)

// Flux is the library with which Flux's controllers apply, prune and wait.
// It always takes conflicting fields, so it does not claim scenario.FeatureConflicts.
func Flux() subject.Subject {
	return subject.Subject{
		Name: fluxName, Version: versionOf("github.com/fluxcd/pkg/ssa"),
		Features: []scenario.Feature{
			scenario.Feature(scenario.ServerSide), scenario.FeatureForce, scenario.FeatureRecreate, scenario.FeaturePrune,
			scenario.FeatureDryRun, scenario.FeatureOrdering, scenario.FeatureAdopt, scenario.FeatureCustomResources,
			scenario.FeatureReason, scenario.FeatureWaitDeleted, scenario.FeatureWaitAnyKind, scenario.FeaturePruneAcrossNamespaces,
		},
		Applier: subject.ApplierFunc(fluxApply), Waiter: subject.WaiterFunc(fluxWait),
	}
}

func fluxManager(cluster subject.Cluster) (*ssa.ResourceManager, error) {
	connected, err := connect(cluster)
	if err != nil {
		return nil, err
	}
	poller := polling.NewStatusPoller(connected, connected.RESTMapper(), polling.Options{})
	return ssa.NewResourceManager(connected, poller, ssa.Owner{Field: fluxName, Group: "applysim.example"}), nil
}

func fluxApply(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
	manager, err := fluxManager(request.Cluster)
	if err != nil {
		return nil, err
	}
	if err := normalize.UnstructuredList(request.Objects); err != nil {
		return nil, err
	}
	for _, objects := range [][]*unstructured.Unstructured{request.Objects, request.Earlier} {
		for _, each := range objects {
			if each.GetNamespace() == "" && mayBeNamespaced(manager.Client(), each) {
				each.SetNamespace(request.Namespace)
			}
		}
	}
	manager.SetOwnerLabels(request.Objects, setName, request.Namespace)
	if request.DryRun {
		return nil, fluxDiff(ctx, manager, request)
	}

	options := ssa.DefaultApplyOptions()
	options.Force, options.WaitInterval = request.Recreate, pollInterval
	changes, err := manager.ApplyAllStaged(ctx, request.Objects, options)
	if err != nil || !request.Prune {
		return claimsOf(changes), err
	}
	// The library keeps no inventory: its callers do, and the harness's memory stands in for theirs.
	deletion := ssa.DefaultDeleteOptions()
	deletion.Inclusions = manager.GetOwnerLabels(setName, request.Namespace)
	_, err = manager.DeleteAll(ctx, request.Earlier, deletion)
	return claimsOf(changes), err
}

func fluxDiff(ctx context.Context, manager *ssa.ResourceManager, request subject.ApplyRequest) error {
	options := ssa.DefaultDiffOptions()
	options.Force = request.Recreate
	for _, each := range request.Objects {
		if _, _, _, err := manager.Diff(ctx, each, options); err != nil {
			return err
		}
	}
	return nil
}

// claimsOf leaves out "created", which Flux also says of an object that it recreated.
func claimsOf(changes *ssa.ChangeSet) []subject.Claim {
	outcomes := map[ssa.Action]scenario.Outcome{ssa.ConfiguredAction: scenario.Configured, ssa.UnchangedAction: scenario.Unchanged}
	var claims []subject.Claim
	for _, entry := range changes.Entries {
		if outcome, known := outcomes[entry.Action]; known {
			id := entry.ObjMetadata
			ref := scenario.Ref{GroupVersionKind: id.GroupKind.WithVersion(entry.GroupVersion), Namespace: id.Namespace, Name: id.Name}
			claims = append(claims, subject.Claim{Object: ref, Outcome: outcome})
		}
	}
	return claims
}

func fluxWait(ctx context.Context, request subject.WaitRequest) error {
	manager, err := fluxManager(request.Cluster)
	if err != nil {
		return err
	}
	var objects []*unstructured.Unstructured
	for _, target := range request.Objects {
		named := &unstructured.Unstructured{}
		named.SetGroupVersionKind(target.GroupVersionKind)
		named.SetNamespace(target.Namespace)
		named.SetName(target.Name)
		objects = append(objects, named)
	}
	options := ssa.WaitOptions{Interval: pollInterval, Timeout: neverTimeOut, FailFast: true}
	if request.Deleted {
		return manager.WaitForTermination(objects, options)
	}
	return manager.WaitForSetWithContext(ctx, object.UnstructuredSetToObjMetadataSet(objects), options)
}
