package envtest_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
)

const (
	configMaps = "/api/v1/namespaces/default/configmaps"
	crds       = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	widgets    = "/apis/example.com/v1/namespaces/default/widgets"
	widgetCRD  = `{metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Namespaced,
		names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object}}}]}}`
	pinnedService = `{metadata: {name: web}, spec: {type: NodePort, clusterIP: 10.0.0.77, ports: [{port: 80, nodePort: 30077}]}}`
	claim         = `{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
)

// send returns "STATUS BODY". A body is YAML, or JSON for a merge patch.
func send(ctx context.Context, config *rest.Config, method, path, body string) string {
	GinkgoHelper()
	client, err := rest.HTTPClientFor(config)
	Expect(err).NotTo(HaveOccurred())
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(config.Host, "/")+path, strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	request.Header.Set("Content-Type", "application/yaml")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := client.Do(request)
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred())
	return response.Status + " " + string(reply)
}

var _ = Describe("a cluster", Ordered, ContinueOnFailure, func() {
	var (
		servers backend.Backend
		cluster backend.Cluster
	)
	open := func(ctx context.Context) backend.Cluster {
		GinkgoHelper()
		opened, err := servers.Start(ctx, backend.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(opened.Close)
		return opened
	}
	reopen := func(ctx context.Context) (sameServer bool) {
		GinkgoHelper()
		before := cluster.Config().CAData
		Expect(cluster.Close()).To(Succeed())
		cluster = open(ctx)
		return string(cluster.Config().CAData) == string(before)
	}
	do := func(ctx context.Context, method, path, body string) string {
		GinkgoHelper()
		return send(ctx, cluster.Config(), method, path, body)
	}
	create := func(ctx context.Context, path, body string) {
		GinkgoHelper()
		Expect(do(ctx, "POST", path, body)).To(HavePrefix("201"))
	}

	BeforeAll(func() {
		envtest.Require(GinkgoT())
		GinkgoT().Setenv("USE_EXISTING_CLUSTER", "true")
		GinkgoT().Setenv("KUBECONFIG", "no-such-file")
		var err error
		servers, err = envtest.New(envtest.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(servers.Close)
	})
	BeforeEach(func(ctx SpecContext) { cluster = open(ctx) })

	It("is on loopback, with no rate limit", func() {
		Expect(cluster.Config().Host).To(HavePrefix("https://127.0.0.1:"))
		Expect(cluster.Config().QPS).To(BeNumerically("<", 0))
	})

	It("reuses a server, and finds nothing of the last cluster on it", func(ctx SpecContext) {
		create(ctx, configMaps, `{metadata: {name: held, finalizers: [example.com/hold]}}`)
		create(ctx, "/api/v1/namespaces", `{metadata: {name: shop}}`)
		create(ctx, "/api/v1/namespaces/shop/configmaps", `{metadata: {name: cart}}`)
		create(ctx, "/api/v1/namespaces/default/services", pinnedService)
		create(ctx, "/apis/storage.k8s.io/v1/storageclasses", `{provisioner: example.com/disk,
			metadata: {name: fast, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`)
		create(ctx, "/api/v1/namespaces/default/persistentvolumeclaims", claim)
		Expect(do(ctx, "DELETE", "/api/v1/namespaces/shop", "")).To(HavePrefix("200"))
		Expect(do(ctx, "DELETE", "/apis/rbac.authorization.k8s.io/v1/clusterroles/view", "")).To(HavePrefix("200"))
		Expect(do(ctx, "PATCH", "/api/v1/namespaces/default", `{"metadata":{"labels":{"team":"blue"}}}`)).To(HavePrefix("200"))

		Expect(reopen(ctx)).To(BeTrue())

		Expect(do(ctx, "GET", configMaps+"/held", "")).To(HavePrefix("404"))
		Expect(do(ctx, "GET", "/api/v1/namespaces/default", "")).To(And(HavePrefix("200"), Not(ContainSubstring("blue"))))
		Expect(do(ctx, "GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/view", "")).To(HavePrefix("200"))
		Expect(do(ctx, "POST", "/api/v1/namespaces/shop/configmaps", `{metadata: {name: cart}}`)).To(HavePrefix("404"))
		create(ctx, "/api/v1/namespaces", `{metadata: {name: shop}}`)
		create(ctx, "/api/v1/namespaces/shop/configmaps", `{metadata: {name: cart}}`)
		create(ctx, "/api/v1/namespaces/default/services", pinnedService)
		Expect(do(ctx, "POST", "/api/v1/namespaces/default/persistentvolumeclaims", claim)).
			To(And(HavePrefix("201"), Not(ContainSubstring("fast"))))
	})

	It("forgets CRDs and their objects", func(ctx SpecContext) {
		for range 2 {
			Expect(do(ctx, "GET", "/apis", "")).NotTo(ContainSubstring("example.com"))
			Expect(do(ctx, "GET", widgets, "")).To(HavePrefix("404"))
			create(ctx, crds, widgetCRD)
			Eventually(do, "1m").WithArguments(ctx, "POST", widgets,
				`{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, finalizers: [example.com/hold]}}`).Should(HavePrefix("201"))
			Expect(reopen(ctx)).To(BeTrue())
		}
	})

	It("forgets a CRD that the server had yet to register", func(ctx SpecContext) {
		for range 20 {
			create(ctx, crds, widgetCRD)
			Expect(reopen(ctx)).To(BeTrue())
			Expect(do(ctx, "GET", "/apis", "")).NotTo(ContainSubstring("example.com"))
			Expect(do(ctx, "GET", "/apis/apiregistration.k8s.io/v1/apiservices/v1.example.com", "")).To(HavePrefix("404"))
		}
	})

	It("ends the watches of a closed cluster, and shuts its clients out", func(ctx SpecContext) {
		client := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().ConfigMaps("default")
		watcher, err := client.Watch(ctx, metav1.ListOptions{})
		Expect(err).NotTo(HaveOccurred())
		Expect(cluster.Close()).To(Succeed())
		Eventually(watcher.ResultChan(), "1m").Should(BeClosed())
		Expect(client.Delete(ctx, "any", metav1.DeleteOptions{})).To(MatchError(ContainSubstring("cluster is closed")))
		_, err = client.List(ctx, metav1.ListOptions{})
		Expect(err).To(MatchError(ContainSubstring("cluster is closed")))
	})

	Context("with a webhook of this test's own", func() {
		var (
			webhook *httptest.Server
			dials   atomic.Int32
		)
		BeforeEach(func() {
			webhook = httptest.NewUnstartedServer(http.NotFoundHandler())
			webhook.Config.ConnState = func(_ net.Conn, _ http.ConnState) { dials.Add(1) }
			webhook.StartTLS()
			DeferCleanup(webhook.Close)
		})
		AfterEach(func() { Expect(dials.Load()).To(BeZero()) })
		conversion := func() string {
			return `{"spec":{"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object"}}},
				{"name":"v2","served":true,"storage":false,"schema":{"openAPIV3Schema":{"type":"object"}}}],"conversion":{"strategy":"Webhook","webhook":{"conversionReviewVersions":["v1"],
				"clientConfig":{"url":"` + webhook.URL + `"}}}}}`
		}

		It("stores admission webhooks and never calls them", func(ctx SpecContext) {
			for _, kind := range []string{"validating", "mutating"} {
				create(ctx, "/apis/admissionregistration.k8s.io/v1/"+kind+"webhookconfigurations", `{metadata: {name: deny},
					webhooks: [{name: deny.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "`+webhook.URL+`"},
					rules: [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}]}`)
			}
			Consistently(do).WithArguments(ctx, "POST", configMaps, `{metadata: {generateName: c-}}`).Should(HavePrefix("201"))
		})

		It("refuses a conversion webhook, even by way of a patch", func(ctx SpecContext) {
			create(ctx, crds, widgetCRD)
			Expect(do(ctx, "PATCH", crds+"/widgets.example.com", conversion())).
				To(And(HavePrefix("403"), ContainSubstring("calls no conversion webhook")))
			Expect(do(ctx, "GET", crds+"/widgets.example.com", "")).NotTo(ContainSubstring("Webhook"))
		})

		It("refuses a remote APIService", func(ctx SpecContext) {
			Expect(do(ctx, "POST", "/apis/apiregistration.k8s.io/v1/apiservices", `{metadata: {name: v1.example.com},
				spec: {group: example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: none}}}`)).
				To(And(HavePrefix("403"), ContainSubstring("calls no remote APIService")))
		})

		It("dials nothing for a client that has only the credentials", func(ctx SpecContext) {
			bare := cluster.Config()
			bare.WrapTransport = nil
			second := `versions: [{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}, `
			create(ctx, crds, strings.Replace(widgetCRD, "versions: [", second, 1))
			Expect(send(ctx, bare, "PATCH", crds+"/widgets.example.com", conversion())).To(HavePrefix("200"))
			Eventually(do, "1m").WithArguments(ctx, "POST", strings.Replace(widgets, "v1", "v2", 1),
				`{apiVersion: example.com/v2, kind: Widget, metadata: {generateName: w-}}`).Should(ContainSubstring("applysim-dials-nothing"))
		})
	})

	It("replaces a server whose admission plugins may remember a deleted object", func(ctx SpecContext) {
		const limitRanges = "/api/v1/namespaces/default/limitranges"
		create(ctx, limitRanges, `{metadata: {name: small}, spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Mi}}]}}`)
		Expect(do(ctx, "DELETE", limitRanges+"/small", "")).To(HavePrefix("200"))
		Expect(reopen(ctx)).To(BeFalse())
		create(ctx, "/api/v1/namespaces/default/persistentvolumeclaims", claim)
	})

	It("shares nothing with a cluster that is open at the same time", func(ctx SpecContext) {
		create(ctx, configMaps, `{metadata: {name: mine}}`)
		Expect(send(ctx, open(ctx).Config(), "GET", configMaps+"/mine", "")).To(HavePrefix("404"))
		Expect(do(ctx, "GET", configMaps+"/mine", "")).To(HavePrefix("200"))
	})
})
