// Package admit is one cluster's admission chain: kube-apiserver's default
// plugins in its order, with no goroutine and no cache lag.
package admit

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/dynamic"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/approval"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/ctbattest"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/signing"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/subjectrestriction"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	"k8s.io/kubernetes/plugin/pkg/admission/network/defaultingressclass"
	"k8s.io/kubernetes/plugin/pkg/admission/nodedeclaredfeatures"
	"k8s.io/kubernetes/plugin/pkg/admission/nodetaint"
	"k8s.io/kubernetes/plugin/pkg/admission/podresize"
	"k8s.io/kubernetes/plugin/pkg/admission/podtopologylabels"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/kubernetes/plugin/pkg/admission/scheduling/podgroupprotection"
	"k8s.io/kubernetes/plugin/pkg/admission/security/podsecurity"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/persistentvolume/resize"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/storageclass/setdefault"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/storageobjectinuseprotection"

	"github.com/applysim/applysim/sim/memory/internal/registry"
)

// A Cluster is what admission needs to know about the cluster that it guards.
type Cluster interface {
	registry.Cluster
	Dynamic() dynamic.Interface
	// Mapping finds the resource that serves a kind.
	Mapping(schema.GroupVersionKind) (*meta.RESTMapping, bool)
	// TypeConverter returns nil for a kind that is not served.
	TypeConverter(schema.GroupVersionKind) managedfields.TypeConverter
}

// upstream lists the plugins that run unchanged. The admission policies and
// ResourceQuota follow them, on upstream's evaluators without its workers.
var upstream = []struct {
	name     string
	register func(*admission.Plugins)
}{
	{lifecycle.PluginName, lifecycle.Register},
	{limitranger.PluginName, limitranger.Register},
	{serviceaccount.PluginName, serviceaccount.Register},
	{nodetaint.PluginName, nodetaint.Register},
	{podsecurity.PluginName, podsecurity.Register},
	{priority.PluginName, priority.Register},
	{defaulttolerationseconds.PluginName, defaulttolerationseconds.Register},
	{setdefault.PluginName, setdefault.Register},
	{storageobjectinuseprotection.PluginName, storageobjectinuseprotection.Register},
	{podgroupprotection.PluginName, podgroupprotection.Register},
	{resize.PluginName, resize.Register},
	{runtimeclass.PluginName, runtimeclass.Register},
	{approval.PluginName, approval.Register},
	{signing.PluginName, signing.Register},
	{ctbattest.PluginName, ctbattest.Register},
	{subjectrestriction.PluginName, subjectrestriction.Register},
	{defaultingressclass.PluginName, defaultingressclass.Register},
	{podtopologylabels.PluginName, podtopologylabels.Register},
	{nodedeclaredfeatures.PluginName, nodedeclaredfeatures.Register},
	{podresize.PluginName, podresize.Register},
}

// Plugins names the plugins that a chain can run.
func Plugins() []string {
	names := []string{mutating.PluginName, validating.PluginName, resourcequota.PluginName}
	for _, plugin := range upstream {
		names = append(names, plugin.name)
	}
	return names
}

var plugins = sync.OnceValue(func() *admission.Plugins {
	all := admission.NewPlugins()
	for _, plugin := range upstream {
		plugin.register(all)
	}
	return all
})

type chain struct {
	plugins registry.Admitter
	stamper *Stamper
}

// New returns a cluster's admission chain, with stamper at its end.
func New(cluster Cluster, stamper *Stamper) (registry.Admitter, error) {
	setUp := initializer.New(cluster.Client(), nil, cluster.Informers(), cluster.Authorizer(), feature.DefaultFeatureGate, registry.EffectiveVersion(), nil, nil)
	var all []admission.Interface
	for _, plugin := range upstream {
		if plugin.name == serviceaccount.PluginName && !cluster.Settings().ServiceAccountAdmission {
			continue
		}
		ready, err := plugins().InitPlugin(plugin.name, nil, setUp)
		if err != nil {
			return nil, fmt.Errorf("setting up admission: %w", err)
		}
		if plugin, ok := ready.(*serviceaccount.Plugin); ok {
			ready = accounts{plugin}
		}
		all = append(all, ready)
	}
	all = append(all, newPolicies(cluster), newWebhookWarning(cluster), newQuota(cluster))
	return chain{admission.NewChainHandler(all...), stamper}, nil
}

func (c chain) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	if err := c.plugins.Admit(ctx, a, o); err != nil {
		return err
	}
	if again := a.GetReinvocationContext(); again.ShouldReinvoke() {
		again.SetIsReinvoke()
		if err := c.plugins.Admit(ctx, a, o); err != nil {
			return err
		}
	}
	c.stamper.admit(ctx, a)
	return nil
}

func (c chain) Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	c.stamper.validate(ctx, a)
	return c.plugins.Validate(ctx, a, o)
}
