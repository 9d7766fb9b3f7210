package controllers

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

// A counterpart is what stands here for one controller of kube-controller-manager.
type counterpart struct {
	// simulated are the kinds on which its work is done, as Kind.group.
	simulated []string
	omitted   []omission
	// idle says why it does nothing that a client could see in a default cluster.
	idle string
}

// An omission is work that is not done, and when a real controller would do it.
type omission struct {
	controller, kind string
	// field is empty for the whole object.
	field            []string
	decidesReadiness bool
	applies          circumstance
	// For a pod, these say what the circumstance needs, which spares a look at each pod of an ordinary workload.
	needsNodes bool
	needsSpec  func(*corev1.PodSpec) bool
}

// A circumstance gets a nil entry for an object that does not exist.
type circumstance func(s *Set, ref Ref, e *entry) bool

const (
	offByDefault = "it is off by default"
	notServed    = "its API is not served by default"
)

var statusField = []string{"status"}

// coverage has every controller of kube-controller-manager. Specs hold it to the
// real program's list, and to the kinds that the controllers' roles let them write.
var coverage = map[string]counterpart{
	"clusterrole-aggregation-controller":          {simulated: []string{"ClusterRole.rbac.authorization.k8s.io"}},
	"daemonset-controller":                        {simulated: []string{"DaemonSet.apps", "ControllerRevision.apps", "Pod"}},
	"deployment-controller":                       {simulated: []string{"Deployment.apps", "ReplicaSet.apps"}},
	"disruption-controller":                       {simulated: []string{"PodDisruptionBudget.policy"}},
	"ephemeral-volume-controller":                 {simulated: []string{"PersistentVolumeClaim"}},
	"garbage-collector-controller":                {simulated: []string{"*"}},
	"horizontal-pod-autoscaler-controller":        {simulated: []string{"HorizontalPodAutoscaler.autoscaling"}, omitted: []omission{{kind: "HorizontalPodAutoscaler.autoscaling", field: []string{"status", "currentMetrics"}, applies: exists}}},
	"job-controller":                              {simulated: []string{"Job.batch", "Pod"}},
	"namespace-controller":                        {simulated: []string{"Namespace"}},
	"persistentvolume-binder-controller":          {simulated: []string{"PersistentVolume", "PersistentVolumeClaim"}},
	"persistentvolume-expander-controller":        {simulated: []string{"PersistentVolume", "PersistentVolumeClaim"}},
	"persistentvolume-protection-controller":      {simulated: []string{"PersistentVolume"}},
	"persistentvolumeclaim-protection-controller": {simulated: []string{"PersistentVolumeClaim"}},
	"replicaset-controller":                       {simulated: []string{"ReplicaSet.apps", "Pod"}},
	"resourcequota-controller":                    {simulated: []string{"ResourceQuota"}},
	"root-ca-certificate-publisher-controller":    {simulated: []string{"ConfigMap"}},
	"serviceaccount-controller":                   {simulated: []string{"ServiceAccount"}},
	"serviceaccount-token-controller":             {simulated: []string{"Secret"}},
	"statefulset-controller":                      {simulated: []string{"StatefulSet.apps", "ControllerRevision.apps", "Pod", "PersistentVolumeClaim"}},
	"ttl-after-finished-controller":               {simulated: []string{"Job.batch"}},

	"certificatesigningrequest-approving-controller": {omitted: []omission{{kind: "CertificateSigningRequest.certificates.k8s.io", field: statusField, applies: exists}}},
	"certificatesigningrequest-cleaner-controller":   {omitted: []omission{{kind: "CertificateSigningRequest.certificates.k8s.io", applies: olderThan(time.Hour)}}},
	"certificatesigningrequest-signing-controller":   {omitted: []omission{{kind: "CertificateSigningRequest.certificates.k8s.io", field: statusField, decidesReadiness: true, applies: exists}}},
	"cronjob-controller": {omitted: []omission{
		{kind: "CronJob.batch", field: statusField, applies: exists},
		{kind: "Job.batch", applies: madeBy("CronJob.batch", `\d+`)},
		{kind: "Pod", applies: madeBy("CronJob.batch", `\d+-`+generated)},
	}},
	"device-taint-eviction-controller":   {omitted: []omission{{kind: "DeviceTaintRule.resource.k8s.io", field: statusField, applies: exists}}},
	"endpoints-controller":               {omitted: []omission{{kind: "Endpoints", applies: ofSelectingService}}},
	"endpointslice-controller":           {omitted: []omission{{kind: "EndpointSlice.discovery.k8s.io", applies: madeBy("Service", generated)}}},
	"endpointslice-mirroring-controller": {omitted: []omission{{kind: "EndpointSlice.discovery.k8s.io", applies: madeBy("Endpoints", generated)}}},
	"kube-apiserver-serving-clustertrustbundle-publisher-controller": {omitted: []omission{
		{kind: "ClusterTrustBundle.certificates.k8s.io", applies: absentWithPrefix("kubernetes.io:kube-apiserver-serving:")},
	}},
	"legacy-serviceaccount-token-cleaner-controller": {omitted: []omission{{kind: "Secret", applies: isOldToken}}},
	"node-lifecycle-controller":                      {omitted: []omission{{kind: "Node", field: []string{"status", "conditions"}, applies: exists}}},
	"persistentvolume-attach-detach-controller":      {omitted: []omission{{kind: "VolumeAttachment.storage.k8s.io", applies: absentWithPrefix("csi-")}}},
	"pod-garbage-collector-controller":               {omitted: []omission{{kind: "Pod", decidesReadiness: true, applies: onDeletedNode, needsNodes: true}}},
	"podcertificaterequest-cleaner-controller":       {omitted: []omission{{kind: "PodCertificateRequest.certificates.k8s.io", applies: olderThan(15 * time.Minute)}}},
	"replicationcontroller-controller": {omitted: []omission{
		{kind: "ReplicationController", field: statusField, decidesReadiness: true, applies: exists},
		{kind: "Pod", applies: madeBy("ReplicationController", generated)},
	}},
	"resourceclaim-controller": {omitted: []omission{
		{kind: "ResourceClaim.resource.k8s.io", field: statusField, applies: exists},
		{kind: "ResourceClaim.resource.k8s.io", applies: madeBy("Pod", `.+-`+generated)},
		{kind: "Pod", field: statusField, decidesReadiness: true, applies: claimsDevices, needsSpec: hasResourceClaims},
	}},
	"service-cidr-controller": {omitted: []omission{
		{kind: "ServiceCIDR.networking.k8s.io", field: statusField, applies: exists},
		{kind: "ServiceCIDR.networking.k8s.io", field: []string{"metadata", "finalizers"}, applies: exists},
	}},
	"storage-version-migrator-controller": {omitted: []omission{
		{kind: "StorageVersionMigration.storagemigration.k8s.io", field: statusField, decidesReadiness: true, applies: exists},
		{kind: "CustomResourceDefinition.apiextensions.k8s.io", field: []string{"status", "storedVersions"}, applies: whileAny("StorageVersionMigration.storagemigration.k8s.io")},
	}},
	"taint-eviction-controller":                   {omitted: []omission{{kind: "Pod", decidesReadiness: true, applies: onEvictingNode, needsNodes: true}}},
	"ttl-controller":                              {omitted: []omission{{kind: "Node", field: []string{"metadata", "annotations", corev1.ObjectTTLAnnotationKey}, applies: exists}}},
	"validatingadmissionpolicy-status-controller": {omitted: []omission{{kind: "ValidatingAdmissionPolicy.admissionregistration.k8s.io", field: statusField, applies: exists}}},
	"volumeattributesclass-protection-controller": {omitted: []omission{{kind: "VolumeAttributesClass.storage.k8s.io", decidesReadiness: true, applies: beingDeleted}}},

	"bootstrap-signer-controller":                 {idle: offByDefault},
	"selinux-warning-controller":                  {idle: offByDefault},
	"token-cleaner-controller":                    {idle: offByDefault},
	"node-ipam-controller":                        {idle: "it needs --allocate-node-cidrs"},
	"podgroup-protection-controller":              {idle: notServed},
	"resourcepoolstatusrequest-controller":        {idle: notServed},
	"storageversion-garbage-collector-controller": {idle: notServed},
}

// beyondTheManager is what is left out of the work of a cluster's other components.
var beyondTheManager = map[string]counterpart{
	"kube-scheduler": {omitted: []omission{{kind: "Pod", decidesReadiness: true, applies: competesForNodes, needsNodes: true}}},
	"kubelet":        {omitted: []omission{{kind: "Pod", decidesReadiness: true, applies: outlivedDeadline, needsSpec: hasDeadline}}},
	"event recorder": {omitted: []omission{{kind: "Event", applies: wholeKind}, {kind: "Event.events.k8s.io", applies: wholeKind}}},
}

// omissions has those of both tables by kind, in the order of their controllers' names.
var omissions = func() map[schema.GroupKind][]omission {
	byKind := map[schema.GroupKind][]omission{}
	all := maps.Clone(coverage)
	maps.Copy(all, beyondTheManager)
	for name, c := range all {
		for _, o := range c.omitted {
			o.controller = name
			kind := schema.ParseGroupKind(o.kind)
			byKind[kind] = append(byKind[kind], o)
			slices.SortStableFunc(byKind[kind], func(a, b omission) int { return strings.Compare(a.controller, b.controller) })
		}
	}
	return byKind
}()

func exists(_ *Set, _ Ref, e *entry) bool { return e != nil }

func wholeKind(_ *Set, ref Ref, _ *entry) bool { return ref.Name == "" }

func beingDeleted(_ *Set, _ Ref, e *entry) bool { return e != nil && deleting(e.obj) }

func olderThan(age time.Duration) circumstance {
	return func(s *Set, _ Ref, e *entry) bool { return e != nil && s.clock.Since(e.born) >= age }
}

func absentWithPrefix(prefix string) circumstance {
	return func(_ *Set, ref Ref, e *entry) bool {
		return e == nil && (ref.Name == "" || strings.HasPrefix(ref.Name, prefix))
	}
}

func (s *Set) ofKind(kind, namespace string) []*entry {
	parsed := schema.ParseGroupKind(kind)
	return s.cache.byKind[Ref{Group: parsed.Group, Kind: parsed.Kind, Namespace: namespace}]
}

func whileAny(kind string) circumstance {
	return func(s *Set, _ Ref, _ *entry) bool { return len(s.ofKind(kind, "")) > 0 }
}

// generated matches what the server adds to a generateName.
const generated = `[bcdfghj-np-tv-xz24-9]{5}`

// madeBy holds for an absent object whose name is that of an object of the kind, a dash, and the suffix.
func madeBy(kind, suffix string) circumstance {
	return func(s *Set, ref Ref, e *entry) bool {
		return e == nil && slices.ContainsFunc(s.ofKind(kind, ref.Namespace), func(maker *entry) bool {
			return ref.Name == "" || regexp.MustCompile("^"+regexp.QuoteMeta(maker.ref.Name)+"-"+suffix+"$").MatchString(ref.Name)
		})
	}
}

func ofSelectingService(s *Set, ref Ref, _ *entry) bool {
	return slices.ContainsFunc(objects[*corev1.Service](s.instances(services, ref.Namespace)), func(service *corev1.Service) bool {
		return (ref.Name == "" || ref.Name == service.Name) && len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName
	})
}

func isOldToken(s *Set, ref Ref, e *entry) bool {
	const year = 365 * 24 * time.Hour
	return olderThan(year)(s, ref, e) && e.obj.(*corev1.Secret).Type == corev1.SecretTypeServiceAccountToken
}

func claimsDevices(_ *Set, _ Ref, e *entry) bool {
	return e != nil && hasResourceClaims(&e.obj.(*corev1.Pod).Spec)
}

func hasResourceClaims(spec *corev1.PodSpec) bool { return len(spec.ResourceClaims) > 0 }

func hasDeadline(spec *corev1.PodSpec) bool { return spec.ActiveDeadlineSeconds != nil }

func onDeletedNode(s *Set, _ Ref, e *entry) bool {
	return e != nil && s.deletedNodes[e.obj.(*corev1.Pod).Spec.NodeName]
}

// competesForNodes holds for a pod whose place among real Nodes depends on the other pods. Imaginary ones have room for all.
func competesForNodes(s *Set, _ Ref, e *entry) bool {
	if e == nil {
		return false
	}
	spec := &e.obj.(*corev1.Pod).Spec
	node := cached[*corev1.Node](s, "", spec.NodeName)
	if node == nil {
		return false
	}
	affinity := ptr.Deref(spec.Affinity, corev1.Affinity{})
	return len(ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		len(ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.DoNotSchedule }) ||
		s.isOverfull(node)
}

// isOverfull says whether the pods on a node request more than it says that it has.
func (s *Set) isOverfull(node *corev1.Node) bool {
	if len(node.Status.Allocatable) == 0 {
		return false
	}
	if known, asked := s.cache.overfull[node]; asked {
		return known
	}
	used := corev1.ResourceList{}
	for _, pod := range objects[*corev1.Pod](s.instances(pods, "")) {
		if pod.Spec.NodeName == node.Name && !podutil.IsPodTerminal(pod) {
			used = quota.Add(used, resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
			used = quota.Add(used, corev1.ResourceList{corev1.ResourcePods: *apiresource.NewQuantity(1, apiresource.DecimalSI)})
		}
	}
	fits, _ := quota.LessThanOrEqual(used, node.Status.Allocatable)
	s.cache.overfull[node] = !fits
	return !fits
}

func outlivedDeadline(s *Set, _ Ref, e *entry) bool {
	if e == nil {
		return false
	}
	pod, lived := e.obj.(*corev1.Pod), s.clock.Since(e.born)
	if podutil.IsPodTerminal(pod) {
		lived = e.life.ReadyAfter + e.life.RunFor
	}
	return hasDeadline(&pod.Spec) && lived.Seconds() >= float64(*pod.Spec.ActiveDeadlineSeconds)
}

// onEvictingNode counts a toleration that runs out as none.
func onEvictingNode(s *Set, _ Ref, e *entry) bool {
	if e == nil {
		return false
	}
	pod := e.obj.(*corev1.Pod)
	node := cached[*corev1.Node](s, "", pod.Spec.NodeName)
	if node == nil || deleting(pod) || podutil.IsPodTerminal(pod) {
		return false
	}
	lasting := filter(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.TolerationSeconds == nil })
	return !tolerates(&corev1.PodSpec{Tolerations: lasting}, node.Spec.Taints, corev1.TaintEffectNoExecute)
}
