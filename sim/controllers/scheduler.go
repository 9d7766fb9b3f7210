package controllers

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
)

// imaginaryNodes stand in while a cluster has no Node. They are never stored.
var imaginaryNodes = []*corev1.Node{imaginaryNode("node-1"), imaginaryNode("node-2"), imaginaryNode("node-3")}

func imaginaryNode(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
		corev1.LabelHostname:   name,
		corev1.LabelOSStable:   "linux",
		corev1.LabelArchStable: "amd64",
	}}}
}

// nodes gives the cluster's nodes by name, and reports whether they are imaginary.
func (s *Set) nodes(ctx context.Context) ([]*corev1.Node, bool, error) {
	stored, err := everyOne[*corev1.Node](ctx, s)
	if len(stored) == 0 {
		return imaginaryNodes, true, err
	}
	return stored, false, err
}

// fit reports whether a pod may be placed on a node, and whether it may stay there.
func fit(spec *corev1.PodSpec, node *corev1.Node) (place, stay bool) {
	matches, _ := nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity).Match(node)
	if !matches || spec.NodeName != "" && spec.NodeName != node.Name {
		return false, false
	}
	tolerates := func(taint corev1.Taint) bool {
		return schedulinghelpers.TolerationsTolerateTaint(logr.Discard(), spec.Tolerations, &taint, false)
	}
	place = !node.Spec.Unschedulable || tolerates(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	for _, taint := range node.Spec.Taints {
		switch {
		case tolerates(taint):
		case taint.Effect == corev1.TaintEffectNoExecute:
			return false, false
		// The server gives every new node the not-ready taint, and nothing here lifts it.
		case taint.Effect == corev1.TaintEffectNoSchedule && taint.Key != corev1.TaintNodeNotReady:
			place = false
		}
	}
	return place, true
}

// schedule binds a pod to a node, or says in its status why it cannot.
func (s *Set) schedule(ctx context.Context, e *entry, pod *corev1.Pod) error {
	if len(pod.Spec.SchedulingGates) > 0 || pod.Spec.SchedulerName != corev1.DefaultSchedulerName {
		return nil
	}
	all, imaginary, err := s.nodes(ctx)
	if err != nil {
		return err
	}
	// An imaginary node takes any pod that is not meant for another node.
	_, notPinned := daemonutil.GetTargetNodeName(pod)
	fitting := filter(all, func(node *corev1.Node) bool {
		place, _ := fit(&pod.Spec, node)
		return place || imaginary && notPinned != nil
	})
	obstacle := s.claimObstacle(pod)
	switch {
	case e.life.Stuck == corev1.PodReasonUnschedulable:
		obstacle = fmt.Sprintf("%d Insufficient cpu", len(all))
	case len(fitting) == 0:
		obstacle = "no node matches the pod's node selector, affinity and tolerations"
		s.await(e, nodes.ref("", ""))
	case obstacle != "":
		for _, claim := range claimsMountedBy(pod) {
			s.await(e, claim)
		}
	default:
		return s.bind(ctx, e, pod, fitting[pick(len(fitting), pod.Namespace, pod.Name)].Name)
	}
	message := fmt.Sprintf("0/%d nodes are available: %s.", len(all), obstacle)
	if _, old := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled); old != nil && old.Message == message {
		return nil
	}
	pod = pod.DeepCopy()
	setPodCondition(pod, corev1.PodScheduled, false, corev1.PodReasonUnschedulable, message, s.stamp())
	return s.updateStatus(ctx, pod, scheduler)
}

// claimObstacle says why the pod's claims keep it from a node, or is empty.
func (s *Set) claimObstacle(pod *corev1.Pod) string {
	for _, ref := range claimsMountedBy(pod) {
		switch claim := cached[*corev1.PersistentVolumeClaim](s, ref.Namespace, ref.Name); {
		case claim == nil:
			return fmt.Sprintf("persistentvolumeclaim %q not found", ref.Name)
		case deleting(claim):
			return fmt.Sprintf("persistentvolumeclaim %q is being deleted", ref.Name)
		case claim.Status.Phase != corev1.ClaimBound:
			return "pod has unbound immediate PersistentVolumeClaims"
		}
	}
	return ""
}

func (s *Set) bind(ctx context.Context, e *entry, pod *corev1.Pod, node string) error {
	binding := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}
	request := s.client.Post().AbsPath(pods.path(pod.Namespace, pod.Name, "binding")).Body(binding)
	if err := s.write(ctx, pods, pod, request, nil); err != nil {
		return err
	}
	return s.refresh(ctx, e)
}
