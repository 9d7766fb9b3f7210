package waiter

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/deploy/internal/kinds"
	"github.com/applysim/applysim/deploy/internal/mapper"
)

// wellKnown holds the kinds with a judgement of their own, at the version that
// it reads. They need no discovery.
var wellKnown = map[schema.GroupKind]mapper.Resource{
	kinds.Deployment:            inNamespace(kinds.Deployment, "deployments"),
	kinds.StatefulSet:           inNamespace(kinds.StatefulSet, "statefulsets"),
	kinds.DaemonSet:             inNamespace(kinds.DaemonSet, "daemonsets"),
	kinds.ReplicaSet:            inNamespace(kinds.ReplicaSet, "replicasets"),
	kinds.Job:                   inNamespace(kinds.Job, "jobs"),
	kinds.ReplicationController: inNamespace(kinds.ReplicationController, "replicationcontrollers"),
	kinds.Pod:                   inNamespace(kinds.Pod, "pods"),
	kinds.PersistentVolumeClaim: inNamespace(kinds.PersistentVolumeClaim, "persistentvolumeclaims"),
	kinds.Service:               inNamespace(kinds.Service, "services"),
	kinds.Ingress:               inNamespace(kinds.Ingress, "ingresses"),
	kinds.Namespace:             {GroupVersionKind: kinds.Namespace.WithVersion("v1"), Plural: "namespaces"},
	kinds.CRD:                   {GroupVersionKind: kinds.CRD.WithVersion("v1"), Plural: "customresourcedefinitions"},
}

func inNamespace(kind schema.GroupKind, plural string) mapper.Resource {
	return mapper.Resource{GroupVersionKind: kind.WithVersion("v1"), Plural: plural, Namespaced: true}
}

// locate asks about a kind that is missing once a round.
func (p *poll) locate(ctx context.Context, kind schema.GroupKind) (mapper.Resource, error) {
	if where, known := wellKnown[kind]; known {
		return where, nil
	}
	if err := p.missing[kind]; err != nil {
		return mapper.Resource{}, err
	}
	where, err := p.resources.Find(ctx, kind.WithVersion(""))
	p.missing[kind] = err
	return where, err
}

// unserved judges an object whose kind the server does not serve. That is as
// likely a typo in the Ref as a CRD that has gone, so absence takes evidence.
func (p *poll) unserved(ref Ref) Status {
	reason := "the server does not serve " + ref.groupKind().String()
	switch {
	case ref.Group == "":
		return failed("the core group has no such kind; name the kind's group")
	case kinds.IsBuiltin(ref.Group):
		return failed("%s, and no CRD can add it; check the kind and its group", reason)
	case !p.deletion:
		return pending("%s", reason)
	case ref.UID != "" || slices.ContainsFunc(p.targets, func(t *target) bool {
		return t.ref.groupKind() == kinds.CRD && strings.HasSuffix(t.ref.Name, "."+ref.Group)
	}):
		return ready("gone: %s", reason)
	}
	return failed("%s; check the kind and its group or, if its CRD was deleted, give the object's UID", reason)
}

// expectsReadiness tells gateway.networking.k8s.io and any third party's group from
// the likes of networking.k8s.io and autoscaling.k8s.io, whose kinds report no Ready condition.
func expectsReadiness(group string) bool {
	for _, suffix := range []string{".apiserver.k8s.io", ".authorization.k8s.io", ".k8s.io"} {
		if name, found := strings.CutSuffix(group, suffix); found {
			return strings.Contains(name, ".")
		}
	}
	return strings.Contains(group, ".")
}
