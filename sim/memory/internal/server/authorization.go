package server

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/authorization/union"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/auth/nodeidentifier"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/node"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory/internal/registry"
)

// An authorization is one mode's, or that of several.
type authorization interface {
	authorizer.Authorizer
	authorizer.RuleResolver
}

type composite struct {
	authorizer.Authorizer
	authorizer.RuleResolver
}

func (s *Server) authorize(ctx context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	if caller := a.GetUser(); caller != nil && slices.Contains(caller.GetGroups(), user.SystemPrivilegedGroup) {
		return authorizer.DecisionAllow, "", nil
	}
	return s.authorization().Authorize(ctx, a)
}

func newAuthorization(modes []string, informers registry.Informers) authorization {
	var authorizers []union.NamedAuthorizer
	var resolvers []authorizer.RuleResolver
	for _, mode := range modes {
		each := authorizationOf(mode, informers)
		authorizers, resolvers = append(authorizers, union.NamedAuthorizer{AuthorizerName: strings.ToLower(mode), Authorizer: each}), append(resolvers, each)
	}
	all, _ := union.New(authorizers...) // It refuses only a mode that is repeated, as the settings have.
	return composite{all, union.NewRuleResolvers(resolvers...)}
}

func authorizationOf(mode string, informers registry.Informers) authorization {
	switch mode {
	case backend.AlwaysAllow:
		return authorizerfactory.NewAlwaysAllowAuthorizer()
	case backend.AlwaysDeny:
		return authorizerfactory.NewAlwaysDenyAuthorizer()
	case backend.Node:
		return newNodeAuthorization(informers)
	}
	v1 := informers.Rbac().V1()
	return rbac.New(
		&rbac.RoleGetter{Lister: v1.Roles().Lister()}, &rbac.RoleBindingLister{Lister: v1.RoleBindings().Lister()},
		&rbac.ClusterRoleGetter{Lister: v1.ClusterRoles().Lister()}, &rbac.ClusterRoleBindingLister{Lister: v1.ClusterRoleBindings().Lister()})
}

// newNodeAuthorization draws upstream's graph afresh for each request of a node, so that it never lags.
func newNodeAuthorization(informers registry.Informers) authorization {
	nodes, rules := nodeidentifier.NewDefaultNodeIdentifier(), bootstrappolicy.NodeRules()
	authorize := func(ctx context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
		if _, isNode := nodes.NodeIdentity(a.GetUser()); !isNode {
			return authorizer.DecisionNoOpinion, "", nil
		}
		return node.NewAuthorizer(nodeGraph(informers), nodes, rules).Authorize(ctx, a)
	}
	return composite{authorizer.AuthorizerFunc(authorize), node.NewAuthorizer(node.NewGraph(), nodes, rules)}
}

func nodeGraph(informers registry.Informers) *node.Graph {
	graph := node.NewGraph()
	forEach(informers.Core().V1().Pods().Informer(), func(pod *corev1.Pod) {
		if pod.Spec.NodeName != "" {
			graph.AddPod(pod)
		}
	})
	forEach(informers.Core().V1().PersistentVolumes().Informer(), graph.AddPV)
	forEach(informers.Storage().V1().VolumeAttachments().Informer(), func(each *storagev1.VolumeAttachment) {
		graph.AddVolumeAttachment(each.Name, each.Spec.NodeName)
	})
	forEach(informers.Resource().V1().ResourceSlices().Informer(), func(each *resourcev1.ResourceSlice) {
		if each.Spec.NodeName != nil {
			graph.AddResourceSlice(each.Name, *each.Spec.NodeName)
		}
	})
	forEach(informers.Certificates().V1().PodCertificateRequests().Informer(), graph.AddPodCertificateRequest)
	return graph
}

func forEach[T any](informer cache.SharedIndexInformer, visit func(T)) {
	for _, each := range informer.GetIndexer().List() {
		visit(each.(T))
	}
}
