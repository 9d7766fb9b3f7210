package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// syncLoadBalancer gives a LoadBalancer Service its address. The server takes
// the address away again when the type changes.
func (s *Set) syncLoadBalancer(ctx context.Context, e *entry, service *corev1.Service) error {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		e.balancedSince = time.Time{}
		return nil
	}
	if e.balancedSince.IsZero() {
		e.balancedSince = s.now
	}
	if len(service.Status.LoadBalancer.Ingress) > 0 || deleting(service) || s.heldUp(e, e.balancedSince) {
		return nil
	}
	service = service.DeepCopy()
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address(loadBalancerAddresses, service.Namespace, service.Name)}}
	return s.updateStatus(ctx, service, cloudManager)
}

// heldUp reports whether [Set.SetPods] still keeps a claim or Service waiting.
func (s *Set) heldUp(e *entry, since time.Time) bool {
	b := s.behaviours[e.ref]
	return b.Stuck != "" || s.waitUntil(e, since.Add(b.ReadyAfter))
}
