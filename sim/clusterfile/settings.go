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
	return faults
}
