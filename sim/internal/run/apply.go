package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/process"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// StandsIn says whether the harness does an apply in the subject's place. It
// does so only where the apply is not the point, so that its work earns no pass.
func StandsIn(who subject.Subject, scn *scenario.Scenario, step scenario.Step) bool {
	apply := step.Apply
	return who.Applier == nil && apply != nil && step.Expect == nil && apply.As == "" &&
		!apply.Prune && !apply.DryRun && !apply.CreateNamespace && apply.OnImmutable != scenario.Recreate &&
		slices.ContainsFunc(scn.Steps, func(other scenario.Step) bool { return other.Wait != nil })
}

func (r *Runner) apply(ctx context.Context, step scenario.Step) error {
	if StandsIn(r.options.Subject, r.scenario, step) {
		return r.applyInSubjectsPlace(ctx)
	}
	request, err := r.applyRequest(ctx, step.Apply)
	if err != nil {
		return err
	}
	// Atomic, because a subject that was given up on may still return.
	var lastClaims atomic.Pointer[[]subject.Claim]
	var sent []scenario.Manifest
	for _, manifest := range step.Apply.Manifests() {
		if !r.isAppliedAlready(r.find(r.identify(manifest.Ref())), manifest) {
			sent = append(sent, manifest)
		}
	}
	applying := call{namespace: step.Apply.Namespace, as: step.Apply.As, asGroups: step.Apply.AsGroups, run: func(ctx context.Context, cluster subject.Cluster) error {
		own := request
		own.Cluster, own.Owner, own.Earlier = cluster, request.Owner.DeepCopy(), slices.Clone(request.Earlier)
		for _, manifest := range sent {
			own.Objects = append(own.Objects, manifest.AsWritten().DeepCopy())
		}
		claims, err := r.options.Subject.Applier.Apply(ctx, own)
		if ctx.Err() == nil {
			lastClaims.Store(&claims)
		}
		return err
	}}
	if r.options.Subject.Operator != nil {
		return r.applyForOperator(ctx, request, applying)
	}
	err = r.callApplier(ctx, applying)
	if claims := lastClaims.Load(); err == nil && claims != nil {
		return r.recordClaims(ctx, *claims)
	}
	return err
}

// callApplier keeps time for a subject that cannot, and follows the truth for one that makes promises about it.
func (r *Runner) callApplier(ctx context.Context, c call) error {
	deploy, err := r.beginDeploy(ctx)
	if deploy != nil {
		defer deploy.close()
	}
	if err != nil {
		return err
	}
	if deploy != nil {
		c.wrap = answerLogs
	}
	if !r.options.Subject.Has(scenario.FeatureElapsed) {
		if r.keeper = r.newTimekeeper(&process.Observer{}); deploy != nil {
			r.keeper.awaited = deploy.awaited
		}
		c = r.keeper.keep(ctx, c)
		defer r.keeper.conclude()
	}
	if err := r.callSubject(ctx, c); err != nil || deploy == nil {
		return err
	}
	return deploy.finish(ctx)
}

func (r *Runner) applyRequest(ctx context.Context, step *scenario.Apply) (request subject.ApplyRequest, err error) {
	request = subject.ApplyRequest{
		Strategy: r.step.Strategy, FieldManager: r.options.Subject.Manager(), Inventory: r.inventory,
		Force: step.Force, Recreate: step.OnImmutable == scenario.Recreate, AllowDataLoss: step.AllowDataLoss,
		Prune: step.Prune, DryRun: step.DryRun, CreateNamespace: step.CreateNamespace,
		Wait: r.options.Subject.Has(scenario.FeatureApplyWaits), RollBack: r.options.Subject.Has(scenario.FeatureRollsBack),
	}
	stored := r.stored[step.Namespace]
	request.Earlier = stored.earlier(r.touched)
	for i := 0; (request.RollBack || step.Prune) && i < len(stored.objects); i++ {
		each := stored.objects[i]
		if request.RollBack && each.history.Good != nil {
			request.LastGood = append(request.LastGood, each.history.Good.DeepCopy())
		}
		if step.Prune {
			r.touch(each)
		}
	}
	if request.Strategy == scenario.Reconcile && !r.hasUser() {
		request.Owner, err = r.ensureOwner(ctx)
	}
	return request, err
}

// ensureOwner makes the object that reconciled ones belong to. Being cluster-scoped, it can own any other.
func (r *Runner) ensureOwner(ctx context.Context) (*unstructured.Unstructured, error) {
	if r.owner != nil {
		return r.owner, nil
	}
	client, err := dynamic.NewForConfig(r.observed)
	if err == nil {
		roles := schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "clusterroles"}
		owner := &unstructured.Unstructured{}
		owner.SetGroupVersionKind(roles.GroupVersion().WithKind("ClusterRole"))
		owner.SetName("applysim-owner")
		if r.owner, err = client.Resource(roles).Create(ctx, owner, metav1.CreateOptions{FieldManager: "applysim"}); err == nil {
			r.markAllStale(r.byKind[object.KindOf(owner)], nil)
		}
	}
	return r.owner, err
}

func (r *Runner) applyInSubjectsPlace(ctx context.Context) error {
	for _, manifest := range r.step.Apply.Manifests() {
		edit := scenario.Edit{Manager: r.options.Subject.Manager(), Apply: manifest.Object.Object, Force: true}
		refusal, err := r.send(ctx, r.find(r.identify(manifest.Ref())), edit)
		if refusal != nil {
			err = UnsupportedError{fmt.Errorf("%s has no applier, and a plain apply of %s is refused: %s", r.options.Subject.Name, manifest.Ref(), refusal.Message)}
		}
		if err == nil && object.KindOf(manifest.Object) == object.NamespaceKind {
			err = r.timeline.advance(ctx, 0) // Its pods need its default account.
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// recordClaims takes objects as a subject names them: perhaps without a version, or with the default namespace for a kind that nobody knows.
func (r *Runner) recordClaims(ctx context.Context, claims []subject.Claim) error {
	r.step.Call.Reported = make(map[object.ID]scenario.Outcome, len(claims))
	for _, claim := range claims {
		ref := claim.Object
		if unplaced := (object.ID{Group: ref.Group, Kind: ref.Kind, Name: ref.Name}); r.find(unplaced) != nil && ref.Namespace == scenario.DefaultNamespace {
			ref.Namespace = ""
		}
		ref.Namespace = cmp.Or(ref.Namespace, r.step.Apply.Namespace)
		ref.Version = cmp.Or(ref.Version, "v1")
		each, err := r.follow(ctx, ref, false)
		if err != nil {
			return err
		}
		r.step.Call.Reported[each.id] = claim.Outcome
	}
	return nil
}
