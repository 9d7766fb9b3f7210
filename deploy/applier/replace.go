package applier

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/applysim/applysim/deploy/applier/internal/ownership"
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

// issued is what the token controller adds. Without it, it would issue another token.
var issued = [][]string{
	{"data", corev1.ServiceAccountTokenKey}, {"data", corev1.ServiceAccountRootCAKey}, {"data", corev1.ServiceAccountNamespaceKey},
	{"metadata", "annotations", corev1.ServiceAccountUIDKey},
}

func (t *task) assignedTo(live *object) [][]string {
	switch account := tokenAccount(t.manifest); {
	case account != "" && account == tokenAccount(live):
		return issued
	case t.ref.GroupKind() == kinds.ClusterRole && t.manifest.Object["aggregationRule"] != nil:
		return [][]string{{"rules"}}
	}
	return assigned[t.ref.GroupKind()]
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
func (t *task) replacement(live *object) (*object, error) {
	next := t.manifest.DeepCopy()
	dropNulls(next.Object)
	for _, path := range t.assignedTo(live) {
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
	next, err := t.owner.mutate(next, live, t.manifest)
	if err != nil {
		return nil, err
	}
	// Where this is only a probe, a first annotation would pass for a change.
	if t.strategy == Replace || lastApplied(live) != "" {
		t.record(next, live)
	}
	return next, nil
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

// overAssigned is the manifest on top of what no author of the object asked for:
// the fields that no manager owns, which admission put there, and those among
// the refused that a controller set later, as a claim's class can be.
func (t *task) overAssigned(ctx context.Context, live *object, refused []string) (*object, error) {
	next, err := t.replacement(live)
	if err != nil {
		return nil, err
	}
	authors, controllers := ownership.Split(live.GetManagedFields(), t.isAuthor)
	kept := ownership.Under(controllers, refused)
	return t.merged(ctx, live, next, kept, ownership.Project(live.Object, authors.Union(controllers), kept))
}

// isAuthor says that an entry is of a manifest for the object: it holds some of what ours names.
func (t *task) isAuthor(entry ownership.Entry) bool {
	if t.isOurs(entry) || entry.Manager == "kube-controller-manager" {
		return t.isOurs(entry)
	}
	return slices.ContainsFunc(ownership.Paths(ownership.FieldsOf(entry).Leaves()), func(path fieldpath.Path) bool {
		_, named := ownership.Lookup(t.manifest.Object, path)
		return named && ptr.Deref(path[0].FieldName, "") != "metadata"
	})
}

// overwrite keeps what the cluster added only if the server will not let go of it.
func (t *task) overwrite(ctx context.Context, live *object, m mode) (*object, error) {
	next, err := t.replacement(live)
	if err != nil {
		return nil, err
	}
	after, err := t.update(ctx, live, next, m)
	if !apierrors.IsInvalid(err) || len(live.GetManagedFields()) == 0 {
		return after, err
	}
	if next, err = t.overAssigned(ctx, live, faultyFields(err)); err != nil {
		return nil, err
	}
	return t.update(ctx, live, next, m)
}

func (t *task) replace(ctx context.Context, live *object) (*object, error) {
	after, err := t.overwrite(ctx, live, asAsked)
	if apierrors.IsInvalid(err) {
		return t.diagnose(ctx, live, err, func() (*object, error) { return t.overAssigned(ctx, live, faultyFields(err)) })
	}
	return after, err
}

func (t *task) forceReplace(ctx context.Context, live *object) (*object, error) {
	if live.GetUID() != t.deletable {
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
	if err := t.checkRecreate(ctx, live); errors.Is(err, ErrDataLoss) {
		t.warn("replaced in place: %v", err)
		return t.replace(ctx, live)
	} else if err != nil {
		return nil, err
	}
	if err := t.probeCreate(ctx, live); err != nil {
		return nil, err
	}
	return t.recreate(ctx, live)
}
