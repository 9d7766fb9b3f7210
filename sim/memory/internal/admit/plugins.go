package admit

import (
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubernetes/plugin/pkg/admission/admit"
	"k8s.io/kubernetes/plugin/pkg/admission/alwayspullimages"
	"k8s.io/kubernetes/plugin/pkg/admission/antiaffinity"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/approval"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/ctbattest"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/signing"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/subjectrestriction"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
	"k8s.io/kubernetes/plugin/pkg/admission/deny"
	"k8s.io/kubernetes/plugin/pkg/admission/extendedresourcetoleration"
	"k8s.io/kubernetes/plugin/pkg/admission/gc"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	"k8s.io/kubernetes/plugin/pkg/admission/namespace/autoprovision"
	"k8s.io/kubernetes/plugin/pkg/admission/namespace/exists"
	"k8s.io/kubernetes/plugin/pkg/admission/network/defaultingressclass"
	"k8s.io/kubernetes/plugin/pkg/admission/network/denyserviceexternalips"
	"k8s.io/kubernetes/plugin/pkg/admission/nodedeclaredfeatures"
	"k8s.io/kubernetes/plugin/pkg/admission/noderestriction"
	"k8s.io/kubernetes/plugin/pkg/admission/nodetaint"
	"k8s.io/kubernetes/plugin/pkg/admission/podnodeselector"
	"k8s.io/kubernetes/plugin/pkg/admission/podresize"
	"k8s.io/kubernetes/plugin/pkg/admission/podtolerationrestriction"
	"k8s.io/kubernetes/plugin/pkg/admission/podtopologylabels"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/kubernetes/plugin/pkg/admission/scheduling/podgroupprotection"
	"k8s.io/kubernetes/plugin/pkg/admission/security/podsecurity"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/persistentvolume/resize"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/storageclass/setdefault"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/storageobjectinuseprotection"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory/internal/registry"
)

type plugin struct {
	name      string
	byDefault bool
	build     func(Cluster) (admission.Interface, error)
}

// plugins are in kube-apiserver's order.
var plugins = []plugin{
	upstream(admit.PluginName, false, admit.Register),
	upstream(autoprovision.PluginName, false, autoprovision.Register),
	upstream(lifecycle.PluginName, true, lifecycle.Register),
	upstream(exists.PluginName, false, exists.Register),
	upstream(antiaffinity.PluginName, false, antiaffinity.Register),
	upstream(limitranger.PluginName, true, limitranger.Register),
	{serviceaccount.PluginName, true, newAccounts},
	upstream(noderestriction.PluginName, false, noderestriction.Register),
	upstream(nodetaint.PluginName, true, nodetaint.Register),
	upstream(alwayspullimages.PluginName, false, alwayspullimages.Register),
	upstream(podsecurity.PluginName, true, podsecurity.Register),
	upstream(podnodeselector.PluginName, false, podnodeselector.Register),
	upstream(priority.PluginName, true, priority.Register),
	upstream(defaulttolerationseconds.PluginName, true, defaulttolerationseconds.Register),
	upstream(podtolerationrestriction.PluginName, false, podtolerationrestriction.Register),
	upstream(extendedresourcetoleration.PluginName, false, extendedresourcetoleration.Register),
	upstream(setdefault.PluginName, true, setdefault.Register),
	upstream(storageobjectinuseprotection.PluginName, true, storageobjectinuseprotection.Register),
	upstream(podgroupprotection.PluginName, true, podgroupprotection.Register),
	upstream(gc.PluginName, false, gc.Register),
	upstream(resize.PluginName, true, resize.Register),
	upstream(runtimeclass.PluginName, true, runtimeclass.Register),
	upstream(approval.PluginName, true, approval.Register),
	upstream(signing.PluginName, true, signing.Register),
	upstream(ctbattest.PluginName, true, ctbattest.Register),
	upstream(subjectrestriction.PluginName, true, subjectrestriction.Register),
	upstream(defaultingressclass.PluginName, true, defaultingressclass.Register),
	upstream(denyserviceexternalips.PluginName, false, denyserviceexternalips.Register),
	upstream(podtopologylabels.PluginName, true, podtopologylabels.Register),
	upstream(nodedeclaredfeatures.PluginName, true, nodedeclaredfeatures.Register),
	upstream(podresize.PluginName, true, podresize.Register),
	{mutating.PluginName, true, newMutatingPolicies},
	{backend.MutatingWebhooks, true, newMutatingWebhooks},
	{validating.PluginName, true, newValidatingPolicies},
	{backend.ValidatingWebhooks, true, newValidatingWebhooks},
	{resourcequota.PluginName, true, newQuota},
	upstream(deny.PluginName, false, deny.Register),
}

// configured are the plugins that do nothing without a configuration file, which applysim does not read.
var configured = []string{"EventRateLimit", "ImagePolicyWebhook"}

// upstream is a plugin that runs unchanged.
func upstream(name string, byDefault bool, register func(*admission.Plugins)) plugin {
	registered := sync.OnceValue(func() *admission.Plugins {
		only := admission.NewPlugins()
		register(only)
		return only
	})
	return plugin{name, byDefault, func(cluster Cluster) (admission.Interface, error) {
		return registered().InitPlugin(name, nil, initializerOf(cluster))
	}}
}

func initializerOf(cluster Cluster) admission.PluginInitializer {
	return initializer.New(cluster.Client(), nil, cluster.Informers(), cluster.Authorizer(), feature.DefaultFeatureGate, registry.EffectiveVersion(), nil, mapper{cluster: cluster})
}

// laterPlugins gives the first release of each plugin that the oldest one lacks.
var laterPlugins = map[string]backend.Release{nodedeclaredfeatures.PluginName: 35, podgroupprotection.PluginName: 36, podresize.PluginName: 36}

func (p plugin) exists() bool { return laterPlugins[p.name] <= backend.CurrentRelease() }

func (p plugin) isOn(settings backend.Server) bool {
	return p.exists() && p.byDefault && !settings.Disables(p.name) || slices.Contains(settings.EnableAdmissionPlugins, p.name)
}

// Plugins names those that are on by default in kube-apiserver, and the others.
func Plugins() (byDefault, others []string) {
	for _, each := range plugins {
		switch {
		case !each.exists():
		case each.byDefault:
			byDefault = append(byDefault, each.name)
		default:
			others = append(others, each.name)
		}
	}
	if backend.CurrentRelease() == 36 {
		byDefault = append(byDefault, "PodGroupWorkloadExists", "JobValidation") // Only this release has them, and they act on alpha features alone.
	}
	return byDefault, append(others, configured...)
}

// Check refuses settings that name a plugin which a chain cannot run.
func Check(settings backend.Server) error {
	for _, name := range slices.Concat(settings.EnableAdmissionPlugins, settings.DisableAdmissionPlugins) {
		switch {
		case slices.Contains(configured, name) && !settings.Disables(name):
			return fmt.Errorf("the admission plugin %s is not modelled by applysim's memory backend", name)
		case !slices.Contains(slices.Concat(Plugins()), name):
			return fmt.Errorf("the admission plugin %q is unknown", name)
		}
	}
	return nil
}

// A mapper has the one method that the plugins call.
type mapper struct {
	meta.RESTMapper
	cluster Cluster
}

func (m mapper) RESTMappings(kind schema.GroupKind, versions ...string) ([]*meta.RESTMapping, error) {
	for _, version := range versions {
		if mapping, served := m.cluster.Mapping(kind.WithVersion(version)); served {
			return []*meta.RESTMapping{mapping}, nil
		}
	}
	return nil, &meta.NoKindMatchError{GroupKind: kind, SearchedVersions: versions}
}
