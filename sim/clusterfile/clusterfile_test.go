package clusterfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/applysim/applysim/sim"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/clusterfile"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/memory"
)

func TestClusterFile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "clusterfile")
}

// inFolder writes files, given as name and text in turn, into a new working directory.
func inFolder(files ...string) {
	GinkgoT().Chdir(GinkgoT().TempDir())
	for i := 0; i < len(files); i += 2 {
		Expect(os.MkdirAll(filepath.Dir(files[i]), 0o700)).To(Succeed())
		Expect(os.WriteFile(files[i], []byte(files[i+1]), 0o600)).To(Succeed())
	}
}

func onEnvtest() backend.Backend {
	envtest.Require(GinkgoT())
	servers, err := envtest.New(envtest.Options{})
	Expect(err).NotTo(HaveOccurred())
	return servers
}

const storageClass = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.com/disk}\n"

var _ = Describe("A cluster file", func() {
	DescribeTable("is refused with the file, line and cause", func(text, message string) {
		inFolder("cluster.yaml", text, "bad/a.yaml", "# a comment\nkind: Pod\n")
		Expect(clusterfile.Read("cluster.yaml")).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry("empty", "", "cluster.yaml: the file is empty"),
		Entry("with no version", "objects: []", `cluster.yaml:1: `),
		Entry("from a later release", "version: 2\nnodes: 3", "cluster.yaml:1: version 2 is not known"),
		Entry("a manifest", storageClass, "cluster.yaml:1: this is a manifest"),
		Entry("with a misspelt key", "version: 1\nserviceRange: []", `cluster.yaml:2: unknown key "serviceRange"`),
		Entry("for another Kubernetes", "version: 1\nkubernetes: '1.33'", "cluster.yaml:2: applysim answers for Kubernetes 1.34 to 1.37"),
		Entry("with an address for a range", "version: 1\nserviceRanges:\n- 10.96.0.0", `cluster.yaml:3: service range "10.96.0.0" is not a CIDR`),
		Entry("with two ranges of a family", "version: 1\nserviceRanges:\n- 10.96.0.0/12\n- 10.0.0.0/24", "cluster.yaml:4: service range 10.0.0.0/24 is the second"),
		Entry("with a missing folder", "version: 1\nobjects:\n- gone", "cluster.yaml:3: gone: "),
		Entry("with a URL", "version: 1\nobjects: ['https://example.invalid/a.yaml']", "cluster.yaml:2: applysim reads no URL"),
		Entry("with a bad manifest", "version: 1\nobjects: [bad]", filepath.Join("bad", "a.yaml")+":2: the manifest has no apiVersion"),
	)

	It("leaves ServiceAccount admission to the command unless it says", func() {
		inFolder("silent.yaml", "version: 1\nkubernetes: '1.37'", "off.yaml", "version: 1\nserviceAccountAdmission: false")
		for name, want := range map[string]bool{"silent.yaml": true, "off.yaml": false} {
			c, err := clusterfile.Read(name)
			Expect(err).NotTo(HaveOccurred())
			Expect(c.Server(true).ServiceAccountAdmission).To(Equal(want), name)
		}
	})

	DescribeTable("is in force as soon as it is installed", func(ctx SpecContext, open func() backend.Backend) {
		servers := open()
		DeferCleanup(servers.Close)
		c, err := clusterfile.Read("testdata/cluster.yaml")
		Expect(err).NotTo(HaveOccurred())
		cluster := sim.StartCluster(GinkgoT(), sim.WithBackend(servers), sim.WithServer(c.Server(true)))
		Expect(c.Install(ctx, cluster.Config(), cluster.Settle)).To(Succeed())
		core, create := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1(), metav1.CreateOptions{}

		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:latest"}}}}
		_, err = core.Pods("shop").Create(ctx, pod, create)
		Expect(err).To(MatchError(ContainSubstring("pin the image")))
		pod.Spec.Containers[0].Image = "app:1"
		Expect(core.Pods("shop").Create(ctx, pod, create)).To(And(
			HaveField("Labels", HaveKeyWithValue("team", "shop")), HaveField("Spec.ServiceAccountName", "default")))
		pod.Name = "b"
		_, err = core.Pods("shop").Create(ctx, pod, create)
		Expect(err).To(MatchError(ContainSubstring("exceeded quota")))

		Expect(core.Services("default").Get(ctx, "kubernetes", metav1.GetOptions{})).To(HaveField("Spec.ClusterIP", "fd00:10:96::1"))
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "dns"}, Spec: corev1.ServiceSpec{
			Ports: []corev1.ServicePort{{Port: 53}}, IPFamilyPolicy: ptr.To(corev1.IPFamilyPolicyRequireDualStack),
		}}
		Expect(core.Services("shop").Create(ctx, service, create)).To(HaveField("Spec.ClusterIPs", HaveExactElements(HavePrefix("fd00:10:96::"), HavePrefix("10.96."))))
		service.Spec.ClusterIP = "10.0.0.10"
		_, err = core.Services("default").Create(ctx, service, create)
		Expect(err).To(MatchError(ContainSubstring("failed to allocate IP 10.0.0.10")))
	},
		Entry("in memory", memory.New),
		Entry("on envtest", Label("envtest"), onEnvtest),
	)

	DescribeTable("names the manifest that the server refuses", func(ctx SpecContext, manifest, message string) {
		inFolder("cluster.yaml", "version: 1\nobjects: [a.yaml]", "a.yaml", storageClass+"---\n"+manifest)
		c, err := clusterfile.Read("cluster.yaml")
		Expect(err).NotTo(HaveOccurred())
		cluster := sim.StartCluster(GinkgoT())
		Expect(c.Install(ctx, cluster.Config(), cluster.Settle)).To(MatchError(And(HavePrefix("a.yaml:3: "), ContainSubstring(message))))
	},
		Entry("for a misspelt field", "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hrad: {}}}", `unknown field "spec.hrad"`),
		Entry("for want of a CRD", "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}", "add its CRD"),
	)
})

var _ = Describe("ReadCRDs", func() {
	It("takes CRDs and StorageClasses from subfolders, and passes over all else", func() {
		inFolder("config/values.yaml", "replicas: 3\n", "config/deep/all.yaml", "- op: add\n---\n"+storageClass+"---\n{apiVersion: v1, kind: Secret, metadata: {name: s}}")
		Expect(clusterfile.ReadCRDs("config", nil)).To(ConsistOf(HaveField("Line", 3)))
	})

	It("refuses one that it cannot read, and a path with none", func() {
		Expect(clusterfile.ReadCRDs("-", strings.NewReader(storageClass+"---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass}"))).Error().To(MatchError(ContainSubstring(":3: the manifest has no metadata.name")))
		Expect(clusterfile.ReadCRDs("-", strings.NewReader("a: b"))).Error().To(MatchError(ContainSubstring("there is no CustomResourceDefinition or StorageClass in it")))
	})
})
