package controllers

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/record"
	"k8s.io/kubernetes/pkg/controller/history"
	"k8s.io/kubernetes/pkg/controller/statefulset"
)

// A statefulSetPlan is the writes that upstream's controller would make in one look
// at a StatefulSet. It stands where the API client would and only takes notes,
// because upstream writes from many goroutines and in the order of Go's maps.
type statefulSetPlan struct {
	// Adoption, which is the rest of this interface, has happened already.
	history.Interface

	controllers *Set
	set         *appsv1.StatefulSet
	lineage     lineage
	// refusal, if set, is the answer to every write of a pod or a claim.
	refusal error

	mu              sync.Mutex
	written, doomed []*corev1.Pod
	claims          map[string]*corev1.PersistentVolumeClaim
	unusedRevisions []*appsv1.ControllerRevision
	status          appsv1.StatefulSetStatus
	// obstacle is why upstream stopped early, such as a claim that is being deleted.
	obstacle error
}

func (s *Set) planStatefulSet(ctx context.Context, set *appsv1.StatefulSet, all []*corev1.Pod, l lineage, refuseWith error) *statefulSetPlan {
	plan := &statefulSetPlan{
		controllers: s, set: set, lineage: l, refusal: refuseWith,
		claims: map[string]*corev1.PersistentVolumeClaim{}, status: set.Status,
	}
	control := statefulset.NewDefaultStatefulSetControl(statefulset.NewStatefulPodControlFromManager(plan, &record.FakeRecorder{}), plan, plan)
	if _, err := control.UpdateStatefulSet(logr.NewContext(ctx, logr.Discard()), set, all, s.now); err != nil {
		plan.obstacle = &refusal{err}
	}
	return plan
}

func (p *statefulSetPlan) note(write func()) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusal == nil {
		write()
	}
	return p.refusal
}

// CreatePod puts the volumes of the claim templates, which come first, in the templates' order.
func (p *statefulSetPlan) CreatePod(_ context.Context, pod *corev1.Pod, set *appsv1.StatefulSet) error {
	pod = pod.DeepCopy()
	templates := set.Spec.VolumeClaimTemplates
	place := func(volume corev1.Volume) int {
		if at := slices.IndexFunc(templates, func(t corev1.PersistentVolumeClaim) bool { return t.Name == volume.Name }); at >= 0 {
			return at
		}
		return len(templates)
	}
	slices.SortStableFunc(pod.Spec.Volumes, func(a, b corev1.Volume) int { return cmp.Compare(place(a), place(b)) })
	return p.note(func() { p.written = append(p.written, pod) })
}

func (p *statefulSetPlan) UpdatePod(pod *corev1.Pod, set *appsv1.StatefulSet) error {
	if equality.Semantic.DeepEqual(pod, cached[*corev1.Pod](p.controllers, pod.Namespace, pod.Name)) {
		return nil
	}
	return p.CreatePod(context.Background(), pod, set)
}

func (p *statefulSetPlan) GetPod(namespace, name string) (*corev1.Pod, error) {
	if pod := cached[*corev1.Pod](p.controllers, namespace, name); pod != nil {
		return pod, nil
	}
	return nil, apierrors.NewNotFound(pods.GroupResource(), name)
}

// DeletePod passes over a pod that the same plan has only just made.
func (p *statefulSetPlan) DeletePod(pod *corev1.Pod) error {
	if pod.UID == "" {
		return nil
	}
	return p.note(func() { p.doomed = append(p.doomed, pod) })
}

func (p *statefulSetPlan) CreateClaim(claim *corev1.PersistentVolumeClaim, set *appsv1.StatefulSet) error {
	return p.UpdateClaim(claim, set)
}

func (p *statefulSetPlan) UpdateClaim(claim *corev1.PersistentVolumeClaim, _ *appsv1.StatefulSet) error {
	return p.note(func() { p.claims[claim.Name] = claim })
}

func (p *statefulSetPlan) GetClaim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if claim := cmp.Or(p.claims[name], cached[*corev1.PersistentVolumeClaim](p.controllers, namespace, name)); claim != nil {
		return claim, nil
	}
	return nil, apierrors.NewNotFound(claims.GroupResource(), name)
}

func (p *statefulSetPlan) UpdateStatefulSetStatus(_ context.Context, _ *appsv1.StatefulSet, status *appsv1.StatefulSetStatus) error {
	p.status = *status
	return nil
}

func (p *statefulSetPlan) ListControllerRevisions(metav1.Object, schema.GroupVersionKind, labels.Selector) ([]*appsv1.ControllerRevision, error) {
	return slices.Clone(p.lineage.all), nil
}

// CreateControllerRevision has nothing to do: the template has been recorded.
func (p *statefulSetPlan) CreateControllerRevision(metav1.Object, *appsv1.ControllerRevision, *int32) (*appsv1.ControllerRevision, error) {
	return p.lineage.latest, nil
}

func (p *statefulSetPlan) UpdateControllerRevision(*appsv1.ControllerRevision, int64) (*appsv1.ControllerRevision, error) {
	return p.lineage.latest, nil
}

func (p *statefulSetPlan) DeleteControllerRevision(revision *appsv1.ControllerRevision) error {
	p.unusedRevisions = append(p.unusedRevisions, revision)
	return nil
}
