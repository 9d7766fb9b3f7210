package controllers

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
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
	if !hasFinalizer(claim, claimProtection) {
		return s.patchMetadata(ctx, e, "finalizers", append(slices.Clone(claim.Finalizers), claimProtection))
	}
	inUse := slices.ContainsFunc(users, func(pod *corev1.Pod) bool { return !podutil.IsPodTerminal(pod) })
	if err := cmp.Or(s.listOnce(ctx, volumes), s.listOnce(ctx, storageClasses)); err != nil {
		return err
	}
	s.await(e, storageClasses.ref("", ""))
	if claim.Spec.VolumeName == "" && !metav1.HasAnnotation(claim.ObjectMeta, volumehelpers.AnnBindCompleted) {
		return s.findVolume(ctx, e, claim, inUse)
	}
	s.await(e, volumes.ref("", claim.Spec.VolumeName))
	volume := cached[*corev1.PersistentVolume](s, "", claim.Spec.VolumeName)
	switch {
	case metav1.HasAnnotation(claim.ObjectMeta, volumehelpers.AnnBindCompleted):
		if volume == nil || volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID != claim.UID {
			return s.reportClaim(ctx, claim, corev1.ClaimLost, nil, inUse)
		}
	case volume == nil || !mayBind(volume, claim) || claim.Status.Phase == corev1.ClaimPending && s.heldUp(e, e.born):
		return nil
	}
	return s.bindClaim(ctx, claim, volume, inUse)
}

func shutDown(pod *corev1.Pod) bool {
	return deleting(pod) && ptr.Deref(pod.DeletionGracePeriodSeconds, -1) == 0
}

// mayBind is for a claim that names its volume. Its selector does not count, and
// nothing does if the volume names the claim in turn.
func mayBind(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	if volume.Spec.ClaimRef != nil {
		return volumehelpers.IsVolumeBoundToClaim(volume, claim)
	}
	unselective := *claim
	unselective.Spec.Selector = nil
	match, _ := bestMatch(&unselective, []*corev1.PersistentVolume{volume}, false)
	return match != nil
}

// bestMatch prefers the volumes with the fewest access modes to spare, and among them the smallest.
func bestMatch(claim *corev1.PersistentVolumeClaim, all []*corev1.PersistentVolume, reservedOnly bool) (*corev1.PersistentVolume, error) {
	byModes := map[int][]*corev1.PersistentVolume{}
	for _, volume := range all {
		if volumehelpers.CheckAccessModes(claim, volume) {
			byModes[len(volume.Spec.AccessModes)] = append(byModes[len(volume.Spec.AccessModes)], volume)
		}
	}
	for _, modes := range slices.Sorted(maps.Keys(byModes)) {
		if volume, err := volumehelpers.FindMatchingVolume(claim, byModes[modes], nil, nil, reservedOnly, true); volume != nil || err != nil {
			return volume, err
		}
	}
	return nil, nil
}

// findVolume serves a claim that names no volume: with one that matches, or else with the default class, or a new volume.
func (s *Set) findVolume(ctx context.Context, e *entry, claim *corev1.PersistentVolumeClaim, inUse bool) error {
	s.await(e, volumes.ref("", ""))
	classes := objects[*storagev1.StorageClass](s.instances(storageClasses, ""))
	class := classFor(claim, classes)
	early := !inUse && class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	all, err := everyOne[*corev1.PersistentVolume](ctx, s)
	if err != nil {
		return err
	}
	volume, err := bestMatch(claim, all, early)
	if err != nil {
		return err
	}
	if fallback := defaultClass(classes); volume == nil && fallback != nil && !volumehelpers.PersistentVolumeClaimHasClass(claim) {
		claim = claim.DeepCopy()
		claim.Spec.StorageClassName = &fallback.Name
		return save(ctx, s, claim)
	}
	provisions := !early && claim.Spec.Selector == nil && class != nil && class.Provisioner != volumehelpers.NotSupportedProvisioner
	if volume == nil && !provisions || claim.Status.Phase != corev1.ClaimPending || s.heldUp(e, e.born) {
		return nil // A binding written by hand is left alone too.
	}
	if volume == nil {
		name, spend := s.volumeName(e.ref)
		if volume, err = create(ctx, s, provisioned(name, claim, class)); err != nil {
			return err
		}
		spend()
	}
	return s.bindClaim(ctx, claim, volume, inUse)
}

// classFor is nil for a claim that asks for no class, or for one that does not exist.
func classFor(claim *corev1.PersistentVolumeClaim, classes []*storagev1.StorageClass) *storagev1.StorageClass {
	name := volumehelpers.GetPersistentVolumeClaimClass(claim)
	if len(classes) == 0 && (name != "" || !volumehelpers.PersistentVolumeClaimHasClass(claim)) {
		return imaginaryClass
	}
	if at := slices.IndexFunc(classes, func(class *storagev1.StorageClass) bool { return class.Name == name }); at >= 0 {
		return classes[at]
	}
	return nil
}

// defaultClass is the newest of the classes, which are in order of age, that is marked as the default.
func defaultClass(classes []*storagev1.StorageClass) *storagev1.StorageClass {
	for _, class := range slices.Backward(classes) {
		if volumeutil.IsDefaultAnnotation(class.ObjectMeta) {
			return class
		}
	}
	return nil
}

// bindClaim makes the next of the writes that tie a claim and its volume together, and grows the volume when asked to.
func (s *Set) bindClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume, inUse bool) error {
	bound, changed, err := volumehelpers.GetBindVolumeToClaim(volume, claim)
	if err != nil {
		return err
	}
	if wanted := claim.Spec.Resources.Requests.Storage(); s.grows(claim) && wanted.Cmp(*volume.Spec.Capacity.Storage()) > 0 {
		bound.Spec.Capacity[corev1.ResourceStorage], changed = *wanted, true
	}
	if changed {
		bound.Spec.ClaimRef.ResourceVersion = "" // Nothing reads it, and it differs between backends.
		if volume, err = update(ctx, s, bound); err != nil {
			return err
		}
	}
	if metav1.HasAnnotation(claim.ObjectMeta, volumehelpers.AnnBindCompleted) {
		return s.reportClaim(ctx, claim, corev1.ClaimBound, volume, inUse)
	}
	claim = claim.DeepCopy()
	if claim.Spec.VolumeName == "" {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volumehelpers.AnnBoundByController, "yes")
	}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volumehelpers.AnnBindCompleted, "yes")
	claim.Spec.VolumeName = volume.Name
	return save(ctx, s, claim)
}

// grows reports whether a bound claim asks for more than it has, of a class that allows that.
func (s *Set) grows(claim *corev1.PersistentVolumeClaim) bool {
	class := cached[*storagev1.StorageClass](s, "", volumehelpers.GetPersistentVolumeClaimClass(claim))
	return claim.Status.Phase == corev1.ClaimBound && class != nil && ptr.Deref(class.AllowVolumeExpansion, false) &&
		claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0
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

// reportClaim keeps a claim's status true to its volume, which is nil unless it is bound.
func (s *Set) reportClaim(ctx context.Context, stored *corev1.PersistentVolumeClaim, phase corev1.PersistentVolumeClaimPhase, volume *corev1.PersistentVolume, inUse bool) error {
	claim := stored.DeepCopy()
	status := &claim.Status
	switch {
	case volume == nil:
		status.AccessModes, status.Capacity = nil, nil
	case status.Phase != phase || s.grows(stored):
		status.AccessModes, status.Capacity = volume.Spec.AccessModes, volume.Spec.Capacity
	default:
		status.AccessModes = volume.Spec.AccessModes
	}
	if status.Phase = phase; phase == corev1.ClaimBound {
		status.Conditions = withUnused(status.Conditions, !inUse, s.stamp())
	}
	if equality.Semantic.DeepEqual(*status, stored.Status) {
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
	if !deleting(volume) && !hasFinalizer(volume, volumeProtection) {
		return s.patchMetadata(ctx, e, "finalizers", append(slices.Clone(volume.Finalizers), volumeProtection))
	}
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
		var stored *corev1.PersistentVolumeClaim
		if claim != nil {
			stored, _ = claim.obj.(*corev1.PersistentVolumeClaim)
		}
		switch {
		case stored == nil || stored.UID != ref.UID:
			phase = corev1.VolumeReleased
		case stored.Spec.VolumeName == "":
			return nil // The claim has yet to take it.
		case stored.Spec.VolumeName == volume.Name:
			phase = corev1.VolumeBound
		case metav1.HasAnnotation(volume.ObjectMeta, volumehelpers.AnnDynamicallyProvisioned) &&
			volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
			phase = corev1.VolumeReleased
		default:
			return save(ctx, s, unbound(volume))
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

// unbound is a volume whose claim took another. A reservation made by hand keeps the claim's name.
func unbound(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	volume = volume.DeepCopy()
	volume.Spec.ClaimRef.UID = ""
	if metav1.HasAnnotation(volume.ObjectMeta, volumehelpers.AnnBoundByController) {
		volume.Spec.ClaimRef = nil
		delete(volume.Annotations, volumehelpers.AnnBoundByController)
	}
	return volume
}
