package scenario

import "cmp"

// A Feature is something that a subject can do. Each Strategy is one too.
type Feature string

// Features that a step implies.
const (
	FeatureForce           Feature = "force"
	FeatureRecreate        Feature = "recreate"
	FeaturePrune           Feature = "prune"
	FeatureDryRun          Feature = "dry-run"
	FeatureCreateNamespace Feature = "create-namespace"
	FeatureMerge           Feature = "merge"
	FeatureMergeConflicts  Feature = "merge-conflicts"
	FeatureWait            Feature = "wait"
	FeatureWaitDeleted     Feature = "wait-deleted"
	FeatureWaitRules       Feature = "wait-rules"
	// FeatureElapsed means that the subject keeps time by the clock it is given.
	FeatureElapsed Feature = "elapsed"
	// FeatureReason means that the subject explains a failure or a timeout.
	FeatureReason Feature = "reason"
)

// Features that a scenario names under "needs".
const (
	// FeatureAnnotations is choosing strategy and order by PipeCD's annotations.
	FeatureAnnotations Feature = "annotations"
	// FeatureOrdering is applying namespaces and CRDs before what needs them.
	FeatureOrdering Feature = "ordering"
	// FeatureRetry is trying again after a transient error.
	FeatureRetry Feature = "retry"
	// FeatureAdopt is applying to an object that someone else created.
	FeatureAdopt Feature = "adopt"
	// FeatureConflicts is refusing, unless forced, to take a field that another manager holds.
	FeatureConflicts Feature = "conflicts"
	// FeaturePruneAcrossNamespaces is pruning a set whose objects are in several namespaces.
	FeaturePruneAcrossNamespaces Feature = "prune-across-namespaces"
	// FeatureLastApplied is keeping the baseline of a client-side apply in kubectl's annotation.
	FeatureLastApplied Feature = "last-applied"
	// FeatureCustomResources is applying CRDs and their objects.
	FeatureCustomResources Feature = "custom-resources"
	// FeatureWaitAnyKind is waiting for more than Deployments, StatefulSets and DaemonSets.
	FeatureWaitAnyKind Feature = "wait-any-kind"
	// FeatureApplyWaits is the promise that an apply succeeds only once all of its objects are ready.
	FeatureApplyWaits Feature = "apply-waits"
	// FeatureRollsBack is the promise that an apply which fails leaves the last good release running.
	FeatureRollsBack Feature = "rolls-back"
	// FeatureManager is an operator that runs on a manager, with a cache, in every step.
	FeatureManager Feature = "manager"
)

// Choices lists the valid values.
func (Feature) Choices() []string {
	return append(Strategy("").Choices(), enumValues(
		FeatureForce, FeatureRecreate, FeaturePrune, FeatureDryRun, FeatureCreateNamespace,
		FeatureMerge, FeatureMergeConflicts, FeatureWait, FeatureWaitDeleted, FeatureWaitRules,
		FeatureElapsed, FeatureReason, FeatureAnnotations, FeatureOrdering, FeatureRetry,
		FeatureAdopt, FeatureConflicts, FeaturePruneAcrossNamespaces, FeatureLastApplied,
		FeatureCustomResources, FeatureWaitAnyKind, FeatureApplyWaits, FeatureRollsBack, FeatureManager)...)
}

// Features lists what a subject needs for this step when the scenario runs with the given strategy.
func (s Step) Features(strategy Strategy) []Feature {
	needed := map[string]bool{}
	need := func(feature Feature, when bool) { needed[string(feature)] = when }
	if apply := s.Apply; apply != nil {
		need(Feature(cmp.Or(apply.Strategy, strategy)), true)
		need(FeatureForce, apply.Force)
		need(FeatureRecreate, apply.OnImmutable == Recreate)
		need(FeaturePrune, apply.Prune)
		need(FeatureDryRun, apply.DryRun)
		need(FeatureCreateNamespace, apply.CreateNamespace)
	}
	if s.Fault != nil {
		need(FeatureManager, s.Fault.Cache != "" || s.Fault.noApplyFollows)
	}
	if s.Merge != nil {
		need(FeatureMerge, true)
		need(FeatureMergeConflicts, s.Merge.DetectConflicts)
	}
	if s.Wait != nil {
		need(FeatureWait, true)
		need(FeatureWaitDeleted, s.Wait.Deleted)
		need(FeatureWaitAnyKind, s.Wait.anyKind)
		need(FeatureWaitRules, len(s.Wait.Rules) > 0)
	}
	if s.Expect != nil {
		need(FeatureElapsed, s.Expect.Elapsed != nil)
		need(FeatureReason, s.Expect.Reason != "")
	}
	var features []Feature
	for _, name := range given(needed) {
		features = append(features, Feature(name))
	}
	return features
}
