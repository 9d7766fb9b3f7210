package applier

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/internal/crd"
	"github.com/applysim/applysim/deploy/internal/kinds"
	"github.com/applysim/applysim/deploy/internal/mapper"
)

// inServedVersion makes a request in the kind's version if that is served, and
// else in one that is. An object is the same in all of them. It fails with a
// [*meta.NoKindMatchError] only if discovery, asked afresh, has none.
func (t *task) inServedVersion(ctx context.Context, kind schema.GroupVersionKind, request func(mapper.Resource) error) error {
	stale := false
	return t.untilSettled(ctx, func() (err error) {
		var resource mapper.Resource
		if !stale {
			resource, err = t.mapping(ctx, kind)
		}
		if stale || kind.Version != "" && meta.IsNoMatchError(err) {
			resource, err = t.remap(ctx, kind.GroupKind())
		}
		stale = true
		if err != nil {
			return noSuchPath(err)
		}
		return request(resource)
	})
}

// remap finds the preferred version anew. The mapper of a client that we were
// given cannot be made to forget, so there the kind's CRD decides.
func (t *task) remap(ctx context.Context, kind schema.GroupKind) (resource mapper.Resource, err error) {
	if t.rediscover != nil {
		err = t.send(ctx, func(ctx context.Context) (err error) {
			resource, err = t.rediscover(ctx, kind)
			return err
		})
		return resource, err
	}
	if resource, err = t.mapping(ctx, kind.WithVersion("")); err != nil || kinds.IsBuiltin(kind.Group) {
		return resource, err
	}
	live, err := t.readCRD(ctx, resource)
	if err != nil && !apierrors.IsForbidden(err) {
		return resource, err
	}
	if live == nil || len(crd.Served(live)) == 0 {
		return resource, &meta.NoKindMatchError{GroupKind: kind}
	}
	return t.mapping(ctx, crd.Served(live)[0])
}

// find reads an object in whichever version is served. It returns nil for one that is absent.
func (t *task) find(ctx context.Context, ref Ref) (live *object, err error) {
	err = t.inServedVersion(ctx, ref.GroupVersionKind, func(resource mapper.Resource) (err error) {
		if ref.GroupVersionKind = resource.GroupVersionKind; !resource.Namespaced {
			ref.Namespace = ""
		}
		live, err = t.getAt(ctx, ref)
		return err
	})
	return live, err
}

// findAll lists a kind in whichever version is served, in each of the namespaces if it has any.
func (t *task) findAll(ctx context.Context, kind schema.GroupVersionKind, selector labels.Selector, namespaces ...string) (all []*object, err error) {
	err = t.inServedVersion(ctx, kind, func(resource mapper.Resource) error {
		if all = nil; !resource.Namespaced {
			namespaces = []string{metav1.NamespaceAll}
		}
		for _, namespace := range namespaces {
			found, err := t.list(ctx, resource.GroupVersionKind, client.ListOptions{Namespace: namespace, LabelSelector: selector})
			if err != nil {
				return err
			}
			all = append(all, found...)
		}
		return nil
	})
	return all, err
}

// isUninstalled proves that a kind which discovery omits has no objects:
// neither a CRD nor an aggregated API stands behind it. Discovery alone proves
// nothing, since it can fail in part, and a CRD can serve no version.
func (t *task) isUninstalled(ctx context.Context, kind schema.GroupKind) bool {
	if kinds.IsBuiltin(kind.Group) {
		return false
	}
	crds, err := t.findAll(ctx, kinds.CRD.WithVersion("v1"), nil)
	if err != nil || slices.ContainsFunc(crds, func(live *object) bool { return crd.Kind(live) == kind }) {
		return false
	}
	services, err := t.findAll(ctx, kinds.APIService.WithVersion("v1"), nil)
	return (err == nil || meta.IsNoMatchError(err)) && !slices.ContainsFunc(services, func(live *object) bool {
		return at(live.Object, "spec", "group") == kind.Group && at(live.Object, "spec", "service") != nil
	})
}
