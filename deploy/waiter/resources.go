package waiter

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/deploy/internal/crd"
)

func checkClaim(claim *corev1.PersistentVolumeClaim) Status {
	if claim.Status.Phase == corev1.ClaimLost {
		return failed("is Lost: its volume no longer exists")
	}
	if claim.Status.Phase != corev1.ClaimBound {
		return pending("is Pending: no volume is bound")
	}
	// Bound says nothing of a larger request made since.
	requested, held := claim.Spec.Resources.Requests.Storage(), claim.Status.Capacity.Storage()
	if held.IsZero() || held.Cmp(*requested) >= 0 {
		return ready("is Bound")
	}
	switch resize := claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage]; resize {
	case corev1.PersistentVolumeClaimControllerResizeInfeasible, corev1.PersistentVolumeClaimNodeResizeInfeasible:
		// A refusal of some larger, earlier request says nothing of this one.
		if claim.Status.AllocatedResources.Storage().Cmp(*requested) == 0 {
			return failed("cannot grow from %s to %s: %s", held, requested, resize)
		}
	case corev1.PersistentVolumeClaimNodeResizePending:
		return pending("holds %s of the %s requested, until a pod mounts it", held, requested)
	}
	return pending("holds %s of the %s requested", held, requested)
}

func checkService(service *unstructured.Unstructured) Status {
	if serviceType, _, _ := unstructured.NestedString(service.Object, "spec", "type"); serviceType != string(corev1.ServiceTypeLoadBalancer) {
		return ready("needs no load balancer")
	}
	return checkAddress(service)
}

// checkAddress is for a Service or an Ingress, whose statuses are alike.
func checkAddress(object *unstructured.Unstructured) Status {
	for _, address := range mapsAt(object.Object, "status", "loadBalancer", "ingress") {
		if textOf(address, "ip") != "" || textOf(address, "hostname") != "" {
			return ready("its load balancer has an address")
		}
	}
	return pending("its load balancer has no address yet")
}

func checkNamespace(namespace *corev1.Namespace) Status {
	switch namespace.Status.Phase {
	case corev1.NamespaceActive:
		return ready("is Active")
	case corev1.NamespaceTerminating:
		return failed("is terminating")
	}
	return pending("is not Active yet")
}

func checkCRD(object *unstructured.Unstructured) Status {
	if status, stale := staleStatus(object); stale {
		return status
	}
	switch established, err := crd.Established(object, false); {
	case err != nil:
		return failed("%v", err)
	case established:
		return ready("is Established")
	}
	return pending("is not Established yet")
}
