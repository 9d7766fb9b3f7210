package applier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

const (
	// ownerLabel holds the owner's UID, so that the server can pick out its children.
	ownerLabel = "applysim/owner-uid"
	// ownerAnnotation stands in for the reference that a cluster-scoped child of a
	// namespaced owner cannot have. It holds the name, so that a successor can adopt.
	ownerAnnotation = "applysim/owner"
)

// usualChildren are the kinds that are searched for strays when the caller names none.
var usualChildren = []string{
	"ClusterRole.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io", "ConfigMap", "CronJob.batch",
	"DaemonSet.apps", "Deployment.apps", "HorizontalPodAutoscaler.autoscaling", "Ingress.networking.k8s.io", "Job.batch",
	"NetworkPolicy.networking.k8s.io", "PersistentVolumeClaim", "PodDisruptionBudget.policy", "PodMonitor.monitoring.coreos.com",
	"Role.rbac.authorization.k8s.io", "RoleBinding.rbac.authorization.k8s.io", "Route.route.openshift.io", "Secret", "Service",
	"ServiceAccount", "ServiceMonitor.monitoring.coreos.com", "StatefulSet.apps",
}

// ReconcileOptions steer one call of [Applier.Reconcile].
type ReconcileOptions struct {
	// Options differ in three ways. Strategy defaults to [ClientSide], Namespace
	// defaults to the owner's, and ContinueOnError is always on.
	Options
	// Rules adjust each update of a kind, under any strategy, after the built-in ones.
	Rules map[schema.GroupKind][]Rule
	// PruneKinds are searched for strays when there is no Inventory, along with
	// the kinds of the objects given. Nil means the kinds that operators usually
	// make, less those that may not be listed.
	PruneKinds []schema.GroupKind
	// PruneSelector finds strays when there is no Inventory, in place of the label
	// that Reconcile sets. It is for children that other code made. A stray must
	// have the owner as its controller all the same.
	PruneSelector labels.Selector
}

// Reconcile is [Applier.Apply] for the children of owner, which must have a UID.
// Each child gets a controller reference to it, unless the child is
// cluster-scoped and the owner is not. An object that has another controller
// is refused, and only the owner's own children are pruned.
//
// [Results.Live] is the map of live UIDs. The error names the owner.
func (a *Applier) Reconcile(ctx context.Context, owner client.Object, objects []client.Object, options ReconcileOptions) (Results, error) {
	parent, err := newOwner(owner, a.config.Scheme, options)
	if err != nil {
		return nil, fmt.Errorf("applier: %w", err)
	}
	options.Strategy = cmp.Or(options.Strategy, ClientSide)
	options.Namespace = cmp.Or(options.Namespace, owner.GetNamespace())
	options.ContinueOnError = true
	c, err := a.newCall(options.Options)
	if err != nil {
		return nil, err
	}
	c.owner, parent.memo = parent, a.recall(owner, options)
	results, err := c.apply(ctx, objects)
	parent.memo.learn(c)
	a.memos.Add(parent.uid, parent.memo)
	if err != nil {
		return results, fmt.Errorf("reconcile %s: %w", parent.ref, err)
	}
	return results, nil
}

// An owner is the parent in a Reconcile. Its checks pass when it is nil.
type owner struct {
	ref     Ref
	uid     types.UID
	options ReconcileOptions
	memo    *memo
}

func newOwner(o client.Object, known *runtime.Scheme, options ReconcileOptions) (*owner, error) {
	if isNil(o) || o.GetUID() == "" || o.GetName() == "" {
		return nil, errors.New("the owner needs a name and a UID, so pass it as read from the cluster")
	}
	kind, err := apiutil.GVKForObject(o, known)
	if err != nil {
		return nil, fmt.Errorf("the owner's kind is unknown: %w", err)
	}
	return &owner{ref: Ref{GroupVersionKind: kind, Namespace: o.GetNamespace(), Name: o.GetName()}, uid: o.GetUID(), options: options}, nil
}

func (o *owner) key() string {
	return strings.Join([]string{o.ref.GroupKind().String(), o.ref.Namespace, o.ref.Name}, "/")
}

func (o *owner) canBeReferencedBy(child *object) bool {
	return o.ref.Namespace == "" || child.GetNamespace() != ""
}

// mayOwn checks a manifest.
func (o *owner) mayOwn(manifest *object) error {
	if o == nil {
		return nil
	}
	if namespace := manifest.GetNamespace(); o.ref.Namespace != "" && namespace != "" && namespace != o.ref.Namespace {
		return invalid(fmt.Errorf("it lies outside %s, the namespace of its owner", o.ref.Namespace), ".metadata.namespace")
	}
	if other := o.otherController(manifest); other != "" {
		return invalid(fmt.Errorf("the manifest names %s as its controller", other), ".metadata.ownerReferences")
	}
	return nil
}

// mayAdopt checks a live object.
func (o *owner) mayAdopt(live *object) error {
	if o == nil {
		return nil
	}
	if other := o.otherController(live); other != "" {
		return &verdict{class: ClassConflict, error: fmt.Errorf("%w: %s controls it", ErrNotOurs, other)}
	}
	return nil
}

// otherController names whoever else controls an object.
func (o *owner) otherController(child *object) string {
	if controller := metav1.GetControllerOf(child); controller != nil && controller.UID != o.uid {
		return controller.Kind + "/" + controller.Name
	}
	if key := entry(child, "annotations", ownerAnnotation); key != o.key() {
		return key
	}
	return ""
}

func (o *owner) claim(manifest *object) {
	if o == nil {
		return
	}
	setEntry(manifest, "labels", ownerLabel, string(o.uid))
	if !o.canBeReferencedBy(manifest) {
		setEntry(manifest, "annotations", ownerAnnotation, o.key())
		return
	}
	references := slices.DeleteFunc(manifest.GetOwnerReferences(), func(reference metav1.OwnerReference) bool { return reference.UID == o.uid })
	manifest.SetOwnerReferences(append(references, *metav1.NewControllerRef(&metav1.ObjectMeta{Name: o.ref.Name, UID: o.uid}, o.ref.GroupVersionKind)))
}

func (o *owner) whyNotAChild(t *task, live *object) string {
	if other := o.otherController(live); other != "" {
		return other + " controls it"
	}
	isChild := metav1.GetControllerOf(live) != nil
	if !o.canBeReferencedBy(live) {
		isChild = entry(live, "labels", ownerLabel) == string(o.uid) && t.setLabel(live, ownerLabel)
	}
	if !isChild {
		return o.ref.String() + " is not its controller"
	}
	return ""
}

// strays searches by kind, since there is no inventory.
func (o *owner) strays(ctx context.Context, c *call) ([]*object, error) {
	// A kind is false if it is only a guess.
	certain := map[string]bool{}
	if o.options.PruneKinds == nil {
		for _, kind := range usualChildren {
			if !o.memo.searched || o.memo.occupied.Has(kind) {
				certain[kind] = false
			}
		}
	}
	for _, kind := range o.options.PruneKinds {
		certain[kind.String()] = true
	}
	for member := range c.members {
		certain[member.GroupKind().String()] = true
	}
	selector := o.options.PruneSelector
	if selector == nil {
		selector = labels.SelectorFromSet(labels.Set{ownerLabel: string(o.uid)})
	}
	var strays []*object
	for _, kind := range slices.Sorted(maps.Keys(certain)) {
		found, err := c.newTask(o.ref).findStrays(ctx, schema.ParseGroupKind(kind), selector, o.ref.Namespace)
		if ignoreNoMatch(err) != nil && (certain[kind] || !apierrors.IsForbidden(err)) {
			return nil, err
		}
		strays = append(strays, found...)
	}
	o.memo.searched = o.memo.searched || o.options.PruneKinds == nil
	return strays, nil
}
