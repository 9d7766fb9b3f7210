package backend

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Server holds the settings of an API server. The zero value is envtest's.
type Server struct {
	// Kubernetes is the release. One process answers for one, and zero is the process's own.
	Kubernetes Release
	// ServiceRanges is --service-cluster-ip-range: one range, or one of each IP
	// family with the default family first. Default: 10.0.0.0/24.
	ServiceRanges []netip.Prefix
	// ServiceAccountAdmission turns on the plugin that gives a pod its account and
	// token volume, and refuses it if the account does not exist.
	ServiceAccountAdmission bool
	// EnableAdmissionPlugins and DisableAdmissionPlugins add to and take from the plugins that are on by default.
	EnableAdmissionPlugins, DisableAdmissionPlugins []string
	// NodePorts is --service-node-port-range. Default: 30000-32767.
	NodePorts utilnet.PortRange
	// AuthorizationModes is --authorization-mode: any of Node, RBAC, AlwaysAllow and AlwaysDeny. Default: RBAC.
	AuthorizationModes []string

	// Kubernetes keeps the rest in package variables, so the memory clusters of one process must agree on them.

	// FeatureGates is --feature-gates.
	FeatureGates map[string]bool
	// RuntimeConfig is --runtime-config, with keys such as "resource.k8s.io/v1beta2" and "api/beta".
	RuntimeConfig map[string]bool
	// ForbidPrivileged is --allow-privileged=false.
	ForbidPrivileged bool
}

// The authorization modes that need no file.
const (
	Node        = "Node"
	RBAC        = "RBAC"
	AlwaysAllow = "AlwaysAllow"
	AlwaysDeny  = "AlwaysDeny"
)

// Modes is AuthorizationModes, or the default if that is empty.
func (s Server) Modes() []string {
	if len(s.AuthorizationModes) == 0 {
		return []string{RBAC}
	}
	return s.AuthorizationModes
}

// The admission plugins that applysim treats apart.
const (
	MutatingWebhooks   = "MutatingAdmissionWebhook"
	ValidatingWebhooks = "ValidatingAdmissionWebhook"
	ServiceAccounts    = "ServiceAccount"
)

// Disables reports whether an admission plugin that is on by default in kube-apiserver is off.
func (s Server) Disables(plugin string) bool {
	return slices.Contains(s.DisableAdmissionPlugins, plugin) || plugin == ServiceAccounts && !s.ServiceAccountAdmission
}

// Ports is NodePorts, or the default if that is empty.
func (s Server) Ports() utilnet.PortRange {
	return cmp.Or(s.NodePorts, utilnet.PortRange{Base: 30000, Size: 2768})
}

// Ranges is ServiceRanges, or the default if that is empty.
func (s Server) Ranges() []netip.Prefix {
	if len(s.ServiceRanges) == 0 {
		return []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")}
	}
	return s.ServiceRanges
}

// Flags gives kube-apiserver these settings. The names have no dashes before them.
func (s Server) Flags() map[string]string {
	var ranges []string
	for _, serviceRange := range s.Ranges() {
		ranges = append(ranges, serviceRange.String())
	}
	disabled := slices.Clone(s.DisableAdmissionPlugins)
	if !s.ServiceAccountAdmission {
		disabled = append(disabled, ServiceAccounts)
	}
	flags := map[string]string{
		"service-cluster-ip-range":  strings.Join(ranges, ","),
		"service-node-port-range":   s.Ports().String(),
		"enable-admission-plugins":  setFlag(s.EnableAdmissionPlugins),
		"disable-admission-plugins": setFlag(disabled),
		"authorization-mode":        strings.Join(s.Modes(), ","),
		"feature-gates":             mapFlag(s.FeatureGates),
		"runtime-config":            mapFlag(s.RuntimeConfig),
		"allow-privileged":          strconv.FormatBool(!s.ForbidPrivileged),
	}
	maps.DeleteFunc(flags, func(_, value string) bool { return value == "" })
	return flags
}

func setFlag(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ",")
}

func mapFlag(settings map[string]bool) string {
	var pairs []string
	for name, on := range settings {
		pairs = append(pairs, name+"="+strconv.FormatBool(on))
	}
	return setFlag(pairs)
}

// Equal reports whether two servers behave alike.
func (s Server) Equal(other Server) bool { return maps.Equal(s.Flags(), other.Flags()) }

// Check refuses the settings with which kube-apiserver would not start. The names of plugins, gates and APIs are left to the backend.
func (s Server) Check() error {
	return cmp.Or(s.checkRanges(), s.checkAdmission(), s.checkModes())
}

func (s Server) checkModes() error {
	for i, mode := range s.AuthorizationModes {
		if !slices.Contains([]string{Node, RBAC, AlwaysAllow, AlwaysDeny}, mode) {
			return fmt.Errorf("the authorization mode %q is not one of Node, RBAC, AlwaysAllow and AlwaysDeny", mode)
		}
		if slices.Index(s.AuthorizationModes, mode) < i {
			return fmt.Errorf("the authorization mode %s is repeated", mode)
		}
	}
	return nil
}

func (s Server) checkAdmission() error {
	if s.ServiceAccountAdmission && slices.Contains(s.DisableAdmissionPlugins, ServiceAccounts) ||
		!s.ServiceAccountAdmission && slices.Contains(s.EnableAdmissionPlugins, ServiceAccounts) {
		return errors.New("the admission plugin ServiceAccount is both enabled and disabled; it has a setting of its own")
	}
	for _, plugin := range s.EnableAdmissionPlugins {
		if s.Disables(plugin) {
			return fmt.Errorf("the admission plugin %s is both enabled and disabled", plugin)
		}
	}
	return nil
}

func (s Server) checkRanges() error {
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
