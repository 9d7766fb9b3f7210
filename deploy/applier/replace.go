package applier

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/deploy/applier/internal/ownership"
	"github.com/applysim/applysim/deploy/internal/dataloss"
	"github.com/applysim/applysim/deploy/internal/kinds"
)

// assigned are fields that the cluster fills in and then holds on to. The
// server keeps a Service's addresses and ports by itself.
var assigned = map[schema.GroupKind][][]string{
	kinds.PersistentVolumeClaim: {{"spec", "volumeName"}},
	kinds.PersistentVolume:      {{"spec", "claimRef"}},
	kinds.Pod:                   {{"spec", "nodeName"}},
	kinds.Job: {
		{"spec", "selector"},
		{"spec", "template", "metadata", "labels", "batch.kubernetes.io/controller-uid"},
		{"spec", "template", "metadata", "labels", "batch.kubernetes.io/job-name"},
		{"spec", "template", "metadata", "labels", "controller-uid"},
		{"spec", "template", "metadata", "labels", "job-name"},
	},
}

// controllerNotes are the prefixes of annotations in which Kubernetes' own controllers keep state.
var controllerNotes = []string{"deployment.kubernetes.io/", "pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner"}

// carry copies a field from live unless next has its own.
func carry(next, live *object, path ...string) {
	if held := at(live.Object, path...); held != nil && at(next.Object, path...) == nil {
		put(next.Object, runtime.DeepCopyJSONValue(held), path...)
	}
}

// replacement is the manifest, and what no manifest is expected to repeat.
func (t *task) replacement(live *object) *object {
	next := t.manifest.DeepCopy()
	dropNulls(next.Object)
	for _, path := range assigned[t.ref.GroupKind()] {
		carry(next, live, path...)
	}
	for key := range asMap(at(live.Object, "metadata", "annotations")) {
		if slices.ContainsFunc(controllerNotes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			carry(next, live, "metadata", "annotations", key)
		}
	}
	if finalizers := t.finalizersAfterReplace(live); len(finalizers) > 0 {
		next.SetFinalizers(finalizers)
	}
	// Where this is only a probe, a first annotation would pass for a change.
	if t.strategy == Replace || lastApplied(live) != "" {
		t.record(next, live)
	}
	return next
}

// finalizersAfterReplace keeps those of others, whose clean-up would otherwise never run.
func (t *task) finalizersAfterReplace(live *object) []string {
	if len(live.GetFinalizers()) == 0 {
		return nil
	}
	wanted := t.manifest.GetFinalizers()
	mine, theirs := ownership.Split(live.GetManagedFields(), t.isOurs)
	withdrawn := (&object{Object: ownership.Project(live.Object, mine, theirs)}).GetFinalizers()
	finalizers := slices.DeleteFunc(live.GetFinalizers(), func(name string) bool {
		return slices.Contains(withdrawn, name) && !slices.Contains(wanted, name)
	})
	for _, name := range wanted {
		if !slices.Contains(finalizers, name) {
			finalizers = append(finalizers, name)
		}
	}
	return finalizers
}

// overAdmitted is the manifest on top of the fields that no manager owns, which
// admission put there: a Pod's token volume, a claim's default storage class.
func (t *task) overAdmitted(ctx context.Context, live *object) (*object, error) {
	owned, none := ownership.Split(live.GetManagedFields(), func(ownership.Entry) bool { return true })
	return t.merged(ctx, live, t.replacement(live), none, ownership.Project(live.Object, owned, none))
}

// overwrite keeps what admission added only if the server will not let go of it.
func (t *task) overwrite(ctx context.Context, live *object, m mode) (*object, error) {
	after, err := t.update(ctx, live, t.replacement(live), m)
	if !apierrors.IsInvalid(err) || len(live.GetManagedFields()) == 0 {
		return after, err
	}
	next, err := t.overAdmitted(ctx, live)
	if err != nil {
		return nil, err
	}
	return t.update(ctx, live, next, m)
}

func (t *task) replace(ctx context.Context, live *object) (*object, error) {
	after, err := t.overwrite(ctx, live, asAsked)
	if apierrors.IsInvalid(err) {
		return t.diagnose(ctx, live, err, func() (*object, error) { return t.overAdmitted(ctx, live) })
	}
	return after, err
}

func (t *task) forceReplace(ctx context.Context, live *object) (*object, error) {
	if live.GetUID() != t.deletable {
		return t.replace(ctx, live)
	}
	if dataloss.HoldsData(live, t.propagation(live)) && !t.options.AllowDataLoss {
		t.warn("replaced in place: %v", ErrDataLoss)
		return t.replace(ctx, live)
	}
	if !t.options.RecreateUnchanged {
		replaced, err := t.overwrite(ctx, live, probe)
		if err == nil && sameState(live, replaced) {
			return live, nil
		}
		// Any other failure leaves open whether there is anything to do.
		if err != nil && !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	if err := t.probeCreate(ctx, live); err != nil {
		return nil, err
	}
	return t.recreate(ctx, live)
}
