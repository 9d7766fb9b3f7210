package memory_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
)

func manifest(text string) object {
	GinkgoHelper()
	var parsed object
	Expect(yaml.UnmarshalStrict([]byte(text), &parsed)).To(Succeed())
	return parsed
}

// widgets is a CRD with whatever else its spec is given.
func widgets(more string) object {
	return manifest(`{metadata: {name: widgets.shop.example}, spec: {` + more + ` group: shop.example, scope: Cluster, names: {plural: widgets, kind: Widget}, versions: [
		{name: v1, served: true, storage: true, schema: &open {openAPIV3Schema: {type: object}}},
		{name: v2, served: true, storage: false, schema: *open}]}}`)
}

var widget = object{"apiVersion": "shop.example/v1", "kind": "Widget", "metadata": object{"name": "a"}}

var _ = Describe("clusters", func() {
	It("share nothing, however many are busy at once", func(ctx SpecContext) {
		clusters := memory.New()
		var busy sync.WaitGroup
		for i := range 8 {
			c, mark := callerOf(start(clusters, backend.Options{})), fmt.Sprint("cluster-", i)
			busy.Go(func() {
				defer GinkgoRecover()
				c.expect(ctx, step{Send: "POST $core/services", Body: manifest(`{metadata: {name: ` + mark + `}, spec: {clusterIP: 10.0.0.9, ports: [{port: 80}]}}`), Status: 201})
				c.expect(ctx, step{Send: "POST $crds", Body: widgets(""), Status: 201})
				c.expect(ctx, step{Send: "POST /apis/shop.example/v1/widgets", Body: widget, Status: 201})
				c.expect(ctx, step{Send: "GET /openapi/v3/apis/apps/v1", Status: 200})
				services := decode[corev1.ServiceList](c.expect(ctx, step{Send: "GET /api/v1/services", Status: 200}))
				Expect(services.Items).To(HaveExactElements(HaveField("Name", mark), HaveField("Name", "kubernetes")))
			})
		}
		busy.Wait()
	})

	It("lose no write that races with others", func(ctx SpecContext) {
		c := callerOf(startMemory())
		c.expect(ctx, step{Send: "POST $core/configmaps", Body: manifest(`{metadata: {name: shared}}`), Status: 201})
		var busy sync.WaitGroup
		for i := range 20 {
			busy.Go(func() {
				defer GinkgoRecover()
				c.expect(ctx, step{Send: "MERGE $core/configmaps/shared", Body: object{"data": object{fmt.Sprint(i): "set"}}, Status: 200})
			})
		}
		busy.Wait()
		Expect(decode[corev1.ConfigMap](c.expect(ctx, step{Send: "GET $core/configmaps/shared"})).Data).To(HaveLen(20))
	})

	It("end their watches when closed, refuse more, and leave no goroutine", func(ctx SpecContext) {
		before := gleak.Goroutines()
		clusters := memory.New()
		cluster := start(clusters, backend.Options{})
		c := callerOf(cluster)
		for _, each := range allStories() {
			if each.namespace != "samples" {
				c.namespace = each.namespace
				for _, s := range each.Steps {
					c.send(ctx, s)
				}
			}
		}
		namespaces := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().Namespaces()
		unread, err := c.client.Do(c.request(ctx, step{Send: "GET /api/v1/configmaps?watch=1"}))
		Expect(err).NotTo(HaveOccurred())
		defer unread.Body.Close()
		watcher, err := namespaces.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=absent"})
		Expect(err).NotTo(HaveOccurred())

		Expect(clusters.Close()).To(Succeed())

		Eventually(watcher.ResultChan()).Within(time.Minute).Should(BeClosed())
		_, err = namespaces.Get(ctx, "default", metav1.GetOptions{})
		Expect(err).To(MatchError(ContainSubstring("cluster is closed")))
		Expect(clusters.Start(ctx, backend.Options{})).Error().To(MatchError(ContainSubstring("backend is closed")))
		Eventually(gleak.Goroutines).Within(time.Minute).ShouldNot(gleak.HaveLeaked(before))
	})

	It("end a watch when its request is cancelled", func(ctx SpecContext) {
		c := callerOf(startMemory())
		watching, cancel := context.WithCancel(ctx)
		defer cancel()
		response, err := c.client.Do(c.request(watching, step{Send: "GET $core/pods?watch=1"}))
		Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		cancel()
		_, err = io.ReadAll(response.Body)
		Expect(err).To(MatchError(context.Canceled))
	})

	It("let go of a client that cancels a write, which may still be stored", func(ctx SpecContext) {
		cluster := startMemory()
		c := callerOf(cluster)
		writing, cancel := context.WithCancel(ctx)
		defer cancel()
		request := c.request(writing, step{Send: "POST $core/services"})
		body, sender := io.Pipe()
		request.Body, request.ContentLength = body, -1
		go func() {
			_, _ = io.WriteString(sender, `{"metadata": {"name": "a"},`) // returns once the server is reading
			cancel()
		}()
		_, err := c.client.Do(request)
		Expect(err).To(MatchError(context.Canceled))

		_, err = io.WriteString(sender, `"spec": {"ports": [{"port": 80}]}}`)
		Expect(errors.Join(err, sender.Close())).To(Succeed())
		Eventually(ctx, func() int { return c.send(ctx, step{Send: "GET $core/services/a"}).Status }).Should(Equal(200))
	}, SpecTimeout(time.Minute))

	It("stream changes as they happen", func(ctx SpecContext) {
		secrets := kubernetes.NewForConfigOrDie(startMemory().Config()).CoreV1().Secrets("default")
		watcher, err := secrets.Watch(ctx, metav1.ListOptions{})
		Expect(err).NotTo(HaveOccurred())
		defer watcher.Stop()
		Expect(secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "one"}}, metav1.CreateOptions{})).Error().To(Succeed())
		Eventually(ctx, watcher.ResultChan()).Should(Receive(HaveField("Type", watch.Added)))
	}, SpecTimeout(time.Minute))

	It("end the watches of a custom resource when its CRD changes, after what came before", func(ctx SpecContext) {
		c := callerOf(startMemory())
		c.expect(ctx, step{Send: "POST $crds", Body: widgets(""), Status: 201})
		response, err := c.client.Do(c.request(ctx, step{Send: "GET /apis/shop.example/v1/widgets?watch=1"}))
		Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		c.expect(ctx, step{Send: "POST /apis/shop.example/v1/widgets", Body: widget, Status: 201})
		c.expect(ctx, step{Send: "MERGE $crds/widgets.shop.example", Body: manifest(`{spec: {names: {shortNames: [wg]}}}`), Status: 200})
		c.expect(ctx, step{Send: "DELETE /apis/shop.example/v1/widgets/a", Status: 200})
		Expect(io.ReadAll(response.Body)).To(And(ContainSubstring("ADDED"), Not(ContainSubstring("DELETED"))))
	}, SpecTimeout(time.Minute))

	It("ignore a token that is no JWT, at an address where nothing can listen", func(ctx SpecContext) {
		cluster := startMemory()
		Expect(cluster.Config().Host).To(Equal("http://127.0.0.1:0"))
		callerOf(cluster).expect(ctx, step{Send: "GET $core", Headers: map[string]string{"Authorization": "Bearer anything"}, Status: 200, Lacks: "not modelled"})
	})
})

var _ = Describe("what is not modelled", func() {
	var c *caller
	BeforeEach(func() { c = callerOf(startMemory()) })

	DescribeTable("is refused, and says so", func(ctx SpecContext, send string) {
		c.expect(ctx, step{Send: send, Status: http.StatusNotImplemented, Has: "is not modelled"})
	},
		EntryDescription("%s"),
		Entry(nil, "GET $core/pods/web/log"),
		Entry(nil, "POST $core/pods/web/exec?command=sh"),
		Entry(nil, "POST $core/pods/web/attach"),
		Entry(nil, "POST $core/pods/web/portforward"),
		Entry(nil, "GET $core/pods/web/proxy/index.html"),
		Entry(nil, "GET $core/services/kubernetes/proxy/"),
		Entry(nil, "GET /api/v1/nodes/one/proxy/stats"),
		Entry(nil, "GET /metrics"),
		Entry(nil, "GET /openid/v1/jwks"),
	)

	It("includes the other components' health", func(ctx SpecContext) {
		c.expect(ctx, step{Send: "GET /api/v1/componentstatuses/scheduler", Status: 200, Has: "not modelled", Lacks: `"True"`})
	})

	It("includes aggregated servers", func(ctx SpecContext) {
		c.expect(ctx, step{Send: "POST /apis/apiregistration.k8s.io/v1/apiservices", Status: 201, Body: manifest(`{metadata: {name: v1.far.example},
			spec: {group: far.example, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: far}}}`)})
		c.expect(ctx, step{Send: "GET /apis/far.example/v1", Status: 501, Has: "v1.far.example"})
		c.expect(ctx, step{Send: "GET /apis/far.example/v1/things", Status: 501, Has: "not modelled"})
	})

	It("includes conversion webhooks, for the requests that need one", func(ctx SpecContext) {
		conversion := `conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:0/"}}},`
		c.expect(ctx, step{Send: "POST $crds", Body: widgets(conversion), Status: 201})
		c.expect(ctx, step{Send: "POST /apis/shop.example/v1/widgets", Body: widget, Status: 201})
		c.expect(ctx, step{Send: "GET /apis/shop.example/v2/widgets/a", Status: 500, Has: "is not modelled by applysim"})
	})

	DescribeTable("includes admission webhooks, which a matching write is warned about", func(ctx SpecContext, resource string) {
		c.expect(ctx, step{Send: "POST $policies/" + resource, Status: 201, Body: manifest(`{metadata: {name: guard}, webhooks: [{
			name: a.guard.example, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:0/"},
			objectSelector: {matchLabels: {guarded: "yes"}}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}},
			rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, DELETE]}]}]}`)})
		const warning = `webhook \"a.guard.example\" of \"guard\" was not called`
		guarded := manifest(`{metadata: {name: a, labels: {guarded: "yes"}}}`)
		c.expect(ctx, step{Send: "POST $core/configmaps", Body: guarded, Status: 201, Has: warning})
		c.expect(ctx, step{Send: "MERGE $core/configmaps/a", Body: manifest(`{data: {a: b}}`), Status: 200, Lacks: warning})
		c.expect(ctx, step{Send: "DELETE $core/configmaps/a", Status: 200, Has: warning})
		c.expect(ctx, step{Send: "POST $core/configmaps", Body: manifest(`{metadata: {name: b}}`), Status: 201, Lacks: warning})
		c.expect(ctx, step{Send: "POST $core/secrets", Body: guarded, Status: 201, Lacks: warning})
		c.expect(ctx, step{Send: "POST /api/v1/namespaces/kube-public/configmaps", Body: guarded, Status: 201, Lacks: warning})
	},
		EntryDescription("%s"),
		Entry(nil, "mutatingwebhookconfigurations"),
		Entry(nil, "validatingwebhookconfigurations"),
	)
})

// readsWallClock matches the exchanges that docs/fidelity.md lists as beyond
// the reach of a virtual clock.
var readsWallClock = regexp.MustCompile(`/token |as=Table|/selfsubjectreviews |"timeAdded":|"disruptedPods":|^DELETE \S+dryRun`)

var _ = Describe("a virtual clock", func() {
	on := func(c clock.PassiveClock) *caller { return callerOf(start(memory.New(), backend.Options{Clock: c})) }

	// A wall-clock time would come out the same in two runs within one second.
	It("makes every story repeat byte for byte, with no time from the wall clock", func(ctx SpecContext) {
		thisYear := time.Now().UTC().Format(`"2006-`)
		for _, each := range allStories() {
			now := clocktesting.NewFakePassiveClock(time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC))
			first, second := on(now), on(now)
			first.namespace, second.namespace = each.namespace, each.namespace
			for _, s := range each.Steps {
				now.SetTime(now.Now().Add(time.Second))
				one, other := first.expect(ctx, s), second.expect(ctx, s)
				if readsWallClock.MatchString(s.Send + " " + s.Headers["Accept"] + " " + one.Body) {
					continue
				}
				Expect(one).To(Equal(other), "%s: %s", each.Name, s.Send)
				Expect(one.Body).NotTo(ContainSubstring(thisYear), "%s: %s", each.Name, s.Send)
			}
		}
	})

	DescribeTable("runs a pod's grace period", func(ctx SpecContext, year int) {
		began := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
		now := clocktesting.NewFakePassiveClock(began)
		c := on(now)
		c.expect(ctx, step{Send: "POST $core/pods", Body: manifest(`{metadata: {name: a}, spec: {nodeName: one, containers: [{name: app, image: nginx}]}}`), Status: 201})
		deleteAt := func(second time.Duration, query string) (ends time.Duration, grace int64) {
			now.SetTime(began.Add(second * time.Second))
			pod := decode[corev1.Pod](c.expect(ctx, step{Send: "DELETE $core/pods/a" + query, Status: 200}))
			Expect(pod.CreationTimestamp.Time).To(BeTemporally("==", began))
			return pod.DeletionTimestamp.Sub(began) / time.Second, *pod.DeletionGracePeriodSeconds
		}
		expect := func(ends time.Duration, grace int64) []int64 { return []int64{int64(ends), grace} }
		Expect(expect(deleteAt(100, ""))).To(Equal([]int64{130, 30}))
		Expect(expect(deleteAt(105, "?gracePeriodSeconds=20"))).To(Equal([]int64{120, 20}))
		Expect(expect(deleteAt(110, "?gracePeriodSeconds=5"))).To(Equal([]int64{110, 1}))
	},
		Entry("in the past", 2001),
		Entry("in the future", 2201),
	)

	It("leaves an object alone when an apply is repeated later", func(ctx SpecContext) {
		now := clocktesting.NewFakePassiveClock(time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC))
		c := on(now)
		apply := step{Send: "APPLY $core/configmaps/a?fieldManager=m", Body: manifest(`{apiVersion: v1, kind: ConfigMap, data: {a: b}}`), Has: "2001-01-01T00:00:00Z"}
		first := c.expect(ctx, apply)
		now.SetTime(now.Now().Add(time.Hour))
		Expect(c.expect(ctx, apply).Body).To(Equal(first.Body))
	})
})
