package applier_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/applier"
)

// noSuchPath is the 404 of a proxy, or of a server that does not serve the path.
var noSuchPath = apierrors.NewGenericServerResponse(http.StatusNotFound, "get", schema.GroupResource{}, "", "", 0, false)

func applierOver(cluster *rest.Config) *applier.Applier {
	GinkgoHelper()
	c, err := client.New(cluster, client.Options{Log: GinkgoLogr})
	Expect(err).NotTo(HaveOccurred())
	a, err := applier.New(c, applier.Config{FieldManager: manager, Clock: clock})
	Expect(err).NotTo(HaveOccurred())
	return a
}

var _ = Describe("an inventory", func() {
	keep, prune := configMap("keep", "{}"), pruning(serverSide)
	elsewhere := deployment(`{metadata: {namespace: kube-public}}`)

	DescribeTable("forgets no kind and no namespace", func(suffix string, times int, fault reaction, succeeds bool) {
		apply(prune, keep, elsewhere)
		wire.on("GET", suffix, times, fault)
		_, err := try(prune, keep)
		Expect(err == nil).To(Equal(succeeds), "error: %v", err)
		wire.traps = nil
		apply(prune, keep)
		Expect(live(elsewhere)).To(BeNil())
	},
		Entry("after one 404 on a list", "/kube-public/deployments", 1, answer(noSuchPath), true),
		Entry("while a list gives 404", "/deployments", always, answer(noSuchPath), false),
		Entry("while a listed API version gives 404", "/apis/apps/v1", always, answer(noSuchPath), false),
		Entry("while discovery leaves a group out", "/apis", always, reaction(func(func() (*http.Response, error)) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(`{"groups": []}`))}, nil
		}), true),
		Entry("after one 404 for the inventory itself", "/release", 1, answer(apierrors.NewNotFound(schema.GroupResource{Resource: "configmaps"}, "release")), true),
	)

	for name, open := range map[string]func() *applier.Applier{
		"its own client": func() *applier.Applier { return newApplier() }, "a client given": func() *applier.Applier { return applierOver(wire.config()) },
	} {
		It("goes on after a member's CRD was removed, with "+name, func() {
			a := open()
			apply(serverSide, diskCRD())
			for range 2 {
				Expect(errorOf(a.Apply(ctx, applier.Objects([]object{keep, disk("{}")}), prune))).To(Succeed())
			}
			remove(diskCRD())
			Eventually(func() object { return live(diskCRD()) }, "1m").Should(BeNil())
			Expect(errorOf(a.Apply(ctx, applier.Objects([]object{keep}), prune))).To(Succeed())
		})
	}

	It("starts a paged list again when its continue token has expired", func() {
		apply(prune, keep, configMap("drop", "{}"))
		wire.on("GET", "/configmaps", 1, func(serve func() (*http.Response, error)) (*http.Response, error) {
			response, err := serve()
			Expect(err).NotTo(HaveOccurred())
			defer response.Body.Close()
			page, err := io.ReadAll(response.Body)
			response.Body = io.NopCloser(strings.NewReader(string(toJSON(parse(string(page), `{metadata: {continue: next}}`)))))
			return response, err
		})
		wire.on("GET", "/configmaps", 1, answer(apierrors.NewResourceExpired("too old")))
		Expect(summary(apply(prune, keep))).To(Equal([]string{"ConfigMap/keep unchanged", "ConfigMap/drop removed"}))
	})

	Context("whose members' managed fields are gone", func() {
		drop := configMap("drop", `{a: "1"}`)
		fold := func(manifest object) {
			// The oldest entries go first, and of those of one second, the first by name.
			for i := range 11 {
				editAs(fmt.Sprint("visitor-", i), manifest, annotated(fmt.Sprintf(`visitor-%d: "1"`, i)))
			}
			Expect(managers(manifest)).To(And(ContainElement("ancient-changes/Update"), Not(ContainElement(manager+"/Update"))))
		}
		reset := func(manifest object) {
			editAs("restorer", manifest, `{metadata: {managedFields: [{}]}}`)
			applyAs("other", configMap(manifest.GetName(), `{b: theirs}`))
		}

		under([]applier.Strategy{applier.ClientSide, applier.Replace}, func(with options) {
			It("prunes one that the server folded into ancient-changes, and no lookalike", func() {
				apply(pruning(with), keep, drop)
				copied := configMap("copied", "{}")
				copied.SetLabels(live(drop).GetLabels())
				copied.SetAnnotations(live(drop).GetAnnotations())
				createAs("copier", copied)
				fold(drop)
				fold(copied)
				Expect(summary(apply(pruning(with), keep))[1:]).To(Equal([]string{"ConfigMap/copied skipped", "ConfigMap/drop removed"}))
			})
		})

		under(merging, func(with options) {
			It("prunes one whose entries were reset", func() {
				apply(pruning(with), keep, drop)
				reset(drop)
				Expect(summary(apply(pruning(with), keep))).To(ContainElement("ConfigMap/drop removed"))
			})

			It("leaves one that has since got a controller", func() {
				apply(pruning(with), keep, drop)
				editAs("restorer", drop, `{metadata: {managedFields: [{}]}}`)
				editAs("adopter", drop, controlledBy("adopter"))
				Expect(summary(apply(pruning(with), keep))).To(ContainElement("ConfigMap/drop skipped"))
			})
		})

		It("takes none of the folded fields of others on the way to server-side apply", func() {
			apply(clientSide, drop)
			fold(drop)
			apply(serverSide, drop)
			Expect(live(drop).GetAnnotations()).To(HaveKey("visitor-0"))
		})
	})
})

var _ = Describe("deleting in an API version that is not served", func() {
	deleteOne := func(manifest object) (applier.Results, error) {
		return newApplier().Delete(ctx, applier.Objects([]object{manifest}), applier.DeleteOptions{})
	}

	It("goes through a version that is", func() {
		apply(serverSide, deployment(), parse(string(toJSON(clusterRole("reader"))), annotated(`a: b`)))
		for _, old := range []object{deployment(`{apiVersion: apps/v1beta2}`), parse(`{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: ClusterRole, metadata: {name: reader}}`)} {
			results, err := deleteOne(old)
			Expect(summary(results), err).To(ConsistOf(HaveSuffix("removed")))
		}
		Expect(live(deployment())).To(BeNil())
	})

	It("fails for a kind that has left its built-in group, or is misspelt", func() {
		apply(serverSide, deployment())
		for _, change := range []string{`{apiVersion: extensions/v1beta1}`, `{kind: Deploymnet}`, `{apiVersion: app/v1}`} {
			Expect(failureIn(deleteOne(deployment(change)))).To(beClassed(applier.ClassNotFound))
		}
	})

	It("does not take a 404 for the whole path for the object's absence", func() {
		apply(serverSide, deployment())
		wire.on("GET", "/web", always, answer(noSuchPath))
		Expect(failureIn(deleteOne(deployment()))).To(beClassed(applier.ClassNotFound))
	})
})

var _ = DescribeTable("a reply that is cut off over HTTP/2 is asked for again", func(open func(*rest.Config) *applier.Applier) {
	upstream, err := rest.HTTPClientFor(config)
	Expect(err).NotTo(HaveOccurred())
	var cut atomic.Int32
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		reply.Header().Set("Content-Type", "application/json")
		if strings.HasSuffix(request.URL.Path, "/a") && cut.Add(1) == 1 {
			_, _ = io.WriteString(reply, `{"kind":`)
			reply.(http.Flusher).Flush()
			panic(http.ErrAbortHandler) // The server resets the stream.
		}
		defer GinkgoRecover()
		forwarded, err := http.NewRequestWithContext(request.Context(), request.Method, strings.TrimSuffix(config.Host, "/")+request.URL.RequestURI(), request.Body)
		Expect(err).NotTo(HaveOccurred())
		forwarded.Header.Set("Content-Type", request.Header.Get("Content-Type"))
		response, err := upstream.Do(forwarded)
		Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		reply.WriteHeader(response.StatusCode)
		_, _ = io.Copy(reply, response.Body)
	}))
	front.EnableHTTP2 = true
	front.StartTLS()
	DeferCleanup(front.Close)

	results, err := open(&rest.Config{Host: front.URL, Transport: front.Client().Transport}).Apply(ctx, applier.Objects([]object{configMap("a", "{}")}), serverSide)
	Expect(summary(results), err).To(ConsistOf("ConfigMap/a created"))
	Expect(cut.Load()).To(BeEquivalentTo(3))
},
	Entry("with its own client", func(cluster *rest.Config) *applier.Applier {
		return must(applier.NewForConfig(cluster, applier.Config{FieldManager: manager, Clock: clock}))
	}),
	Entry("with a client given", applierOver),
)
