package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/applysim/applysim/deploy/applier/internal/ownership"
	"github.com/applysim/applysim/deploy/merge"
)

// kubectlClientSide shares the last-applied annotation with us, so it is no third party.
const kubectlClientSide = "kubectl-client-side-apply"

// applyClientSide sends the merged object whole, under its resourceVersion. A
// strategic merge patch cannot tell a TCP port from its UDP twin.
func (t *task) applyClientSide(ctx context.Context, live *object) (*object, error) {
	next, err := t.mergeClientSide(ctx, live)
	if err != nil {
		return nil, err
	}
	if sameState(live, next) {
		return live, nil
	}
	if lastApplied(next) == lastApplied(live) && !t.options.DryRun {
		// The manifest is as it was, so the difference may be only the server's defaults.
		if defaulted, err := t.update(ctx, live, next, probe); err == nil && sameState(live, defaulted) {
			return live, nil
		}
	}
	return t.updateMerged(ctx, live, next)
}

func (t *task) updateMerged(ctx context.Context, live, next *object) (*object, error) {
	after, err := t.update(ctx, live, next, asAsked)
	if apierrors.IsInvalid(err) {
		return t.diagnose(ctx, live, err, func() (*object, error) { return next, nil })
	}
	return after, err
}

func (t *task) mergeClientSide(ctx context.Context, live *object) (*object, error) {
	entries, recorded := live.GetManagedFields(), t.recorded(live)
	theirs := ownership.Fields(entries, func(entry ownership.Entry) bool { return !t.isOurs(entry) && entry.Manager != kubectlClientSide })
	// The annotation accounts for our updates, and for nothing else of ours.
	unrecorded := ownership.Fields(entries, func(entry ownership.Entry) bool {
		return t.isOurs(entry) && (recorded == nil || entry.Operation == metav1.ManagedFieldsOperationApply || entry.Manager != t.config.FieldManager)
	})
	baselines := []map[string]any{recorded}
	if !unrecorded.Empty() {
		baselines = append(baselines, ownership.Project(live.Object, unrecorded, theirs))
	}
	next, err := t.merged(ctx, live, t.manifest, theirs, baselines...)
	if err != nil {
		return nil, err
	}
	// Dropping replicas from the manifest is how a workload is handed to an autoscaler.
	if _, named := asMap(t.manifest.Object["spec"])["replicas"]; !named && theirs.Has(fieldpath.MakePathOrDie("spec", "replicas")) {
		carry(next, live, "spec", "replicas")
	}
	if next, err = t.owner.mutate(next, live, t.manifest); err != nil {
		return nil, err
	}
	t.record(next, live)
	return next, nil
}

// merged sets the manifest's fields on live and withdraws those of the
// baselines. Fields in theirs that none of these names survive, even where the
// merge would drop them as one arm of a union: if they must go, a repair says so.
func (t *task) merged(ctx context.Context, live, manifest *object, theirs *fieldpath.Set, baselines ...map[string]any) (*object, error) {
	schema, err := t.schema(ctx)
	if err != nil {
		return nil, err
	}
	content := live.Object
	for _, baseline := range baselines {
		if content, err = merge.ThreeWay(schema, baseline, manifest.Object, content, merge.Options{KeepLivePositions: true}); err != nil {
			return nil, t.unmergeable(ctx, err)
		}
	}
	ownership.Restore(content, live.Object, theirs, append(slices.Clip(baselines), manifest.Object)...)
	t.dropDeprecatedAccount(content)
	return &object{Object: content}, nil
}

// checkKeys refuses, before any write, a list whose items cannot be told apart.
// For server-side apply a custom schema is not worth fetching: the server checks.
func (t *task) checkKeys(ctx context.Context) error {
	if _, builtin := merge.BuiltinSchema(t.ref.GroupVersionKind); !builtin && t.strategy == ServerSide {
		return nil
	}
	return t.checkAgainstSchema(ctx)
}

func (t *task) checkAgainstSchema(ctx context.Context) error {
	schema, err := t.schema(ctx)
	if err != nil {
		return err
	}
	if _, err := merge.ThreeWay(schema, nil, t.manifest.Object, nil, merge.Options{}); err != nil {
		return t.unmergeable(ctx, err)
	}
	return nil
}

// unmergeable prefers the server's account of a bad manifest, where it has one.
func (t *task) unmergeable(ctx context.Context, err error) error {
	problem, ok := errors.AsType[*merge.InputError](err)
	if !ok || problem.Input != merge.Desired {
		return fmt.Errorf("merge: %w", err)
	}
	live, _ := t.get(ctx) // It only sharpens the probe.
	if refusal := t.untilSettled(ctx, func() error { return t.probeCreate(ctx, live) }); isRefusedAsInvalid(refusal) {
		return invalid(refusal, faultyFields(refusal)...)
	}
	return invalid(err, problem.Path)
}
