package webhook_test

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/internal/webhook"
	"github.com/applysim/applysim/sim/memory"
)

func TestWebhook(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "webhook")
}

func onEnvtest() backend.Backend {
	envtest.Require(GinkgoT())
	servers, err := envtest.New(envtest.Options{})
	Expect(err).NotTo(HaveOccurred())
	return servers
}

var _ = DescribeTable("A reply names the webhooks that its write matches", func(ctx SpecContext, open func() backend.Backend) {
	servers := open()
	DeferCleanup(servers.Close)
	cluster, err := servers.Start(ctx, backend.Options{})
	Expect(err).NotTo(HaveOccurred())
	config := cluster.Config()
	client, err := rest.HTTPClientFor(config)
	Expect(err).NotTo(HaveOccurred())
	send := func(method, path, accept, body string) []string {
		GinkgoHelper()
		request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(config.Host, "/")+path, strings.NewReader(body))
		Expect(err).NotTo(HaveOccurred())
		request.Header = http.Header{"Content-Type": {"application/yaml"}, "Accept": {"application/" + accept}}
		response, err := client.Do(request)
		Expect(err).NotTo(HaveOccurred())
		Expect(response.Body.Close()).To(Succeed())
		Expect(response.StatusCode).To(BeNumerically("<", 300))
		return webhook.Unanswered(response.Header)
	}
	const (
		hooks      = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
		configMaps = "/api/v1/namespaces/default/configmaps"
		labels     = "labels: {guarded: 'yes'}"
	)
	guard := ConsistOf(`admission webhook "a.guard.example" of "guard"`)
	Expect(send("POST", hooks, "json", `{metadata: {name: guard}, webhooks: [{
		name: a.guard.example, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: none}},
		objectSelector: {matchLabels: {guarded: "yes"}}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}},
		rules: [{apiGroups: ["*"], apiVersions: [v1], resources: ["*"], operations: [CREATE, DELETE]}]}]}`)).To(BeEmpty())

	Expect(send("POST", configMaps, "json", "metadata: {name: a, "+labels+"}")).To(guard)
	Expect(send("POST", configMaps, "vnd.kubernetes.protobuf", "metadata: {generateName: a-, "+labels+"}")).To(guard)
	Expect(send("PUT", configMaps+"/a", "json", "{metadata: {name: a, "+labels+"}, data: {a: b}}")).To(BeEmpty())
	Expect(send("DELETE", configMaps+"/a", "json", "")).To(guard)
	Expect(send("POST", configMaps, "json", "metadata: {name: b}")).To(BeEmpty())
	Expect(send("POST", "/api/v1/namespaces/kube-public/configmaps", "json", "metadata: {name: a, "+labels+"}")).To(BeEmpty())
	Expect(send("POST", "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers", "json",
		"{metadata: {name: a, "+labels+"}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}")).To(guard)
	Expect(send("POST", hooks, "json", "metadata: {name: exempt, "+labels+"}")).To(BeEmpty())
	Expect(send("DELETE", hooks+"/guard", "json", "")).To(BeEmpty())
	Expect(send("POST", configMaps, "json", "metadata: {name: a, "+labels+"}")).To(BeEmpty())
},
	Entry("in memory", memory.New),
	Entry("on envtest", Label("envtest"), onEnvtest),
)
