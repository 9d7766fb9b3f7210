package backend

import (
	"fmt"
	"net/netip"
	"slices"
)

// Server holds the settings of an API server. The zero value is envtest's.
type Server struct {
	// ServiceRanges is --service-cluster-ip-range: one range, or one of each IP
	// family with the default family first. Default: 10.0.0.0/24.
	ServiceRanges []netip.Prefix
	// ServiceAccountAdmission turns on the plugin that gives a pod its account and
	// token volume, and refuses it if the account does not exist.
	ServiceAccountAdmission bool
}

// Ranges is ServiceRanges, or the default if that is empty.
func (s Server) Ranges() []netip.Prefix {
	if len(s.ServiceRanges) == 0 {
		return []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")}
	}
	return s.ServiceRanges
}

// Equal reports whether two servers behave alike.
func (s Server) Equal(other Server) bool {
	return s.ServiceAccountAdmission == other.ServiceAccountAdmission && slices.Equal(s.Ranges(), other.Ranges())
}

// Check refuses the settings with which kube-apiserver would not start.
func (s Server) Check() error {
	const leastHostBits = 3
	for i, r := range s.ServiceRanges {
		switch {
		case !r.IsValid() || r.Addr().Is4In6():
			return fmt.Errorf("service range %s is neither IPv4 nor IPv6", r)
		case r != r.Masked():
			return fmt.Errorf("service range %s does not begin at its first address; write %s", r, r.Masked())
		case r.Addr().BitLen()-r.Bits() < leastHostBits:
			return fmt.Errorf("service range %s is too small; it must hold at least 8 addresses", r)
		case slices.ContainsFunc(s.ServiceRanges[:i], func(earlier netip.Prefix) bool { return earlier.Addr().Is4() == r.Addr().Is4() }):
			return fmt.Errorf("service range %s is the second of its IP family; add it as a ServiceCIDR object", r)
		}
	}
	return nil
}
