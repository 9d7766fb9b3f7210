// Package dataloss says whether a delete destroys more than a manifest can bring back.
package dataloss

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/deploy/internal/kinds"
)

// HoldsData says whether data goes when the object is deleted with that propagation.
func HoldsData(live *unstructured.Unstructured, propagation metav1.DeletionPropagation) bool {
	switch live.GroupVersionKind().GroupKind() {
	case kinds.PersistentVolumeClaim, kinds.PersistentVolume, kinds.Namespace, kinds.CRD:
		return true
	case kinds.StatefulSet:
		policy, _, _ := unstructured.NestedString(live.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
		return propagation != metav1.DeletePropagationOrphan && policy == string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType)
	}
	return false
}
