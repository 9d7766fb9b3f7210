package upgrade_test

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/serve"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/upgrade"
)

// A realCluster has no controllers, and programs that are pointed at it.
type realCluster struct {
	backend.Cluster
	command func(program string, args ...string) *exec.Cmd
}

func startReal(ctx context.Context, on backend.Backend) realCluster {
	GinkgoHelper()
	cluster, err := on.Start(ctx, backend.Options{})
	Expect(err).NotTo(HaveOccurred())
	server, err := serve.Start(cluster.Config())
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Close)
	home := GinkgoT().TempDir()
	Expect(server.WriteKubeconfig(filepath.Join(home, "config"))).To(Succeed())
	return realCluster{cluster, func(program string, args ...string) *exec.Cmd {
		command := exec.CommandContext(ctx, program, args...)
		command.Env, command.Stderr = []string{"HOME=" + home, "KUBECONFIG=" + filepath.Join(home, "config")}, GinkgoWriter
		return command
	}}
}

func (c realCluster) kubectl(args ...string) string {
	GinkgoHelper()
	binary, err := envtest.Binary("kubectl")
	Expect(err).NotTo(HaveOccurred())
	// It exits with 1 if any object fails, and prints the others.
	printed, _ := c.command(binary, args...).Output()
	return string(printed)
}

// stored is what a cluster holds of NEW, owners included, without what differs between any two clusters.
func (c realCluster) stored() map[string]any {
	GinkgoHelper()
	objects := map[string]any{}
	for _, manifest := range manifests(c.kubectl("get", "secrets,services,deployments,statefulsets,hpa,pdb,widgets", "--show-managed-fields", "-o", "json")) {
		object := manifest.Object
		owners := map[string]any{}
		for _, entry := range object.GetManagedFields() {
			owners[entry.Manager+" "+string(entry.Operation)] = entry.FieldsV1.String()
		}
		unstructured.RemoveNestedField(object.Object, "spec", "clusterIP")
		unstructured.RemoveNestedField(object.Object, "spec", "clusterIPs")
		objects[manifest.Ref().String()] = []any{object.GetAnnotations(), object.GetGeneration(), object.Object["spec"], object.Object["data"], owners}
	}
	return objects
}

var _ = Describe("against the real kubectl and API server", Ordered, ContinueOnFailure, func() {
	var server backend.Backend
	BeforeAll(func() {
		envtest.Require(GinkgoT(), "kube-apiserver", "etcd", "kubectl")
		var err error
		server, err = envtest.New(envtest.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(server.Close)
	})

	DescribeTable("the same objects fail, and the same content and owners are stored", func(ctx SpecContext, from, to scenario.Strategy) {
		byKubectl := startReal(ctx, server)
		apply := func(strategy scenario.Strategy, file string) string {
			if strategy == scenario.ServerSide {
				return byKubectl.kubectl("apply", "--server-side", "-f", file)
			}
			return byKubectl.kubectl("apply", "-f", file)
		}
		// kubectl needs a second go for the object that comes before its CRD.
		apply(from, "testdata/old.yaml")
		Eventually(byKubectl.kubectl, "1m").WithArguments("api-resources", "--api-group=example.com").Should(ContainSubstring("widgets"))
		apply(from, "testdata/old.yaml")
		var accepted []string
		for line := range strings.Lines(apply(to, "testdata/new.yaml")) {
			resource, name, _ := strings.Cut(strings.Fields(line)[0], "/")
			accepted = append(accepted, strings.Split(resource, ".")[0]+"/"+name)
		}
		want := byKubectl.stored()
		Expect(byKubectl.Close()).To(Succeed())

		var predicted []string
		for _, change := range check(ctx, upgrade.Options{Old: read("testdata/old.yaml"), New: read("testdata/new.yaml"), FromStrategy: from, Strategy: to}).Changes {
			if parts := strings.Split(strings.ToLower(change.Object), "/"); change.Outcome != "failed" && change.Outcome != "removed" {
				predicted = append(predicted, parts[0]+"/"+parts[len(parts)-1])
			}
		}
		Expect(predicted).To(ConsistOf(accepted))

		byPlain := startReal(ctx, server)
		defer func() { Expect(byPlain.Close()).To(Succeed()) }()
		for i, file := range []string{"testdata/old.yaml", "testdata/new.yaml"} {
			request := subject.ApplyRequest{
				Cluster: subject.Cluster{Config: byPlain.Config(), Namespace: "default"}, Strategy: []scenario.Strategy{from, to}[i], FieldManager: "kubectl",
			}
			for _, manifest := range read(file) {
				request.Objects = append(request.Objects, manifest.Object)
			}
			_, err := upgrade.Plain("").Applier.Apply(ctx, request)
			Expect(err).To(MatchError(ContainSubstring("not applied")))
		}
		Expect(want).To(HaveKey("Deployment/web"))
		Expect(cmp.Diff(want, byPlain.stored())).To(BeEmpty())
	},
		Entry("client-side", scenario.ClientSide, scenario.ClientSide),
		Entry("server-side", scenario.ServerSide, scenario.ServerSide),
		Entry("from client-side to server-side", scenario.ClientSide, scenario.ServerSide),
	)

	It("finds no difference between the backends", func(ctx SpecContext) {
		simulated := memory.New()
		DeferCleanup(simulated.Close)
		for _, options := range []upgrade.Options{{Old: read("testdata/old.yaml"), New: read("testdata/new.yaml")}, overExport()} {
			options.Backends = []backend.Backend{simulated, server}
			report := check(ctx, options)
			Expect(report.Backend).To(Equal("envtest"))
			Expect(report.Unchecked).NotTo(ContainElement(HaveField("Kind", reports.NoteSimulator)))
		}
	})
})
