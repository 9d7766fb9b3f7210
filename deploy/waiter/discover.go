package waiter

import (
	"context"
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
