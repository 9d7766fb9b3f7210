package controllers

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

const (
	claimProtection  = "kubernetes.io/pvc-protection"
	volumeProtection = "kubernetes.io/pv-protection"
	// provisioner stands in for whichever one a storage class names.
	provisioner = "simulated.applysim.invalid"
)

// imaginaryClass serves every claim while a cluster has no StorageClass.
var imaginaryClass = &storagev1.StorageClass{Provisioner: provisioner}

func (s *Set) syncClaim(ctx context.Context, e *entry, claim *corev1.PersistentVolumeClaim) error {
	users := objects[*corev1.Pod](s.cache.mounting[e.ref])
	if deleting(claim) {
		if slices.ContainsFunc(users, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" && !shutDown(pod) }) {
			return nil
		}
		return s.removeFinalizer(ctx, e, claimProtection)
	}
	inUse := slices.ContainsFunc(users, func(pod *corev1.Pod) bool { return !podutil.IsPodTerminal(pod) })
	if metav1.HasAnnotation(claim.ObjectMeta, volumehelpers.AnnBindCompleted) {
		return s.reportClaim(ctx, e, claim, inUse)
	}
	if claim.Status.Phase != corev1.ClaimPending || s.heldUp(e, e.born) {
		return nil // A binding written by hand is left alone.
	}
	volume, err := s.volumeFor(ctx, e, claim, inUse)
	if volume == nil {
		return err
	}
	bound, changed, err := volumehelpers.GetBindVolumeToClaim(volume, claim)
	if err != nil {
		return err
	}
	if changed {
		bound.Spec.ClaimRef.ResourceVersion = "" // Nothing reads it, and it differs between backends.
		if _, err := update(ctx, s, bound); err != nil {
			return err
		}
	}
	claim = claim.DeepCopy()
	if claim.Spec.VolumeName == "" {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volumehelpers.AnnBoundByController, "yes")
	}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volumehelpers.AnnBindCompleted, "yes")
	claim.Spec.VolumeName = volume.Name
	_, err = update(ctx, s, claim)
	return err
}

func shutDown(pod *corev1.Pod) bool {
	return deleting(pod) && ptr.Deref(pod.DeletionGracePeriodSeconds, -1) == 0
}

// volumeFor finds or makes the volume for a claim. It is nil if the claim has to wait.
func (s *Set) volumeFor(ctx context.Context, e *entry, claim *corev1.PersistentVolumeClaim, inUse bool) (*corev1.PersistentVolume, error) {
	s.await(e, volumes.ref("", ""))
	s.await(e, storageClasses.ref("", ""))
	all, err := everyOne[*corev1.PersistentVolume](ctx, s)
	if err != nil {
		return nil, err
	}
	classes, err := everyOne[*storagev1.StorageClass](ctx, s)
	if err != nil {
		return nil, err
	}
	class := classFor(claim, classes)
	unnamed := claim.Spec.VolumeName == ""
	early := unnamed && !inUse && class != nil &&
		ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	candidates := filter(all, func(volume *corev1.PersistentVolume) bool {
		return (unnamed || volume.Name == claim.Spec.VolumeName) && volumehelpers.CheckAccessModes(claim, volume)
	})
	volume, err := volumehelpers.FindMatchingVolume(claim, candidates, nil, nil, early, true)
	if volume != nil || err != nil || early || !unnamed || claim.Spec.Selector != nil ||
		class == nil || class.Provisioner == volumehelpers.NotSupportedProvisioner {
		return volume, err
	}
	name, spend := s.volumeName(e.ref)
	if volume, err = create(ctx, s, provisioned(name, claim, class)); err == nil {
		spend()
	}
	return volume, err
}

// classFor is nil for a claim that asks for no class, or for one that does not exist.
func classFor(claim *corev1.PersistentVolumeClaim, classes []*storagev1.StorageClass) *storagev1.StorageClass {
	name := volumehelpers.GetPersistentVolumeClaimClass(claim)
	if len(classes) == 0 && (name != "" || !volumehelpers.PersistentVolumeClaimHasClass(claim)) {
		return imaginaryClass
	}
	for _, class := range classes {
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true"
		if class.Name == name || isDefault && !volumehelpers.PersistentVolumeClaimHasClass(claim) {
			return class
		}
	}
	return nil
}

func provisioned(name string, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{volumehelpers.AnnDynamicallyProvisioned: class.Provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              volumehelpers.GetPersistentVolumeClaimClass(claim),
			VolumeAttributesClassName:     claim.Spec.VolumeAttributesClassName,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: provisioner, VolumeHandle: name}},
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: claims.kind, Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
		},
	}
}

// reportClaim keeps a bound claim's status true to its volume, and grows the volume when asked to.
func (s *Set) reportClaim(ctx context.Context, e *entry, stored *corev1.PersistentVolumeClaim, inUse bool) error {
	if err := s.listOnce(ctx, volumes); err != nil {
		return err
	}
	s.await(e, volumes.ref("", stored.Spec.VolumeName))
	claim, volume := stored.DeepCopy(), cached[*corev1.PersistentVolume](s, "", stored.Spec.VolumeName)
	switch {
	case volume == nil || !volumehelpers.IsVolumeBoundToClaim(volume, claim):
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimLost}
	case claim.Spec.Resources.Requests.Storage().Cmp(*volume.Spec.Capacity.Storage()) > 0:
		volume = volume.DeepCopy()
		volume.Spec.Capacity[corev1.ResourceStorage] = *claim.Spec.Resources.Requests.Storage()
		_, err := update(ctx, s, volume)
		return err
	default:
		claim.Status.Phase = corev1.ClaimBound
		claim.Status.AccessModes, claim.Status.Capacity = volume.Spec.AccessModes, volume.Spec.Capacity
		claim.Status.Conditions = withUnused(claim.Status.Conditions, !inUse, s.stamp())
	}
	if equality.Semantic.DeepEqual(claim.Status, stored.Status) {
		return nil
	}
	return s.updateStatus(ctx, claim, controllerManager)
}

func withUnused(old []corev1.PersistentVolumeClaimCondition, unused bool, now metav1.Time) []corev1.PersistentVolumeClaimCondition {
	condition := corev1.PersistentVolumeClaimCondition{
		Type: corev1.PersistentVolumeClaimUnused, Status: conditionStatus(unused), LastTransitionTime: now,
		Reason: "PodUsingPVC", Message: "A pod is currently referencing this PVC",
	}
	if unused {
		condition.Reason, condition.Message = "NoPodsUsingPVC", "No pods are currently referencing this PVC"
	}
	at := slices.IndexFunc(old, func(c corev1.PersistentVolumeClaimCondition) bool { return c.Type == condition.Type })
	if at >= 0 && old[at].Status == condition.Status {
		return old
	}
	return append(filter(old, func(c corev1.PersistentVolumeClaimCondition) bool { return c.Type != condition.Type }), condition)
}

// syncVolume keeps a volume's phase, and reclaims it when its claim is gone.
func (s *Set) syncVolume(ctx context.Context, e *entry, volume *corev1.PersistentVolume) error {
	phase := corev1.VolumeAvailable
	if ref := volume.Spec.ClaimRef; ref != nil && ref.UID != "" {
		s.await(e, claims.ref(ref.Namespace, ref.Name))
		claim := s.cache.byUID[ref.UID]
		if claim == nil && ref.Namespace != "" && ref.Name != "" {
			var err error
			if claim, err = s.fetch(ctx, claims, ref.Namespace, ref.Name, s.now); err != nil {
				return err
			}
		}
		phase = corev1.VolumeBound
		if claim == nil || claim.obj.GetUID() != ref.UID {
			phase = corev1.VolumeReleased
		}
	}
	switch {
	case deleting(volume) && phase != corev1.VolumeBound && hasFinalizer(volume, volumeProtection):
		return s.removeFinalizer(ctx, e, volumeProtection)
	case phase == corev1.VolumeReleased && !deleting(volume) && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
		return deleteAll(ctx, s, volume)
	case phase == volume.Status.Phase:
		return nil
	}
	volume = volume.DeepCopy()
	volume.Status.Phase = phase
	return s.updateStatus(ctx, volume, controllerManager)
}
