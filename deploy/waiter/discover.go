package waiter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	deploymentKind            = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	statefulSetKind           = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	daemonSetKind             = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	replicaSetKind            = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	jobKind                   = schema.GroupKind{Group: "batch", Kind: "Job"}
	replicationControllerKind = schema.GroupKind{Kind: "ReplicationController"}
	podKind                   = schema.GroupKind{Kind: "Pod"}
	claimKind                 = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	serviceKind               = schema.GroupKind{Kind: "Service"}
	namespaceKind             = schema.GroupKind{Kind: "Namespace"}
	definitionKind            = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// wellKnown holds the kinds with a judgement of their own, at the version that
// it reads. They need no discovery.
var wellKnown = map[schema.GroupKind]endpoint{
	deploymentKind:            {prefix: "/apis/apps/v1", resource: "deployments", namespaced: true},
	statefulSetKind:           {prefix: "/apis/apps/v1", resource: "statefulsets", namespaced: true},
	daemonSetKind:             {prefix: "/apis/apps/v1", resource: "daemonsets", namespaced: true},
	replicaSetKind:            {prefix: "/apis/apps/v1", resource: "replicasets", namespaced: true},
	jobKind:                   {prefix: "/apis/batch/v1", resource: "jobs", namespaced: true},
	replicationControllerKind: {prefix: "/api/v1", resource: "replicationcontrollers", namespaced: true},
	podKind:                   {prefix: "/api/v1", resource: "pods", namespaced: true},
	claimKind:                 {prefix: "/api/v1", resource: "persistentvolumeclaims", namespaced: true},
	serviceKind:               {prefix: "/api/v1", resource: "services", namespaced: true},
	namespaceKind:             {prefix: "/api/v1", resource: "namespaces"},
	definitionKind:            {prefix: "/apis/apiextensions.k8s.io/v1", resource: "customresourcedefinitions"},
}

var errNotServed = errors.New("the kind is not served")

// discover reads only the kind's own group, so a broken aggregated API
// elsewhere in the cluster does not disturb the wait.
func (r reader) discover(ctx context.Context, kind schema.GroupKind) (endpoint, error) {
	prefixes, err := r.versionPrefixes(ctx, kind.Group)
	if err != nil {
		return endpoint{}, fmt.Errorf("discover %s: %w", kind, err)
	}
	failure := errNotServed
	for _, prefix := range prefixes {
		var list metav1.APIResourceList
		if err := r.decode(ctx, prefix, "", &list); err != nil {
			if !apierrors.IsNotFound(err) || kind.Group == "" {
				failure = fmt.Errorf("discover %s: %w", kind, err)
			}
			continue
		}
		for _, resource := range list.APIResources {
			if resource.Kind != kind.Kind || strings.Contains(resource.Name, "/") {
				continue
			}
			hasStatus := slices.ContainsFunc(list.APIResources, func(other metav1.APIResource) bool { return other.Name == resource.Name+"/status" })
			return endpoint{prefix, resource.Name, resource.Namespaced, hasStatus && !isBuiltinGroup(kind.Group)}, nil
		}
	}
	return endpoint{}, failure
}

// versionPrefixes lists a group's paths. The server puts the preferred one first.
func (r reader) versionPrefixes(ctx context.Context, group string) ([]string, error) {
	if group == "" {
		return []string{"/api/v1"}, nil
	}
	var list metav1.APIGroupList
	if err := r.decode(ctx, "/apis", "", &list); err != nil {
		return nil, err
	}
	var prefixes []string
	for _, served := range list.Groups {
		if served.Name == group {
			for _, version := range served.Versions {
				prefixes = append(prefixes, "/apis/"+version.GroupVersion)
			}
		}
	}
	return prefixes, nil
}

// isBuiltinGroup tells networking.k8s.io from gateway.networking.k8s.io, whose
// kinds are custom resources.
func isBuiltinGroup(group string) bool {
	for _, suffix := range []string{".apiserver.k8s.io", ".authorization.k8s.io", ".k8s.io"} {
		if name, found := strings.CutSuffix(group, suffix); found {
			return !strings.Contains(name, ".")
		}
	}
	return !strings.Contains(group, ".")
}
