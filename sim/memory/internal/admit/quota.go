package admit

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	"k8s.io/client-go/util/retry"
	quotainstall "k8s.io/kubernetes/pkg/quota/v1/install"

	"github.com/applysim/applysim/sim/memory/internal/registry"
)

// quota is the ResourceQuota plugin: it checks a write against each quota's
// status, and charges it there.
type quota struct {
	*admission.Handler
	cluster       Cluster
	configuration func() (quotav1.Configuration, error)
	charging      sync.Mutex
}

func newQuota(cluster Cluster) (admission.Interface, error) {
	return &quota{
		Handler: admission.NewHandler(admission.Create, admission.Update), cluster: cluster,
		configuration: sync.OnceValues(func() (quotav1.Configuration, error) {
			return quotainstall.NewQuotaConfigurationForAdmission(cluster.Informers(), registry.EnabledVersions())
		}),
	}, nil
}

func (q *quota) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	resource := a.GetResource().GroupResource()
	if a.GetNamespace() == "" || resource == corev1.Resource("namespaces") && a.GetOperation() == admission.Create ||
		q.cluster.Informers().Sync(corev1.Resource("resourcequotas")) == 0 {
		return nil
	}
	configuration, err := q.configuration()
	if err != nil {
		return err
	}
	if _, ignored := configuration.IgnoredResources()[resource]; ignored {
		return nil
	}
	evaluator := generic.NewRegistry(configuration.Evaluators()).Get(resource)
	if evaluator == nil {
		evaluator = generic.NewObjectCountEvaluator(resource, nil, "")
	}
	if !evaluator.Handles(a) {
		return nil
	}
	q.charging.Lock()
	defer q.charging.Unlock()
	q.cluster.Informers().Sync(resourcev1.Resource("deviceclasses"))
	charged := map[string]bool{}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { return q.charge(ctx, a, evaluator, charged) })
}

// charge passes over the quotas that an earlier attempt has charged.
func (q *quota) charge(ctx context.Context, a admission.Attributes, evaluator quotav1.Evaluator, charged map[string]bool) error {
	listed, err := q.cluster.Informers().Core().V1().ResourceQuotas().Lister().ResourceQuotas(a.GetNamespace()).List(labels.Everything())
	if err != nil {
		return err
	}
	var before, copies []corev1.ResourceQuota
	for _, each := range listed {
		if !charged[each.Name] {
			before, copies = append(before, *each), append(copies, *each.DeepCopy())
		}
	}
	after, err := resourcequota.CheckRequest(copies, a, evaluator, nil)
	if err != nil || a.IsDryRun() {
		return err
	}
	for i := range after {
		if quotav1.Equals(before[i].Status.Used, after[i].Status.Used) {
			continue
		}
		if _, err := q.cluster.Client().CoreV1().ResourceQuotas(a.GetNamespace()).UpdateStatus(ctx, &after[i], metav1.UpdateOptions{}); err != nil {
			return err
		}
		charged[after[i].Name] = true
	}
	return nil
}
