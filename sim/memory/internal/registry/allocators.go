package registry

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/kubernetes/pkg/api/servicecidr"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/core/service/allocator"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	"k8s.io/kubernetes/pkg/registry/core/service/portallocator"
)

// Upstream's allocators choose at random. These count down from the top of
// the range, away from the low numbers that manifests pin, and do not reuse a
// number until they must, so that a recreated Service gets a new one.

// addressAllocator records each cluster IP as an IPAddress, as upstream's does.
type addressAllocator struct {
	ipallocator.Interface // Service storage calls nothing else

	cluster Cluster
	family  api.IPFamily
	asking  *api.Service
	last    netip.Addr
}

func (a *addressAllocator) IPFamily() api.IPFamily        { return a.family }
func (a *addressAllocator) DryRun() ipallocator.Interface { return dryRunAllocator{a} }

// ranges returns the ready ranges of its family, the default one first.
func (a *addressAllocator) ranges() ([]netip.Prefix, error) {
	all, err := a.cluster.Informers().Networking().V1().ServiceCIDRs().Lister().List(labels.Everything())
	var prefixes []netip.Prefix
	for _, serviceRange := range all {
		if serviceRange.DeletionTimestamp != nil || meta.IsStatusConditionFalse(serviceRange.Status.Conditions, networkingv1.ServiceCIDRConditionReady) {
			continue
		}
		for _, cidr := range serviceRange.Spec.CIDRs {
			if prefix, err := netip.ParsePrefix(cidr); err == nil && familyOf(prefix) == a.family {
				at := len(prefixes)
				if serviceRange.Name == "kubernetes" {
					at = 0
				}
				prefixes = slices.Insert(prefixes, at, prefix.Masked())
			}
		}
	}
	return prefixes, err
}

func familyOf(prefix netip.Prefix) api.IPFamily {
	if prefix.Addr().Is4() {
		return api.IPv4Protocol
	}
	return api.IPv6Protocol
}

func holding(prefixes []netip.Prefix, ip net.IP) bool {
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return servicecidr.PrefixContainsIP(p, servicecidr.IPToAddr(ip)) })
}

func (a *addressAllocator) Allocate(ip net.IP) error {
	prefixes, err := a.ranges()
	if err != nil {
		return err
	}
	if !holding(prefixes, ip) {
		return ipallocator.ErrMismatchedNetwork
	}
	return a.claim(ip.String())
}

func (a *addressAllocator) AllocateNext() (net.IP, error) {
	prefixes, err := a.ranges()
	if err != nil {
		return nil, err
	}
	for _, prefix := range prefixes {
		starts := []netip.Addr{broadcast(prefix)}
		if prefix.Contains(a.last) {
			starts = []netip.Addr{a.last, broadcast(prefix)}
		}
		for _, start := range starts {
			for next := start.Prev(); next.Compare(prefix.Addr()) > 0; next = next.Prev() {
				if err := a.claim(next.String()); !errors.Is(err, ipallocator.ErrAllocated) {
					a.last = next
					return next.AsSlice(), err
				}
			}
		}
	}
	return nil, ipallocator.ErrFull
}

func broadcast(prefix netip.Prefix) netip.Addr {
	address := prefix.Addr().AsSlice()
	for i, mask := range net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen()) {
		address[i] |= ^mask
	}
	last, _ := netip.AddrFromSlice(address)
	return last
}

func (a *addressAllocator) claim(ip string) error {
	if _, err := a.cluster.Informers().Networking().V1().IPAddresses().Lister().Get(ip); err == nil {
		return ipallocator.ErrAllocated
	}
	_, err := a.cluster.Client().NetworkingV1().IPAddresses().Create(context.Background(), &networkingv1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{Name: ip, Labels: map[string]string{
			networkingv1.LabelIPAddressFamily: string(a.family),
			networkingv1.LabelManagedBy:       ipallocator.ControllerName,
		}},
		Spec: networkingv1.IPAddressSpec{ParentRef: &networkingv1.ParentReference{Resource: "services", Namespace: a.asking.Namespace, Name: a.asking.Name}},
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return ipallocator.ErrAllocated
	}
	return err
}

func (a *addressAllocator) Release(ip net.IP) error {
	err := a.cluster.Client().NetworkingV1().IPAddresses().Delete(context.Background(), ip.String(), metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// dryRunAllocator, like upstream's, checks the range but not who holds an
// address, and hands out the network's own address.
type dryRunAllocator struct{ *addressAllocator }

func (dryRunAllocator) Release(net.IP) error { return nil }

func (d dryRunAllocator) Allocate(ip net.IP) error {
	prefixes, err := d.ranges()
	switch {
	case err != nil || holding(prefixes, ip):
		return err
	case len(prefixes) == 0:
		return ipallocator.ErrNotReady
	}
	return &ipallocator.ErrNotInRange{IP: ip, ValidRange: prefixes[0].String()}
}

func (d dryRunAllocator) AllocateNext() (net.IP, error) {
	prefixes, err := d.ranges()
	if err != nil || len(prefixes) == 0 {
		return nil, errors.Join(ipallocator.ErrNotReady, err)
	}
	return prefixes[0].Addr().AsSlice(), nil
}

func newPortAllocator(ports utilnet.PortRange) (*portallocator.PortAllocator, error) {
	return portallocator.New(ports, func(size int, spec string, _ int) (allocator.Interface, error) {
		return &countdown{Interface: allocator.NewAllocationMap(size, spec), size: size}, nil
	})
}

type countdown struct {
	allocator.Interface
	size int

	mu   sync.Mutex
	last int
}

func (c *countdown) AllocateNext() (int, bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for range c.size {
		c.last = (c.last + c.size - 1) % c.size
		if taken, err := c.Allocate(c.last); taken || err != nil {
			return c.last, taken, err
		}
	}
	return 0, false, nil
}
