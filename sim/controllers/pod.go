package controllers

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/ephemeral"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/controller"
)

// newPod stamps a pod out of a template, with no name yet.
func newPod(owner metav1.Object, template *corev1.PodTemplateSpec) *corev1.Pod {
	template = template.DeepCopy()
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       owner.GetNamespace(),
			GenerateName:    owner.GetName() + "-",
			Labels:          template.Labels,
			Annotations:     template.Annotations,
			Finalizers:      template.Finalizers,
			OwnerReferences: []metav1.OwnerReference{controllerRef(owner)},
		},
		Spec: template.Spec,
	}
}

// createPod gives the pod a name after its generateName, and creates it.
func (s *Set) createPod(ctx context.Context, pod *corev1.Pod) error {
	name, spend := s.podName(pod.Namespace, pod.GenerateName)
	pod.Name = name
	if _, err := create(ctx, s, pod); err != nil {
		return err
	}
	spend()
	return nil
}

func activePods(all []*corev1.Pod) []*corev1.Pod { return filter(all, controller.IsPodActive) }

func count[T any](items []T, counts func(T) bool) int32 {
	var n int32
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

// available reports whether a pod has been ready for long enough.
func available(pod *corev1.Pod, minReadySeconds int32, now time.Time) bool {
	return podutil.IsPodAvailable(pod, minReadySeconds, metav1.NewTime(now))
}

// awaitAvailable has the owner looked at when one more of the pods becomes available.
func (s *Set) awaitAvailable(owner *entry, all []*corev1.Pod, minReadySeconds int32) {
	for _, pod := range all {
		if podutil.IsPodReady(pod) && !available(pod, minReadySeconds, s.now) {
			s.waitUntil(owner, readySince(pod).Add(seconds(minReadySeconds)))
		}
	}
}

// behaviourOf is the setting for an object, or else for the nearest of its controllers that has one.
func (s *Set) behaviourOf(e *entry) PodBehaviour {
	for seen := sets.New[*entry](); e != nil && !seen.Has(e); {
		if b, ok := s.behaviours[e.ref]; ok {
			return b
		}
		seen.Insert(e)
		owner := metav1.GetControllerOfNoCopy(e.obj)
		if owner == nil {
			break
		}
		e = s.cache.byUID[owner.UID]
	}
	return PodBehaviour{}
}

func (b PodBehaviour) of(pod *corev1.Pod) PodBehaviour {
	if b.Image == "" || slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool { return c.Image == b.Image }) {
		return b
	}
	return PodBehaviour{}
}

func claimsMountedBy(pod *corev1.Pod) []Ref {
	var mounted []Ref
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.PersistentVolumeClaim != nil:
			mounted = append(mounted, claims.ref(pod.Namespace, volume.PersistentVolumeClaim.ClaimName))
		case volume.Ephemeral != nil:
			mounted = append(mounted, claims.ref(pod.Namespace, ephemeral.VolumeClaimName(pod, &volume)))
		}
	}
	return mounted
}

// provideEphemeralClaims makes the claims of a pod's generic ephemeral volumes.
func (s *Set) provideEphemeralClaims(ctx context.Context, pod *corev1.Pod) error {
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral == nil {
			continue
		}
		name, template := ephemeral.VolumeClaimName(pod, &volume), volume.Ephemeral.VolumeClaimTemplate
		if existing := cached[*corev1.PersistentVolumeClaim](s, pod.Namespace, name); existing != nil {
			if err := ephemeral.VolumeIsForPod(pod, existing); err != nil {
				s.await(s.entryOf(pod), claims.ref(pod.Namespace, name))
				return &refusal{err}
			}
			continue
		}
		_, err := create(ctx, s, &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: pod.Namespace, Name: name, Labels: template.Labels, Annotations: template.Annotations,
				OwnerReferences: []metav1.OwnerReference{controllerRef(pod)},
			},
			Spec: template.Spec,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func imagesOf(pod *corev1.Pod) []string {
	var images []string
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		images = append(images, container.Image)
	}
	return images
}
