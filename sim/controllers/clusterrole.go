package controllers

import (
	"context"
	"encoding/json"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// syncClusterRole gives an aggregated role the rules of those that it selects.
func (s *Set) syncClusterRole(ctx context.Context, e *entry, role *rbacv1.ClusterRole) error {
	if role.AggregationRule == nil {
		return nil
	}
	all, err := everyOne[*rbacv1.ClusterRole](ctx, s)
	if err != nil {
		return err
	}
	s.await(e, clusterRoles.ref("", ""))
	rules, err := aggregatedRules(role, all)
	if err != nil || equality.Semantic.DeepEqual(rules, role.Rules) {
		return err
	}
	// The real controller applies, and so comes to own the rules. The UID keeps a deleted role from being made again.
	applied := map[string]any{
		"apiVersion": clusterRoles.GroupVersion().String(), "kind": clusterRoles.kind,
		"metadata": map[string]any{"name": role.Name, "uid": role.UID},
	}
	if len(rules) > 0 {
		applied["rules"] = rules
	}
	body, err := json.Marshal(applied)
	if err != nil {
		return err
	}
	request := s.client.Patch(types.ApplyPatchType).AbsPath(clusterRoles.path("", role.Name, "")).Param("force", "true").Body(body)
	_, err = s.store(ctx, clusterRoles, role, roleAggregator, request)
	return err
}

func aggregatedRules(role *rbacv1.ClusterRole, all []*rbacv1.ClusterRole) ([]rbacv1.PolicyRule, error) {
	var rules []rbacv1.PolicyRule
	for _, by := range role.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&by)
		if err != nil {
			return nil, err
		}
		for _, other := range all {
			if other.Name == role.Name || !selector.Matches(labels.Set(other.Labels)) {
				continue
			}
			for _, rule := range other.Rules {
				if !slices.ContainsFunc(rules, func(had rbacv1.PolicyRule) bool { return sameRule(had, rule) }) {
					rules = append(rules, rule)
				}
			}
		}
	}
	return rules, nil
}

func sameRule(a, b rbacv1.PolicyRule) bool {
	return slices.Equal(a.Resources, b.Resources) && slices.Equal(a.Verbs, b.Verbs) && slices.Equal(a.APIGroups, b.APIGroups) &&
		slices.Equal(a.ResourceNames, b.ResourceNames) && slices.Equal(a.NonResourceURLs, b.NonResourceURLs)
}
