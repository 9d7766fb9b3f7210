package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apiserver/pkg/features"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	"k8s.io/kubernetes/pkg/capabilities"
	kubefeatures "k8s.io/kubernetes/pkg/features"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory/internal/baseline"
)

// process holds the settings of the first cluster, with which the shared handlers are built.
var process struct {
	once sync.Once
	wide processWide
	err  error
}

type processWide struct {
	featureGates, runtimeConfig map[string]bool
	forbidPrivileged            bool
}

// Adopt gives the process the settings that its clusters cannot each have their own of. After
// the first call, it refuses any others. The settings must have passed Check.
func Adopt(settings backend.Server) error {
	wanted := processWide{map[string]bool{}, map[string]bool{}, settings.ForbidPrivileged}
	maps.Copy(wanted.featureGates, settings.FeatureGates)
	maps.Copy(wanted.runtimeConfig, settings.RuntimeConfig)
	process.once.Do(func() {
		process.wide = wanted
		process.err = wanted.apply()
	})
	if !reflect.DeepEqual(process.wide, wanted) {
		return errors.New("an earlier memory cluster of this process has other feature gates, runtime config or rule on privileged containers; " +
			"Kubernetes keeps those in package variables, so use a process for each")
	}
	return process.err
}

func (p processWide) apply() error {
	capabilities.ResetForTest() // Nothing else undoes an earlier use of the default.
	capabilities.Setup(!p.forbidPrivileged, 0)
	if jsonpatch.AccumulatedCopySizeLimit == 0 {
		jsonpatch.AccumulatedCopySizeLimit = MaxRequestBytes // A program's own limit is left alone.
	}
	if len(p.featureGates)+len(p.runtimeConfig) == 0 {
		return nil
	}
	if err := feature.DefaultMutableFeatureGate.SetFromMap(p.featureGates); err != nil {
		return err
	}
	versions, err := discover()
	if err == nil {
		baseline.Serve(versions)
	}
	return err
}

// Check refuses the feature gates and runtime config that kube-apiserver would, and those that would not have their effect.
func Check(settings backend.Server) (err error) {
	if len(settings.RuntimeConfig) > 0 {
		_, err = enabledBy(settings.RuntimeConfig)
	}
	return cmp.Or(checkGates(settings.FeatureGates), err)
}

// unmodelledGates turn on something in the parts of kube-apiserver that the memory backend replaces.
var unmodelledGates = []featuregate.Feature{
	features.CBORServingAndStorage, features.ShardedListAndWatch, features.StorageVersionAPI, kubefeatures.CoordinatedLeaderElection,
}

func checkGates(gates map[string]bool) error {
	if len(gates) == 0 {
		return nil
	}
	trial := feature.DefaultMutableFeatureGate.DeepCopy()
	if err := trial.SetFromMap(gates); err != nil {
		return fmt.Errorf("kube-apiserver %s refuses the feature gates: %w", backend.CurrentRelease(), err)
	}
	if on := slices.IndexFunc(unmodelledGates, trial.Enabled); on >= 0 {
		return fmt.Errorf("the feature gate %s is not modelled by applysim's memory backend, and must be false", unmodelledGates[on])
	}
	return nil
}
