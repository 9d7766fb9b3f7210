package registry

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	extensionsserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/version"
	genericserver "k8s.io/apiserver/pkg/server"
	serveroptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/server/resourceconfig"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	aggregatorscheme "k8s.io/kube-aggregator/pkg/apiserver/scheme"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory/internal/baseline"
)

// EnabledVersions are the group versions and resources that the process's runtime config enables.
var EnabledVersions = sync.OnceValue(func() *serverstorage.ResourceConfig {
	config, err := enabledBy(process.wide.runtimeConfig)
	utilruntime.Must(err) // Check has passed it.
	return config
})

func enabledBy(runtimeConfig map[string]bool) (*serverstorage.ResourceConfig, error) {
	known := schemes{legacyscheme.Scheme, extensionsserver.Scheme, aggregatorscheme.Scheme}
	config := serverstorage.NewResourceConfig()
	config.DisableVersions(known.PrioritizedVersionsAllGroups()...)
	for _, each := range baseline.Recorded() {
		config.EnableVersions(each.GroupVersion)
	}
	config.DisableResources(baseline.Later()...)
	options := serveroptions.NewAPIEnablementOptions()
	for key, on := range runtimeConfig {
		// kube-apiserver takes each of these for the whole core group. One resource of it is "/v1/podtemplates".
		if rest := strings.TrimPrefix(key, "api/"); rest == "v1" || strings.HasPrefix(rest, "v1/") {
			key = "/v1"
		}
		options.RuntimeConfig[key] = strconv.FormatBool(on)
	}
	config, err := resourceconfig.MergeAPIResourceConfigs(config, options.RuntimeConfig, known)
	if err := utilerrors.NewAggregate(append(options.Validate(known), err)); err != nil {
		return nil, fmt.Errorf("kube-apiserver %s refuses the runtime config: %w", backend.CurrentRelease(), err)
	}
	if !config.ResourceEnabled(schema.GroupVersionResource{Version: "v1", Resource: "secrets"}) {
		return nil, fmt.Errorf("kube-apiserver %s does not start with a runtime config that turns off the core API", backend.CurrentRelease())
	}
	return config, nil
}

// schemes are those of the three servers inside kube-apiserver.
type schemes []*runtime.Scheme

func (all schemes) IsGroupRegistered(group string) bool {
	return slices.ContainsFunc(all, func(s *runtime.Scheme) bool { return s.IsGroupRegistered(group) })
}

func (all schemes) IsVersionRegistered(version schema.GroupVersion) bool {
	return slices.Contains(all.PrioritizedVersionsAllGroups(), version)
}

func (all schemes) PrioritizedVersionsAllGroups() (versions []schema.GroupVersion) {
	for _, s := range all {
		versions = append(versions, s.PrioritizedVersionsAllGroups()...)
	}
	return versions
}

func (all schemes) PrioritizedVersionsForGroup(group string) []schema.GroupVersion {
	return slices.DeleteFunc(all.PrioritizedVersionsAllGroups(), func(version schema.GroupVersion) bool { return version.Group != group })
}

// dropUnserved leaves in a group the resources that are enabled, and that this release still has.
func dropUnserved(group string, info groupInfo) error {
	for name, resources := range info.VersionedResourcesStorageMap {
		for resource := range resources {
			parent, _, _ := strings.Cut(resource, "/")
			version := schema.GroupVersion{Group: group, Version: name}
			if !EnabledVersions().ResourceEnabled(version.WithResource(parent)) || slices.Contains(baseline.Later(), version.WithResource(resource)) {
				delete(resources, resource)
			}
		}
	}
	expiry, err := genericserver.NewResourceExpirationEvaluator(EffectiveVersion().EmulationVersion())
	if err != nil {
		return err
	}
	return expiry.RemoveUnavailableKinds(group, info.Scheme, info.VersionedResourcesStorageMap, EnabledVersions())
}

// versionsOf lists a group's versions, most preferred first.
func versionsOf(group string, info groupInfo) (versions []schema.GroupVersion) {
	for _, name := range slices.SortedFunc(maps.Keys(info.VersionedResourcesStorageMap), func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) }) {
		versions = append(versions, schema.GroupVersion{Group: group, Version: name})
	}
	return versions
}

// discover builds every handler, and asks what it serves. The baseline spares a process with default settings that work.
func discover() (served []baseline.Version, err error) {
	for _, each := range providers {
		info, err := groupStorage(each.group)
		if err != nil {
			return nil, err
		}
		for _, version := range versionsOf(each.group, info) {
			routes, err := Routes(version)
			if err != nil {
				return nil, err
			}
			reply, list := httptest.NewRecorder(), metav1.APIResourceList{}
			routes.Dispatch(reply, httptest.NewRequest(http.MethodGet, path.Join(rootOf(each.group), version.String()), nil))
			if err := json.Unmarshal(reply.Body.Bytes(), &list); err != nil {
				return nil, fmt.Errorf("discovering %s: %w", version, err)
			}
			served = append(served, baseline.Version{GroupVersion: version, Resources: list.APIResources})
		}
	}
	return served, nil
}

func rootOf(group string) string {
	if group == "" {
		return genericserver.DefaultLegacyAPIPrefix
	}
	return genericserver.APIGroupPrefix
}
