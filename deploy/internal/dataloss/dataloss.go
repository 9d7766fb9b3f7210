// Package dataloss says whether a delete destroys more than a manifest can bring back.
package dataloss

import (
	"context"
	"fmt"
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/applysim/applysim/deploy/internal/kinds"
)

type object = unstructured.Unstructured

// dataKinds hold data themselves. Only the first is namespaced.
var dataKinds = []schema.GroupKind{kinds.PersistentVolumeClaim, kinds.PersistentVolume, kinds.Namespace, kinds.CRD}

// A Cluster is what a [Survey] reads.
type Cluster interface {
	// List takes an empty namespace for all.
	List(ctx context.Context, kind schema.GroupVersionKind, namespace string) ([]*object, error)
	// Get returns nil for an object that is absent, and ignores the namespace of a kind that has none.
	Get(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*object, error)
}

// A Finding is what a delete would cost.
type Finding struct {
	// Loss says what would or might go, and is empty if the delete is safe.
	Loss string
	// Unchecked is a refusal to list data, where Kubernetes never makes the object an owner of any.
	Unchecked error
}

// A Survey follows owner references as the garbage collector would, for a run
// of deletes. It reads each list and each owner once.
type Survey struct {
	cluster Cluster
	lists   map[listKey]reply[[]*object]
	owners  map[types.UID]reply[*object]
	deleted sets.Set[types.UID]
}

type listKey struct {
	kind      schema.GroupKind
	namespace string
}

type reply[T any] struct {
	value T
	err   error
}

// NewSurvey sends no request.
func NewSurvey(cluster Cluster) *Survey {
	return &Survey{cluster: cluster, lists: map[listKey]reply[[]*object]{}, owners: map[types.UID]reply[*object]{}, deleted: sets.New[types.UID]()}
}

// Deleted notes an object that no longer keeps its dependents alive.
func (s *Survey) Deleted(uid types.UID) { s.deleted.Insert(uid) }

// Check says what deleting the target with that propagation would cost.
func (s *Survey) Check(ctx context.Context, target *object, propagation metav1.DeletionPropagation) (Finding, error) {
	switch policy, _, _ := unstructured.NestedString(target.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"); {
	case slices.Contains(dataKinds, kindOf(target)):
		return Finding{Loss: "it is a " + target.GetKind()}, nil
	case propagation == metav1.DeletePropagationOrphan:
		return Finding{}, nil
	case makesClaims(target) && policy == string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType):
		// Its controller may be adding the references at this moment.
		return Finding{Loss: "its retention policy deletes its claims"}, nil
	}
	reachable := dataKinds
	if target.GetNamespace() != "" {
		reachable = dataKinds[:1]
	}
	var finding Finding
	for _, kind := range reachable {
		loss, err := s.firstLoss(ctx, target, kind)
		switch {
		case apierrors.IsForbidden(err) && mayOwn(target, kind):
			return Finding{Loss: fmt.Sprintf("it may own a %s: %v", kind.Kind, err)}, nil
		case apierrors.IsForbidden(err):
			finding.Unchecked = err
		case err != nil || loss != "":
			return Finding{Loss: loss}, err
		}
	}
	return finding, nil
}

func (s *Survey) firstLoss(ctx context.Context, target *object, kind schema.GroupKind) (string, error) {
	key := listKey{kind, target.GetNamespace()}
	listed, known := s.lists[key]
	if !known {
		listed.value, listed.err = s.cluster.List(ctx, kind.WithVersion("v1"), key.namespace)
		s.lists[key] = listed
	}
	for _, data := range listed.value {
		if data.GetDeletionTimestamp() != nil {
			continue
		}
		found, err := s.fateOf(ctx, data, target, nil)
		if err != nil {
			return "", err
		}
		if found == goesWithTarget {
			return fmt.Sprintf("the garbage collector would delete %s with it", path.Join(data.GetKind(), data.GetNamespace(), data.GetName())), nil
		}
	}
	return "", listed.err
}

type fate int

const (
	stays fate = iota
	goesAnyway
	goesWithTarget
)

// fateOf is the garbage collector's rule: an object goes once all of its owners have.
func (s *Survey) fateOf(ctx context.Context, dependent, target *object, visited []types.UID) (fate, error) {
	found := stays
	for _, reference := range dependent.GetOwnerReferences() {
		owner, err := s.ownerOf(ctx, dependent, reference)
		ownersFate := goesAnyway
		switch {
		case owner != nil && isEphemeral(dependent, owner), slices.Contains(visited, reference.UID):
			return stays, nil
		case reference.UID == target.GetUID():
			ownersFate = goesWithTarget
		case apierrors.IsForbidden(err) && !mayOwn(target, schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()):
			return stays, nil
		case err != nil:
			return stays, err
		case owner != nil && owner.GetDeletionTimestamp() == nil:
			if ownersFate, err = s.fateOf(ctx, owner, target, append(slices.Clip(visited), reference.UID)); ownersFate == stays {
				return stays, err
			}
		}
		found = max(found, ownersFate)
	}
	return found, nil
}

// ownerOf returns nil for an owner that has gone.
func (s *Survey) ownerOf(ctx context.Context, dependent *object, reference metav1.OwnerReference) (*object, error) {
	if s.deleted.Has(reference.UID) {
		return nil, nil
	}
	owner, known := s.owners[reference.UID]
	if !known {
		owner.value, owner.err = s.cluster.Get(ctx, schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind), dependent.GetNamespace(), reference.Name)
		if owner.value != nil && owner.value.GetUID() != reference.UID {
			owner.value = nil
		}
		s.owners[reference.UID] = owner
	}
	return owner.value, owner.err
}

// mayOwn is what to presume where the references may not be read. Anything may
// hang on a custom resource. Of its own kinds, Kubernetes hangs data only on a
// StatefulSet, directly or by way of a pod.
func mayOwn(target *object, kind schema.GroupKind) bool {
	return !kinds.IsBuiltin(kindOf(target).Group) || makesClaims(target) && (kind == kinds.PersistentVolumeClaim || kind == kinds.Pod)
}

func makesClaims(o *object) bool {
	return kindOf(o) == kinds.StatefulSet && len(itemsOf(o, "volumeClaimTemplates")) > 0
}

// isEphemeral says that a claim is a pod's scratch space, which every rollout discards.
func isEphemeral(claim, owner *object) bool {
	return kindOf(claim) == kinds.PersistentVolumeClaim && kindOf(owner) == kinds.Pod && slices.ContainsFunc(itemsOf(owner, "volumes"), func(item any) bool {
		volume, _ := item.(map[string]any)
		return volume["ephemeral"] != nil && claim.GetName() == fmt.Sprint(owner.GetName(), "-", volume["name"])
	})
}

func itemsOf(o *object, field string) []any {
	spec, _ := o.Object["spec"].(map[string]any)
	items, _ := spec[field].([]any)
	return items
}

func kindOf(o *object) schema.GroupKind { return o.GroupVersionKind().GroupKind() }
