package controllers

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrNotModelled matches every [*Gap].
var ErrNotModelled = errors.New("not modelled")

// A Gap is what a real cluster would do to an object, and these controllers do not.
type Gap struct {
	// Controller is its name in kube-controller-manager, or that of another component.
	Controller string
	Object     Ref
	// Field is the path of what it would write. It is empty if it would make, delete or rewrite the object.
	Field []string
}

func (g *Gap) Error() string {
	part := ""
	if len(g.Field) > 0 {
		part = "." + strings.Join(g.Field, ".") + " of "
	}
	return fmt.Sprintf("%v: a real cluster's %s would act on %s%s", ErrNotModelled, g.Controller, part, strings.TrimSuffix(g.Object.String(), "/"))
}

func (g *Gap) Unwrap() error { return ErrNotModelled }

// Gaps settles, and then says where an object may not be as a real cluster would
// have it. The object need not exist. With no name, it stands for the objects of
// its kind that a real cluster would add to the namespace.
func (s *Set) Gaps(ctx context.Context, of Ref) ([]*Gap, error) {
	s.bootstrapFor(ctx, path.Join("/apis", of.Group, "namespaces", of.Namespace))
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.settle(ctx); err != nil {
		return nil, err
	}
	var gaps []*Gap
	for _, o := range omissions[schema.GroupKind{Group: of.Group, Kind: of.Kind}] {
		if o.applies(s, of, s.cache.byRef[of]) {
			gaps = append(gaps, &Gap{Controller: o.controller, Object: of, Field: o.field})
		}
	}
	return gaps, nil
}

// mayHaveGap says whether a pod could have one in a cluster that has had no Node.
func mayHaveGap(pod *corev1.Pod) bool {
	return slices.ContainsFunc(omissions[schema.GroupKind{Kind: "Pod"}], func(o omission) bool {
		return o.decidesReadiness && !o.needsNodes && (o.needsSpec == nil || o.needsSpec(&pod.Spec))
	})
}

// readinessGap is the first gap that decides whether an object, or a pod of it, is ready.
func (s *Set) readinessGap(e *entry) *Gap {
	for _, o := range omissions[e.resource.groupVersionKind().GroupKind()] {
		if o.decidesReadiness && o.applies(s, e.ref, e) {
			return &Gap{Controller: o.controller, Object: e.ref, Field: o.field}
		}
	}
	hasNodes := len(s.deletedNodes)+len(s.cache.byKind[nodes.ref("", "")]) > 0
	dependents := s.cache.dependents[e.obj.GetUID()]
	if !hasNodes && s.cache.unusualPods == 0 && len(dependents) == int(s.cache.podsOf(e.obj).all) {
		return nil // They are all pods, and no pod has a gap.
	}
	for _, dependent := range dependents {
		// Ranks fall on the way from a workload to its pods, so a cycle of owners ends too.
		if isWorkload := e.resource.rank < otherRank; isWorkload && dependent.resource.rank < e.resource.rank {
			if gap := s.readinessGap(dependent); gap != nil {
				return gap
			}
		}
	}
	return nil
}
