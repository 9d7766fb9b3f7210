package applier

import "k8s.io/apimachinery/pkg/runtime/schema"

// The kinds that get treatment of their own.
var (
	claimKind       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	configMapKind   = schema.GroupKind{Kind: "ConfigMap"}
	definitionKind  = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	deploymentKind  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	jobKind         = schema.GroupKind{Group: "batch", Kind: "Job"}
	namespaceKind   = schema.GroupKind{Kind: "Namespace"}
	podKind         = schema.GroupKind{Kind: "Pod"}
	secretKind      = schema.GroupKind{Kind: "Secret"}
	serviceKind     = schema.GroupKind{Kind: "Service"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	volumeKind      = schema.GroupKind{Kind: "PersistentVolume"}
)

// A tier holds the kinds that later tiers depend on. Deleting goes in reverse.
type tier int

const (
	namespaceTier tier = iota
	definitionTier
	ordinaryTier
)

func tierOf(ref Ref) tier {
	switch ref.GroupKind() {
	case namespaceKind:
		return namespaceTier
	case definitionKind:
		return definitionTier
	}
	return ordinaryTier
}
