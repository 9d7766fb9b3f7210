package controllers

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

func claimName(template *corev1.PersistentVolumeClaim, pod string) string {
	return template.Name + "-" + pod
}

// mountClaims gives a pod a volume for each claim template, in place of any of the same name.
func mountClaims(set *appsv1.StatefulSet, pod *corev1.Pod) {
	var mounted []corev1.Volume
	for i := range set.Spec.VolumeClaimTemplates {
		template := &set.Spec.VolumeClaimTemplates[i]
		mounted = append(mounted, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName(template, pod.Name)},
		}})
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == template.Name })
	}
	pod.Spec.Volumes = append(mounted, pod.Spec.Volumes...)
}

// provideClaims makes those of a pod's claims that are missing.
func (s *Set) provideClaims(ctx context.Context, e *entry, set *appsv1.StatefulSet, pod string) error {
	for i := range set.Spec.VolumeClaimTemplates {
		template := &set.Spec.VolumeClaimTemplates[i]
		name := claimName(template, pod)
		if existing := cached[*corev1.PersistentVolumeClaim](s, set.Namespace, name); existing != nil {
			if deleting(existing) {
				s.await(e, claims.ref(set.Namespace, name))
				return &refusal{fmt.Errorf("pvc %s is being deleted", name)}
			}
			continue
		}
		claim := template.DeepCopy()
		claim.Namespace, claim.Name = set.Namespace, name
		claim.Labels = labels.Merge(claim.Labels, set.Spec.Selector.MatchLabels)
		if _, err := create(ctx, s, claim); err != nil {
			return err
		}
	}
	return nil
}

// applyRetention gives each claim the owner whose deletion should take it too, if there is one.
func (s *Set) applyRetention(ctx context.Context, r roster) error {
	if len(r.set.Spec.VolumeClaimTemplates) == 0 {
		return nil
	}
	const deleteClaims = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	policy := ptr.Deref(r.set.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	for i, pod := range slices.Concat(r.seats, r.surplus) {
		if pod == nil {
			continue
		}
		if pod.Status.Phase == corev1.PodPending && !deleting(pod) {
			if err := s.provideClaims(ctx, s.entryOf(r.set), r.set, pod.Name); err != nil {
				return err
			}
		}
		var owner metav1.Object
		if i >= len(r.seats) && policy.WhenScaled == deleteClaims {
			owner = pod
		} else if policy.WhenDeleted == deleteClaims {
			owner = r.set
		}
		if err := s.handClaimsTo(ctx, owner, r.set, pod); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) handClaimsTo(ctx context.Context, owner metav1.Object, set *appsv1.StatefulSet, pod *corev1.Pod) error {
	for i := range set.Spec.VolumeClaimTemplates {
		claim := s.cache.byRef[claims.ref(set.Namespace, claimName(&set.Spec.VolumeClaimTemplates[i], pod.Name))]
		if claim == nil {
			continue
		}
		owners := filter(claim.obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID != set.UID && ref.UID != pod.UID })
		if owner != nil && uncontrolled(&metav1.ObjectMeta{OwnerReferences: owners}) {
			owners = append(owners, controllerRef(owner))
		}
		if !equality.Semantic.DeepEqual(owners, claim.obj.GetOwnerReferences()) {
			if err := s.setOwners(ctx, claim, owners); err != nil {
				return err
			}
		}
	}
	return nil
}
