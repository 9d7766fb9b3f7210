package controllers

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/controller/history"
	"k8s.io/utils/ptr"
)

// A lineage is the templates that a StatefulSet or DaemonSet has had.
type lineage struct {
	// all is in order of revision, and ends with latest, which has the wanted template.
	all        []*appsv1.ControllerRevision
	latest     *appsv1.ControllerRevision
	collisions *int32
}

// A namer gives a new revision its name and labels.
type namer func(revision *appsv1.ControllerRevision, collisions *int32)

// revisionData is the patch that restores a template, as "kubectl rollout undo" expects it.
func revisionData(template *corev1.PodTemplateSpec) ([]byte, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	if err != nil {
		return nil, err
	}
	fields["$patch"] = "replace"
	return json.Marshal(map[string]any{"spec": map[string]any{"template": fields}})
}

// revisionWith gives the last of the revisions that hold the data, or nil.
func revisionWith(all []*appsv1.ControllerRevision, data []byte) *appsv1.ControllerRevision {
	for _, revision := range slices.Backward(all) {
		if bytes.Equal(revision.Data.Raw, data) {
			return revision
		}
	}
	return nil
}

// recordTemplate makes sure that the template is the owner's latest revision.
func (s *Set) recordTemplate(ctx context.Context, owner *entry, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec, collisions *int32, name namer) (lineage, error) {
	all, err := gather[*appsv1.ControllerRevision](ctx, s, owner, selector, nil)
	if err != nil {
		return lineage{}, err
	}
	data, err := revisionData(template)
	if err != nil {
		return lineage{}, err
	}
	history.SortControllerRevisions(all)
	latest := revisionWith(all, data)
	all = filter(all, func(revision *appsv1.ControllerRevision) bool { return revision != latest })
	number := int64(1)
	if len(all) > 0 {
		number = all[len(all)-1].Revision + 1
	}
	if latest != nil && latest.Revision < number {
		latest = latest.DeepCopy()
		latest.Revision = number
		latest, err = update(ctx, s, latest)
	}
	for latest == nil && err == nil {
		latest = &appsv1.ControllerRevision{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: owner.ref.Namespace, Annotations: owner.obj.GetAnnotations(),
				OwnerReferences: []metav1.OwnerReference{controllerRef(owner.obj)},
			},
			Data: runtime.RawExtension{Raw: data}, Revision: number,
		}
		name(latest, collisions)
		if deleting(owner.obj) {
			break // The garbage collector has had the stored one, and would have the next.
		}
		if latest, err = create(ctx, s, latest); apierrors.IsAlreadyExists(err) {
			collisions, err = ptr.To(ptr.Deref(collisions, 0)+1), nil
		}
	}
	return lineage{all: append(all, latest), latest: latest, collisions: collisions}, err
}

// pruneRevisions keeps the revisions in use, and limit more. A negative limit keeps all.
func (s *Set) pruneRevisions(ctx context.Context, l lineage, limit int32, inUse func(*appsv1.ControllerRevision) bool) error {
	if limit < 0 {
		return nil
	}
	unused := filter(l.all, func(revision *appsv1.ControllerRevision) bool { return revision != l.latest && !inUse(revision) })
	return deleteAll(ctx, s, unused[:max(0, len(unused)-int(limit))]...)
}

func revisionOf(obj metav1.Object) string {
	return obj.GetLabels()[appsv1.ControllerRevisionHashLabelKey]
}

func revisionsOf(all []*corev1.Pod) sets.Set[string] {
	used := sets.New[string]()
	for _, pod := range all {
		used.Insert(revisionOf(pod))
	}
	return used
}
