package clusterfile

import (
	"slices"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/internal/yamlfile"
	"github.com/applysim/applysim/sim/memory"
)

// addSettings takes one key at a time, so that a refusal has its line.
func (c *Cluster) addSettings(root yamlfile.Node, f file) (faults []error) {
	add := func(key string, set func(*backend.Server)) {
		next := c.Settings
		set(&next)
		if slices.Contains(slices.Concat(next.EnableAdmissionPlugins, next.DisableAdmissionPlugins), backend.ServiceAccounts) {
			faults = append(faults, root.At(key).Errorf(`the plugin %s has a key of its own, "serviceAccountAdmission"`, backend.ServiceAccounts))
		} else if err := memory.Check(next); err != nil {
			faults = append(faults, root.At(key).Errorf("%v", err))
		} else {
			c.Settings = next
		}
	}
	add("enableAdmissionPlugins", func(s *backend.Server) { s.EnableAdmissionPlugins = f.EnableAdmissionPlugins })
	add("disableAdmissionPlugins", func(s *backend.Server) { s.DisableAdmissionPlugins = f.DisableAdmissionPlugins })
	add("authorizationModes", func(s *backend.Server) { s.AuthorizationModes = f.AuthorizationModes })
	add("featureGates", func(s *backend.Server) { s.FeatureGates = f.FeatureGates })
	add("runtimeConfig", func(s *backend.Server) { s.RuntimeConfig = f.RuntimeConfig })
	c.Settings.ForbidPrivileged = f.AllowPrivileged != nil && !*f.AllowPrivileged
	if c.Settings.NodePorts.Set(f.NodePortRange) != nil {
		faults = append(faults, root.At("nodePortRange").Errorf("%q is not a range of ports such as 30000-32767", f.NodePortRange))
	}
	return faults
}
