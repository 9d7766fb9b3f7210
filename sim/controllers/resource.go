package controllers

import (
	"path"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A resource is a kind of object, and where the server keeps it.
type resource struct {
	schema.GroupVersionResource
	kind       string
	namespaced bool
	// rank orders the queue: the lowest goes first.
	rank int
	// goType is set for the kinds whose content a controller reads. Of others only metadata is kept.
	goType reflect.Type
}

const otherRank = 20

var (
	crds           = modelled[crd](0, "apiextensions.k8s.io/v1", "customresourcedefinitions", false)
	nodes          = modelled[corev1.Node](1, "v1", "nodes", false)
	storageClasses = modelled[storagev1.StorageClass](2, "storage.k8s.io/v1", "storageclasses", false)
	volumes        = modelled[corev1.PersistentVolume](3, "v1", "persistentvolumes", false)
	claims         = modelled[corev1.PersistentVolumeClaim](4, "v1", "persistentvolumeclaims", true)
	pods           = modelled[corev1.Pod](5, "v1", "pods", true)
	quotas         = modelled[corev1.ResourceQuota](6, "v1", "resourcequotas", true)
	budgets        = modelled[policyv1.PodDisruptionBudget](6, "policy/v1", "poddisruptionbudgets", true)
	revisions      = modelled[appsv1.ControllerRevision](7, "apps/v1", "controllerrevisions", true)
	replicaSets    = modelled[appsv1.ReplicaSet](8, "apps/v1", "replicasets", true)
	deployments    = modelled[appsv1.Deployment](9, "apps/v1", "deployments", true)
	statefulSets   = modelled[appsv1.StatefulSet](10, "apps/v1", "statefulsets", true)
	daemonSets     = modelled[appsv1.DaemonSet](11, "apps/v1", "daemonsets", true)
	jobs           = modelled[batchv1.Job](12, "batch/v1", "jobs", true)
	services       = modelled[corev1.Service](13, "v1", "services", true)
	autoscalers    = modelled[autoscalingv2.HorizontalPodAutoscaler](otherRank, "autoscaling/v2", "horizontalpodautoscalers", true)
	ingresses      = modelled[networkingv1.Ingress](otherRank, "networking.k8s.io/v1", "ingresses", true)
	ingressClasses = modelled[networkingv1.IngressClass](otherRank, "networking.k8s.io/v1", "ingressclasses", false)
	clusterRoles   = modelled[rbacv1.ClusterRole](otherRank, "rbac.authorization.k8s.io/v1", "clusterroles", false)
	accounts       = modelled[corev1.ServiceAccount](otherRank, "v1", "serviceaccounts", true)
	configMaps     = modelled[corev1.ConfigMap](otherRank, "v1", "configmaps", true)
	secrets        = modelled[corev1.Secret](otherRank, "v1", "secrets", true)
	namespaces     = modelled[corev1.Namespace](otherRank+1, "v1", "namespaces", false)

	modelledResources = []*resource{
		crds, nodes, storageClasses, volumes, claims, pods, quotas, budgets, revisions,
		replicaSets, deployments, statefulSets, daemonSets, jobs, services, autoscalers,
		ingresses, ingressClasses, clusterRoles, accounts, configMaps, secrets, namespaces,
	}
)

func modelled[T any](rank int, apiVersion, plural string, namespaced bool) *resource {
	goType := reflect.TypeFor[T]()
	kind := goType.Name()
	if goType == reflect.TypeFor[crd]() {
		kind = "CustomResourceDefinition"
	}
	return &resource{
		GroupVersionResource: schema.FromAPIVersionAndKind(apiVersion, kind).GroupVersion().WithResource(plural),
		kind:                 kind, namespaced: namespaced, rank: rank, goType: goType,
	}
}

// resourceOf is for objects of the modelled kinds, which are all that controllers make or update.
func resourceOf(obj metav1.Object) *resource {
	goType := reflect.TypeOf(obj).Elem()
	return modelledResources[slices.IndexFunc(modelledResources, func(r *resource) bool { return r.goType == goType })]
}

func (r *resource) ref(namespace, name string) Ref {
	return Ref{Group: r.Group, Kind: r.kind, Namespace: namespace, Name: name}
}

func (r *resource) holds(ref Ref) bool { return ref.Group == r.Group && ref.Kind == r.kind }

func (r *resource) groupVersionKind() schema.GroupVersionKind {
	return r.GroupVersion().WithKind(r.kind)
}

// builtIn reports whether client-go has a type for the kind, so that it can travel as protobuf.
func (r *resource) builtIn() bool { return r.goType != nil && r != crds }

func (r *resource) blank() metav1.Object {
	if r.goType == nil {
		return &metav1.PartialObjectMetadata{}
	}
	return reflect.New(r.goType).Interface().(metav1.Object)
}

// path leaves out whichever of its arguments are empty.
func (r *resource) path(namespace, name, subresource string) string {
	if namespace != "" {
		namespace = "namespaces/" + namespace
	}
	return path.Join(groupVersionPath(r.GroupVersion()), namespace, r.Resource, name, subresource)
}

func groupVersionPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

// served is what a set has learnt about its cluster's resources.
type served struct {
	byName map[schema.GroupResource]*resource
	byKind map[schema.GroupKind]*resource
	// listed holds the resources that have been read in full.
	listed map[*resource]bool
}

func newServed() served {
	known := served{
		byName: map[schema.GroupResource]*resource{},
		byKind: map[schema.GroupKind]*resource{},
		listed: map[*resource]bool{},
	}
	for _, r := range modelledResources {
		known.byName[r.GroupResource()] = r
		known.byKind[r.groupVersionKind().GroupKind()] = r
	}
	return known
}

// learn returns the one value that stands for a resource, in the version last seen to work.
func (k served) learn(gvr schema.GroupVersionResource, kind string, namespaced bool) *resource {
	r := k.byName[gvr.GroupResource()]
	if r != nil && r.goType != nil {
		return r
	}
	if r == nil || r.kind != kind {
		r = &resource{kind: kind, rank: otherRank}
	}
	r.GroupVersionResource, r.namespaced = gvr, namespaced
	k.byName[gvr.GroupResource()] = r
	k.byKind[schema.GroupKind{Group: gvr.Group, Kind: kind}] = r
	return r
}

func (k served) forget(r *resource) {
	delete(k.byName, r.GroupResource())
	delete(k.byKind, r.groupVersionKind().GroupKind())
}

// resolve finds the resource of a kind, in the given version if it is served in that. It is nil if the server has none.
func (s *Set) resolve(kind schema.GroupVersionKind) (*resource, error) {
	if r := s.served.byKind[kind.GroupKind()]; r != nil {
		return r, nil
	}
	s.mapper.Forget() // A CRD may have been made unobserved.
	found, served := s.mapper.Served(kind.GroupKind(), kind.Version)
	if !served || !slices.Contains(found.Verbs, "get") {
		return nil, s.discoveryError()
	}
	return s.served.learn(found.GroupVersionResource, found.Kind, found.Namespaced), s.discoveryError()
}

// discoverAll finds every resource whose objects can be listed, watched and deleted.
func (s *Set) discoverAll() ([]*resource, error) {
	s.mapper.Forget()
	var all []*resource
	seen := map[schema.GroupResource]bool{}
	for _, group := range s.mapper.Groups() {
		for _, version := range group.Versions {
			for _, r := range s.mapper.In(schema.GroupVersion{Group: group.Name, Version: version.Version}) {
				if !seen[r.GroupResource()] && slices.Contains(r.Verbs, "watch") && slices.Contains(r.Verbs, "delete") {
					seen[r.GroupResource()] = true
					all = append(all, s.served.learn(r.GroupVersionResource, r.Kind, r.Namespaced))
				}
			}
		}
	}
	return all, s.discoveryError()
}

func (s *Set) discoveryError() error { return unlessAnswered(s.mapper.Err()) }
