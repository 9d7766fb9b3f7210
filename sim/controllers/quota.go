package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	quotacore "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"
)

// countAliases are the object counts that a quota may name without "count/".
var countAliases = map[schema.GroupResource]corev1.ResourceName{
	{Resource: "configmaps"}:             corev1.ResourceConfigMaps,
	{Resource: "secrets"}:                corev1.ResourceSecrets,
	{Resource: "replicationcontrollers"}: corev1.ResourceReplicationControllers,
	{Resource: "resourcequotas"}:         corev1.ResourceQuotas,
}

// syncQuota keeps a quota's status. The server enforces only what that says, and
// adds to the usage as it admits objects, but never takes anything off.
func (s *Set) syncQuota(ctx context.Context, e *entry) error {
	if err := s.refresh(ctx, e); err != nil || e.removed {
		return err
	}
	s.await(e, Ref{Namespace: e.ref.Namespace})
	stored := e.obj.(*corev1.ResourceQuota)
	updated := stored.DeepCopy()
	updated.Status = corev1.ResourceQuotaStatus{Hard: stored.Spec.Hard, Used: corev1.ResourceList{}}
	for name := range stored.Spec.Hard {
		updated.Status.Used[name] = apiresource.Quantity{Format: apiresource.DecimalSI}
	}
	limited := quota.ResourceNames(stored.Spec.Hard)
	for _, item := range s.cache.byNamespace[e.ref.Namespace] {
		used, err := usage(updated, item)
		if err != nil {
			return err
		}
		updated.Status.Used = quota.Add(updated.Status.Used, quota.Mask(used, limited))
	}
	if equality.Semantic.DeepEqual(updated.Status, stored.Status) {
		return nil
	}
	return s.updateStatus(ctx, updated, controllerManager)
}

func usage(of *corev1.ResourceQuota, item *entry) (corev1.ResourceList, error) {
	obj := item.obj.(runtime.Object)
	var evaluator quota.Evaluator
	switch name := item.resource.GroupResource(); item.resource {
	case pods:
		// The clock is only for pods that outstay their deletionTimestamp, which none does here.
		pod := *obj.(*corev1.Pod)
		pod.DeletionTimestamp = nil
		obj, evaluator = &pod, quotacore.NewPodEvaluator(nil, clock.RealClock{})
	case services:
		evaluator = quotacore.NewServiceEvaluator(nil)
	case claims:
		evaluator = quotacore.NewPersistentVolumeClaimEvaluator(nil)
	default:
		evaluator = generic.NewObjectCountEvaluator(name, nil, countAliases[name])
	}
	if matches, err := evaluator.Matches(of, obj); !matches {
		return nil, err
	}
	return evaluator.Usage(obj)
}
