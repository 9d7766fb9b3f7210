package peers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	kubectl "k8s.io/kubectl/pkg/cmd/util"
	"sigs.k8s.io/cli-utils/pkg/apply"
	"sigs.k8s.io/cli-utils/pkg/apply/event"
	"sigs.k8s.io/cli-utils/pkg/common"
	"sigs.k8s.io/cli-utils/pkg/inventory"

	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

const (
	cliUtilsName  = "cli-utils"
	inventoryName = "applysim-inventory"
	// settleTime bounds the wait that follows each phase of an apply. It is for CRDs and namespaces, which the next phase needs.
	settleTime = 3 * time.Second
)

// CLIUtils is the applier of sigs.k8s.io/cli-utils, with its inventory in a ConfigMap. Its waiter is [Kstatus].
func CLIUtils() subject.Subject {
	return subject.Subject{
		Name: cliUtilsName, Version: versionOf("sigs.k8s.io/cli-utils"),
		Features: []scenario.Feature{
			scenario.Feature(scenario.ClientSide), scenario.Feature(scenario.ServerSide), scenario.FeatureForce, scenario.FeaturePrune,
			scenario.FeatureDryRun, scenario.FeatureOrdering, scenario.FeatureAdopt, scenario.FeatureConflicts, scenario.FeatureLastApplied,
			scenario.FeatureCustomResources, scenario.FeatureReason, scenario.FeaturePruneAcrossNamespaces,
		},
		Applier:     subject.ApplierFunc(cliUtilsApply),
		Bookkeeping: func(ref scenario.Ref) bool { return ref.Kind == "ConfigMap" && ref.Name == inventoryName },
	}
}

// clientGetter leads kubectl's factory to one cluster, and to no kubeconfig.
type clientGetter struct {
	config    *rest.Config
	discovery discovery.CachedDiscoveryInterface
	mapper    meta.RESTMapper
}

func (g clientGetter) ToRESTConfig() (*rest.Config, error)    { return rest.CopyConfig(g.config), nil }
func (g clientGetter) ToRESTMapper() (meta.RESTMapper, error) { return g.mapper, nil }
func (g clientGetter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.discovery, nil
}

func (g clientGetter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(*clientcmdapi.NewConfig(), &clientcmd.ConfigOverrides{})
}

func cliUtilsApplier(config *rest.Config) (*apply.Applier, error) {
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(kinds)
	factory := kubectl.NewFactory(clientGetter{config, cached, restmapper.NewDeferredDiscoveryRESTMapper(cached)})
	inventories, err := inventory.ClusterClientFactory{StatusPolicy: inventory.StatusPolicyNone}.NewClient(factory)
	if err != nil {
		return nil, err
	}
	return apply.NewApplierBuilder().WithFactory(factory).WithInventoryClient(inventories).Build()
}

func cliUtilsApply(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
	applier, err := cliUtilsApplier(request.Config)
	if err != nil {
		return nil, &subject.HarnessError{Err: err}
	}
	connected, err := connect(request.Cluster)
	if err != nil {
		return nil, err
	}
	// With NoPrune it would forget what an apply leaves out, so it always gets the whole set.
	objects := request.Objects
	if !request.Prune && request.Inventory != "" {
		objects = slices.Concat(request.Earlier, objects)
	}
	for _, each := range objects {
		if each.GetNamespace() == "" && mayBeNamespaced(connected, each) {
			each.SetNamespace(request.Namespace)
		}
	}
	record := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}
	record.SetName(inventoryName)
	record.SetNamespace(request.Namespace)
	record.SetLabels(map[string]string{common.InventoryLabel: setName})
	options := apply.ApplierOptions{
		ServerSideOptions: common.ServerSideOptions{
			ServerSideApply: request.Strategy == scenario.ServerSide, ForceConflicts: request.Force, FieldManager: request.FieldManager,
		},
		NoPrune: !request.Prune, InventoryPolicy: inventory.PolicyAdoptIfNoInventory, ReconcileTimeout: settleTime, PruneTimeout: settleTime,
	}
	if request.DryRun {
		options.DryRunStrategy = common.DryRunServer
	}
	var faults []error
	for each := range applier.Run(ctx, inventory.WrapInventoryInfoObj(record), objects, options) {
		faults = append(faults, faultIn(each))
	}
	return nil, errors.Join(faults...)
}

// faultIn takes an object that was not applied for a failure. One that was not pruned is one only if a request failed.
func faultIn(each event.Event) error {
	switch {
	case each.Type == event.ErrorType:
		return each.ErrorEvent.Err
	case each.Type == event.ValidationType:
		return each.ValidationEvent.Error
	case each.Type == event.ApplyType && each.ApplyEvent.Error != nil:
		return fmt.Errorf("%s: %w", each.ApplyEvent.Identifier, each.ApplyEvent.Error)
	case each.Type == event.PruneType && each.PruneEvent.Status == event.PruneFailed:
		return fmt.Errorf("%s: %w", each.PruneEvent.Identifier, each.PruneEvent.Error)
	}
	return nil
}
