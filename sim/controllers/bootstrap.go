package controllers

import (
	"context"
	"strings"
	"sync/atomic"

	rbacv1 "k8s.io/api/rbac/v1"
)

// bootstrapFor does, before the first request that could tell, what a real cluster's
// controllers did when it was new. Most clusters never ask, and are spared the work.
func (s *Set) bootstrapFor(ctx context.Context, path string) {
	if strings.Contains(path, "/apis/"+rbacv1.GroupName+"/") {
		s.once(ctx, &s.rolesAggregated, s.aggregateBuiltIn)
	}
	if s.defaultAccounts && strings.Contains(path, "/namespaces/kube-") {
		s.once(ctx, &s.systemFurnished, s.furnishAll)
	}
}

// once tries again at the next request if the work fails. The request itself meets whatever is wrong with the server.
func (s *Set) once(ctx context.Context, done *atomic.Bool, work func(context.Context) error) {
	if done.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !done.Load() {
		err := work(ctx)
		done.Store(err == nil || refused(err))
		s.inbox.ring()
	}
}

// aggregateBuiltIn gives view, edit and admin their rules. Each takes those of the one before.
func (s *Set) aggregateBuiltIn(ctx context.Context) error {
	if err := s.listOnce(ctx, clusterRoles); err != nil {
		return err
	}
	for _, name := range []string{"view", "edit", "admin"} {
		if role := cached[*rbacv1.ClusterRole](s, "", name); role != nil {
			if err := s.syncClusterRole(ctx, s.entryOf(role), role); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Set) furnishAll(ctx context.Context) error {
	if err := s.listOnce(ctx, namespaces); err != nil {
		return err
	}
	for _, ns := range s.instances(namespaces, "") {
		if !deleting(ns.obj) {
			if err := s.furnish(ctx, ns); err != nil {
				return err
			}
		}
	}
	return nil
}
