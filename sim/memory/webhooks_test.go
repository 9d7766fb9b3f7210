package memory_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/internal/webhook"
	"github.com/applysim/applysim/sim/memory"
)

// hooks answers at a path for each thing that a webhook can do.
func hooks(colour string) http.Handler {
	mux := http.NewServeMux()
	admit := func(path string, answer func(*admissionv1.AdmissionRequest, *admissionv1.AdmissionResponse)) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			defer GinkgoRecover()
			var review admissionv1.AdmissionReview
			Expect(json.NewDecoder(r.Body).Decode(&review)).To(Succeed())
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
			if answer(review.Request, review.Response); review.Response.Patch != nil {
				review.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
			}
			w.Header().Set("Content-Type", "application/json")
			Expect(json.NewEncoder(w).Encode(review)).To(Succeed())
		})
	}
	// echo refuses with all that it was sent, so that the two servers' reviews are compared too.
	admit("/echo", func(request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
		request.UID, request.UserInfo.Extra = "", nil
		shown := generated.ReplaceAllString(asJSON(request), "*")
		response.Allowed, response.Result, response.Warnings = false, &metav1.Status{Code: 422, Message: shown}, []string{"echoed"}
	})
	admit("/count", func(request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
		seen := decode[struct{ Data map[string]string }](reply{Body: string(request.Object.Raw)}).Data
		response.Patch = []byte(`[{"op":"add","path":"/data/calls","value":"` + seen["calls"] + `i"}]`)
	})
	admit("/paint", func(_ *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
		response.Patch = []byte(`[{"op":"add","path":"/data/colour","value":"` + colour + `"}]`)
	})
	mux.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	mux.HandleFunc("/convert", func(w http.ResponseWriter, r *http.Request) {
		defer GinkgoRecover()
		var review extensionsv1.ConversionReview
		Expect(json.NewDecoder(r.Body).Decode(&review)).To(Succeed())
		review.Response = &extensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		for _, each := range review.Request.Objects {
			converted := decode[object](reply{Body: string(each.Raw)})
			converted["apiVersion"], converted["spec"] = review.Request.DesiredAPIVersion, object{"in": colour + " " + review.Request.DesiredAPIVersion}
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Raw: []byte(asJSON(converted))})
		}
		w.Header().Set("Content-Type", "application/json")
		Expect(json.NewEncoder(w).Encode(review)).To(Succeed())
	})
	return mux
}

func inProcess(path string) string { return "clientConfig: " + asJSON(webhook.ClientConfig(path)) }

// hook matches the ConfigMaps that have its name as their label "for", unless more gives other rules.
func hook(name, label, more string) string {
	if !strings.Contains(more, "rules:") {
		more += `, rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: ["*"]}]`
	}
	return `{name: ` + name + `.hooks.example, sideEffects: None, admissionReviewVersions: [v1], objectSelector: {matchLabels: {for: ` + label + `}}, ` + more + `}`
}

func labelled(label string) object {
	return manifest(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + label + `, labels: {for: ` + label + `}}, data: {a: b}}`)
}

func gadgets() object {
	version := `served: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	return manifest(`{metadata: {name: gadgets.hooks.example}, spec: {group: hooks.example, scope: Cluster, names: {kind: Gadget, plural: gadgets},
		conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], ` + inProcess("/convert") + `}},
		versions: [{name: v1, storage: true, ` + version + `}, {name: v2, storage: false, ` + version + `}]}}`)
}

const gadgetsV1, gadgetsV2 = "/apis/hooks.example/v1/gadgets", "/apis/hooks.example/v2/gadgets"

var gadget = object{"apiVersion": "hooks.example/v2", "kind": "Gadget", "metadata": object{"name": "a"}, "spec": object{}}

// webhookStory is true of any server. A step that lags is the first to need what was stored before it.
func webhookStory(listening *httptest.Server) []step {
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listening.Certificate().Raw}))
	const maps, dry = "POST $core/configmaps", "?dryRun=All"
	return []step{
		{Send: "POST $policies/mutatingwebhookconfigurations", Status: 201, Body: manifest(`{metadata: {name: all}, webhooks: [` + strings.Join([]string{
			hook("count", "again", inProcess("/count")+", reinvocationPolicy: IfNeeded"), hook("paint", "again", inProcess("/paint")),
			hook("owned", "owned", `clientConfig: {url: "`+listening.URL+`/paint", caBundle: `+authority+`}`),
			hook("early", "early", inProcess("/echo")),
		}, ",") + `]}`)},
		{Send: maps + dry, Body: labelled("again"), Status: 201, Has: `"calls":"ii"`, Lags: true},
		{Send: "GET $core/configmaps/again", Status: 404},
		{Send: maps, Body: labelled("owned"), Status: 201, Has: `"colour":"red"`, Lacks: "f:colour"},
		{Send: "APPLY $core/configmaps/owned?fieldManager=other&force=true", Status: 200, Has: `"colour":"red"`,
			Body: manifest(`{apiVersion: v1, kind: ConfigMap, data: {colour: blue}}`)},
		{Send: maps + dry, Body: manifest(`{metadata: {generateName: generated-, labels: {for: early}}}`), Status: 422, Has: `dryRun\":true`},

		{Send: "POST $policies/validatingwebhookconfigurations", Status: 201, Body: manifest(`{metadata: {name: all}, webhooks: [` + strings.Join([]string{
			hook("echo", "echo", inProcess("/echo")),
			hook("keep", "kept", inProcess("/echo")+`, rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [DELETE]}]`),
			hook("change", "owned", inProcess("/echo")),
			hook("when", "when", inProcess("/echo")+`, matchConditions: [{name: big, expression: "int(object.data.size) > 1"}]`),
			hook("closed", "closed", inProcess("/absent")), hook("open", "open", inProcess("/absent")+", failurePolicy: Ignore"),
			hook("slow", "slow", inProcess("/hang")+", timeoutSeconds: 1"),
			hook("untrusted", "untrusted", `clientConfig: {url: "`+listening.URL+`/paint"}`),
			hook("service", "service", `clientConfig: {service: {namespace: default, name: none}}`),
			hook("equivalent", "old", inProcess("/echo")+`, rules: [{apiGroups: [hooks.example], apiVersions: [v1], resources: [gadgets], operations: [CREATE]}]`),
		}, ",") + `]}`)},
		{Send: maps + dry, Body: labelled("echo"), Status: 422, Has: "echoed", Lags: true},
		{Send: "MERGE $core/configmaps/owned", Body: manifest(`{data: {a: c}}`), Status: 422, Has: "oldObject"},
		{Send: "DELETE $core/configmaps/owned", Status: 500, Has: "attempted to modify the object"},
		{Send: maps, Body: labelled("when"), Status: 403, Has: "no such key: size"},
		{Send: maps, Body: manifest(`{metadata: {name: big, labels: {for: when}}, data: {size: "2"}}`), Status: 422},
		{Send: maps, Body: manifest(`{metadata: {name: small, labels: {for: when}}, data: {size: "1"}}`), Status: 201},
		{Send: "MERGE $core/configmaps/small", Body: manifest(`{metadata: {labels: {for: kept}}}`), Status: 200},
		{Send: "DELETE $core/configmaps/small", Status: 422, Has: "DeleteOptions"},
		{Send: maps, Body: labelled("closed"), Status: 500, Has: "failed calling webhook"},
		{Send: maps, Body: labelled("open"), Status: 201},
		{Send: maps, Body: labelled("slow"), Status: 500, Has: "context deadline exceeded"},
		{Send: maps, Body: labelled("untrusted"), Status: 500, Has: "unknown authority"},
		{Send: maps, Body: labelled("service"), Status: 500, Has: `service \"none\" not found`},

		{Send: "POST $crds", Body: gadgets(), Status: 201},
		{Send: "GET " + gadgetsV2, Status: 200, Lags: true},
		{Send: "POST " + gadgetsV2, Body: gadget, Status: 201, Has: "red hooks.example/v2"},
		{Send: "GET " + gadgetsV1 + "/a", Status: 200, Has: "red hooks.example/v1"},
		{Send: "GET " + gadgetsV2, Status: 200, Has: "red hooks.example/v2"},
		{Send: "POST " + gadgetsV2, Status: 422, Has: "red hooks.example/v1",
			Body: manifest(`{apiVersion: hooks.example/v2, kind: Gadget, metadata: {name: b, labels: {for: old}}, spec: {}}`)},

		{Send: "JSONPATCH $policies/validatingwebhookconfigurations/all", Raw: `[{"op":"remove","path":"/webhooks/0"}]`, Status: 200},
		{Send: maps + dry, Body: labelled("echo"), Status: 201, Lags: true},
		{Send: "DELETE $policies/mutatingwebhookconfigurations/all", Status: 200},
		{Send: maps + dry, Body: labelled("again"), Status: 201, Lacks: "calls", Lags: true},
	}
}

var _ = Describe("webhooks", func() {
	var listening *httptest.Server
	calling := backend.Options{Webhooks: backend.Webhooks{Loopback: true, Handler: hooks("red")}}
	BeforeEach(func() {
		listening = httptest.NewUnstartedServer(hooks("red"))
		listening.Config.ErrorLog = log.New(io.Discard, "", 0)
		listening.StartTLS()
		DeferCleanup(listening.Close)
	})

	It("are called as upstream calls them", func(ctx SpecContext) {
		ours := callerOf(start(memory.New(), calling))
		for _, s := range webhookStory(listening) {
			ours.expect(ctx, s)
		}
	}, SpecTimeout(time.Minute))

	It("give the same replies as on the real server", Label("envtest"), func(ctx SpecContext) {
		envtest.Require(GinkgoT())
		servers, err := envtest.New(envtest.Options{})
		Expect(err).NotTo(HaveOccurred())
		both := &pair{ours: callerOf(start(memory.New(), calling)), theirs: callerOf(start(servers, calling)), byClass: map[int]int{}}
		for _, s := range webhookStory(listening) {
			both.compare(ctx, s)
		}
	}, SpecTimeout(5*time.Minute))

	It("convert by each cluster's own handler, though the CRDs are equal", func(ctx SpecContext) {
		for _, colour := range []string{"red", "blue"} {
			c := callerOf(start(memory.New(), backend.Options{Webhooks: backend.Webhooks{Handler: hooks(colour)}}))
			c.expect(ctx, step{Send: "POST $crds", Body: gadgets(), Status: 201})
			c.expect(ctx, step{Send: "POST " + gadgetsV2, Body: gadget, Status: 201, Has: colour + " hooks.example/v2"})
		}
	})

	It("are not called at a loopback address by a cluster that may call only its handler", func(ctx SpecContext) {
		c := callerOf(start(memory.New(), backend.Options{Webhooks: backend.Webhooks{Handler: hooks("red")}}))
		c.expect(ctx, webhookStory(listening)[0])
		c.expect(ctx, step{Send: "POST $core/configmaps", Body: labelled("owned"), Status: 500, Has: "dials no address that a file names"})
	})
})
