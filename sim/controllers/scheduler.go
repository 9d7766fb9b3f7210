package controllers

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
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

// fits reports whether a pod may be placed on a node, ports aside.
func fits(spec *corev1.PodSpec, node *corev1.Node) bool {
	taints := asReady(node).Spec.Taints
	if node.Spec.Unschedulable {
		taints = append(slices.Clone(taints), corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	matches, _ := nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity).Match(node)
	return matches && tolerates(spec, taints, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
}

func tolerates(spec *corev1.PodSpec, taints []corev1.Taint, effects ...corev1.TaintEffect) bool {
	_, untolerated := schedulinghelpers.FindMatchingUntoleratedTaint(logr.Discard(), taints, spec.Tolerations,
		func(taint *corev1.Taint) bool { return slices.Contains(effects, taint.Effect) }, false)
	return !untolerated
}

// asReady is a node without the not-ready taint that the server gives every new one, which nothing here lifts.
func asReady(node *corev1.Node) *corev1.Node {
	ready := *node
	ready.Spec.Taints = filter(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key != corev1.TaintNodeNotReady || taint.Effect != corev1.TaintEffectNoSchedule
	})
	return &ready
}

// withFreePorts gives the nodes on which no other pod holds one of the pod's host ports.
func (s *Set) withFreePorts(pod *corev1.Pod, candidates []*corev1.Node) []*corev1.Node {
	wanted := hostPorts(pod)
	if len(wanted) == 0 {
		return candidates
	}
	taken := sets.New[string]()
	for _, other := range objects[*corev1.Pod](s.instances(pods, "")) {
		for _, held := range hostPorts(other) {
			if !podutil.IsPodTerminal(other) && slices.ContainsFunc(wanted, func(port corev1.ContainerPort) bool { return portsClash(port, held) }) {
				taken.Insert(other.Spec.NodeName)
			}
		}
	}
	return filter(candidates, func(node *corev1.Node) bool { return !taken.Has(node.Name) })
}

// hostPorts leaves out those of init containers that end before the others start.
func hostPorts(pod *corev1.Pod) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	for container, kind := range podutil.ContainerIter(&pod.Spec, podutil.InitContainers|podutil.Containers) {
		if kind == podutil.Containers || podutil.IsRestartableInitContainer(container) {
			ports = append(ports, filter(container.Ports, func(port corev1.ContainerPort) bool { return port.HostPort > 0 })...)
		}
	}
	return ports
}

func portsClash(a, b corev1.ContainerPort) bool {
	everyAddress := func(ip string) bool { return ip == "" || ip == "0.0.0.0" }
	return a.HostPort == b.HostPort && a.Protocol == b.Protocol && (a.HostIP == b.HostIP || everyAddress(a.HostIP) || everyAddress(b.HostIP))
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
	fitting := filter(all, func(node *corev1.Node) bool { return imaginary && notPinned != nil || fits(&pod.Spec, node) })
	free := s.withFreePorts(pod, fitting)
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
	case len(free) == 0:
		obstacle = fmt.Sprintf("%d node(s) didn't have free ports for the requested pod ports", len(fitting))
		s.await(e, pods.ref("", ""))
		s.await(e, nodes.ref("", ""))
	default:
		return s.bind(ctx, e, pod, free[pick(len(free), pod.Namespace, pod.Name)].Name)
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
