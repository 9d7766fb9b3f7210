package registry

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/feature"
	basecompatibility "k8s.io/component-base/compatibility"

	"github.com/applysim/applysim/sim/backend"
)

// EffectiveVersion is the linked Kubernetes code, emulating this process's release.
func EffectiveVersion() basecompatibility.EffectiveVersion {
	return compatibility.DefaultComponentGlobalsRegistry.EffectiveVersionFor(basecompatibility.DefaultKubeComponent)
}

// Emulate settles the process's release, and gives it that release's feature gates, APIs and CEL libraries.
func Emulate(wanted backend.Release) error {
	if _, err := backend.Settle(wanted); err != nil {
		return err
	}
	return emulate()
}

var emulate = sync.OnceValue(func() error {
	release := backend.CurrentRelease()
	if release == backend.Latest {
		return nil
	}
	emulated := version.MajorMinor(1, uint(release))
	effective := EffectiveVersion().(basecompatibility.MutableEffectiveVersion)
	effective.SetEmulationVersion(emulated)
	// Upstream's emulation stops this at its floor, which would let CEL use the libraries of one release too many.
	effective.SetMinCompatibilityVersion(emulated.SubtractMinor(1))
	return feature.DefaultMutableFeatureGate.SetEmulationVersion(emulated)
})
