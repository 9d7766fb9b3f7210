package controllers_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/envtest"
)

var _ = Describe("The table of coverage", func() {
	It("has exactly the controllers of kube-controller-manager, and knows which are off", Label("envtest"), func() {
		envtest.Require(GinkgoT(), "kube-controller-manager")
		help := must(exec.Command(must(envtest.Binary("kube-controller-manager")), "--help").Output())
		listed := func(heading string) []string {
			match := regexp.MustCompile(heading + `: ((?:[\w-]+,\s+)*[\w-]+)`).FindSubmatch(help)
			Expect(match).NotTo(BeNil(), heading)
			return strings.Fields(strings.ReplaceAll(string(match[1]), ",", " "))
		}
		Expect(controllers.Covered()).To(ConsistOf(listed("All controllers")))
		for name, why := range controllers.Idle() {
			Expect(slices.Contains(listed("Disabled-by-default controllers"), name)).To(Equal(why == "it is off by default"), name)
		}
	})

	It("simulates, or reports as not modelled, each kind that a controller's role lets it write", func() {
		w := inMemory()
		covered := []string{"Service"} // Its controller is the cloud provider's, and gives a load balancer its address.
		for _, name := range controllers.Covered() {
			acts, idle := len(controllers.KindsOf(name)) > 0, controllers.Idle()[name] != ""
			Expect(acts).NotTo(Equal(idle), name)
			covered = append(covered, controllers.KindsOf(name)...)
		}
		// These are the controllers' own records, or questions that store nothing.
		ownRecords := []string{"events", "leases", "subjectaccessreviews", "tokenreviews"}
		var roles rbacv1.ClusterRoleList
		Expect(w.List(w.ctx, &roles)).To(Succeed())
		var written []string
		for _, role := range roles.Items {
			if !strings.HasPrefix(role.Name, "system:controller:") && role.Name != "system:kube-controller-manager" {
				continue
			}
			for _, resource := range writable(role.Rules) {
				if kind, err := w.RESTMapper().KindFor(resource.WithVersion("")); err == nil && !slices.Contains(ownRecords, resource.Resource) {
					written = append(written, kind.GroupKind().String())
				}
			}
		}
		Expect(written).To(ContainElements("CronJob.batch", "Endpoints", "Secret"))
		for _, kind := range written {
			Expect(covered).To(ContainElement(kind))
		}
		for _, kind := range covered {
			Expect(append(written, "*")).To(ContainElement(kind))
		}
	})
})

func writable(rules []rbacv1.PolicyRule) []schema.GroupResource {
	var resources []schema.GroupResource
	for _, rule := range rules {
		if !slices.ContainsFunc(rule.Verbs, func(verb string) bool { return slices.Contains([]string{"create", "update", "patch", "delete"}, verb) }) {
			continue
		}
		for _, group := range rule.APIGroups {
			for _, name := range rule.Resources {
				name, _, _ = strings.Cut(name, "/")
				resources = append(resources, schema.GroupResource{Group: group, Resource: name})
			}
		}
	}
	return resources
}

var _ = Describe("A gap", func() {
	var w *world
	BeforeEach(func() { w = inMemory() })
	gaps := func(name string) []*controllers.Gap { return must(w.set.Gaps(w.ctx, w.ref(name))) }

	It("is a CronJob's status and the Jobs that it would make, and not its readiness", func() {
		Expect(gaps("Job/nightly-1")).To(BeEmpty())
		w.create("CronJob/nightly")
		w.create("Job/nightly-by-hand")
		Expect(gaps("CronJob/nightly")).To(ConsistOf(MatchError("not modelled: a real cluster's cronjob-controller would act on .status of CronJob/default/nightly")))
		Expect(gaps("Job/nightly-1")).To(ConsistOf(HaveField("Field", BeEmpty())))
		Expect(gaps("Job/")).To(HaveLen(1))
		Expect(gaps("Job/nightly-migration")).To(BeEmpty())
		Expect(gaps("Job/nightly-by-hand")).To(BeEmpty())
		Expect(w.state("CronJob/nightly")).To(Equal(ready))
	})

	It("is the Endpoints of a Service only if that has a selector", func() {
		w.create("Service/front")
		Expect(gaps("Endpoints/front")).To(BeEmpty())
		w.patch("Service/front", "spec: {selector: {app: web}}")
		Expect(gaps("Endpoints/front")).To(ConsistOf(HaveField("Controller", "endpoints-controller")))
	})

	It("is a pod that has run past its own deadline", func() {
		w.create("Pod/brief", "spec: {activeDeadlineSeconds: 60}")
		Expect(gaps("Pod/brief")).To(BeEmpty())
		w.advance(time.Minute)
		Expect(gaps("Pod/brief")).To(ConsistOf(HaveField("Controller", "kubelet")))
	})

	DescribeTable("keeps back the truth about a workload whose pods would be stopped, or not placed", func(controller string, disturb func()) {
		w.create("Node/only")
		w.create(web)
		w.advance(time.Minute)
		Expect(w.state(web)).To(Equal(ready))
		disturb()
		Expect(w.set.Truth(w.ctx, w.ref(web))).Error().To(And(MatchError(controllers.ErrNotModelled), MatchError(ContainSubstring(controller))))
	},
		Entry("by a taint", "taint-eviction-controller", func() { w.patch("Node/only", "spec: {taints: [{key: repair, effect: NoExecute}]}") }),
		Entry("for want of room", "kube-scheduler", func() {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "only"}}
			Expect(w.Status().Patch(w.ctx, node, client.RawPatch(types.MergePatchType, []byte(`{"status":{"allocatable":{"pods":"1"}}}`)))).To(Succeed())
			w.settle()
		}),
		Entry("beside each other", "kube-scheduler", func() {
			w.patch(web, "spec: {template: {spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}}}}")
		}),
		Entry("with their node", "pod-garbage-collector-controller", func() { w.remove("Node/only", background) }),
	)
})
