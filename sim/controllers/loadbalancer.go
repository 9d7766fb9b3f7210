package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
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

// syncIngress gives an Ingress its address. While a cluster has no IngressClass,
// an imaginary controller serves every class.
func (s *Set) syncIngress(ctx context.Context, e *entry, ingress *networkingv1.Ingress) error {
	if len(ingress.Status.LoadBalancer.Ingress) > 0 || deleting(ingress) || s.heldUp(e, e.born) {
		return nil
	}
	if name := ingress.Spec.IngressClassName; name != nil {
		classes, err := everyOne[*networkingv1.IngressClass](ctx, s)
		if err != nil || len(classes) > 0 && cached[*networkingv1.IngressClass](s, "", *name) == nil {
			s.await(e, ingressClasses.ref("", ""))
			return err
		}
	}
	ingress = ingress.DeepCopy()
	ingress.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: address(loadBalancerAddresses, e.ref.String())}}
	return s.updateStatus(ctx, ingress, ingressController)
}

// heldUp reports whether [Set.SetPods] still keeps a claim, Service or Ingress waiting.
func (s *Set) heldUp(e *entry, since time.Time) bool {
	b := s.behaviours[e.ref]
	return b.Stuck != "" || s.waitUntil(e, since.Add(b.ReadyAfter))
}
