package upgrade_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade"
)

// files are those of a chart called shop, besides its Chart.yaml.
type files map[string]string

func templates(documents ...string) files {
	return files{"templates/all.yaml": strings.Join(documents, "\n---\n")}
}

func (f files) with(name, text string) files {
	more := maps.Clone(f)
	more[name] = text
	return more
}

func (f files) below(folder string) fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f.with("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}") {
		tree[folder+name] = &fstest.MapFile{Data: []byte(text), Mode: 0o600}
	}
	return tree
}

func (f files) folder() string {
	GinkgoHelper()
	folder := GinkgoT().TempDir()
	Expect(os.CopyFS(folder, f.below(""))).To(Succeed())
	return folder
}

func (f files) chart() *upgrade.Chart {
	GinkgoHelper()
	chart, err := upgrade.ReadChart(f.folder(), upgrade.Values{})
	Expect(err).NotTo(HaveOccurred())
	return chart
}

func charts(old, next files) upgrade.Options {
	GinkgoHelper()
	return upgrade.Options{OldChart: old.chart(), NewChart: next.chart()}
}

const (
	hook     = "annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}"
	lookedUp = `apiVersion: v1
kind: Secret
metadata: {name: key}
immutable: true
data:
  key: {{ dig "data" "key" (randAlpha 16 | b64enc) (lookup "v1" "Secret" .Release.Namespace "key") }}`
)

var (
	plainMap = configMap("name: a", "")
	crd      = crdOf("a.example", version("v1"))
)

// These run the helm in PATH if there is one, and hold for Helm 3 as for 4.
var _ = Describe("a chart", func() {
	BeforeEach(func() { envtest.Require(GinkgoT(), "helm") })

	It("has every object that would be refused reported, though Helm stops before the first", func(ctx SpecContext) {
		release := func(value string) []string {
			return []string{configMap("name: b", "immutable: true, data: {a: "+value+"}"), job("name: c", value), configMap("name: d", "data: {a: "+value+"}")}
		}
		report := check(ctx, charts(templates(release("old")...), templates(append(release("new"), configMap("name: Bad, "+hook, ""))...)))
		Expect(outcomes(report.Changes)).To(Equal(map[string]string{
			"ConfigMap/default/Bad": "failed invalid .metadata.name", "ConfigMap/default/b": "failed immutable .data",
			"Job/default/c": "failed immutable .spec.template", "ConfigMap/default/d": "configured",
		}))
		Expect(report.Changes).To(HaveEach(HaveField("Template", "shop/templates/all.yaml")))
	})

	It("loses the claim that it drops or makes a hook, and not one that it keeps", func(ctx SpecContext) {
		report := check(ctx, charts(
			templates(plainMap, claim("name: dropped"), claim("name: hooked"), claim("name: kept, annotations: {helm.sh/resource-policy: keep}")),
			templates(plainMap, claim("name: hooked, "+hook))))
		Expect(notes(report.Warnings)).To(ConsistOf("data-loss PersistentVolumeClaim/default/dropped", "data-loss PersistentVolumeClaim/default/hooked"))
	})

	It("does not get its crds/ upgraded, unless the cluster is given them", func(ctx SpecContext) {
		wider := strings.Replace(crd, "size:", "colour: {type: string}, size:", 1)
		options := charts(templates(widget("a.example/v1", "1")).with("crds/a.yaml", crd), templates(widget("a.example/v1", "1, colour: red")).with("crds/a.yaml", wider))
		report := check(ctx, options)
		Expect(report.ExitStatus()).To(Equal(1))
		Expect(notes(report.Warnings)).To(ContainElement("crds-folder"))
		options.Definitions = manifests(wider)
		report = check(ctx, options)
		Expect(outcomes(report.Changes)).To(Equal(map[string]string{"Widget/default/w": "configured"}))
		Expect(report.Warnings).To(BeEmpty())
	})

	It("has the rest checked where a kind has no CRD", func(ctx SpecContext) {
		report := check(ctx, charts(templates(widget("a.example/v1", "1"), job("name: a", "old")), templates(widget("a.example/v1", "1"), job("name: a", "new"))))
		Expect(outcomes(report.Changes)).To(HaveKeyWithValue("Job/default/a", "failed immutable .spec.template"))
		Expect(notes(report.Unchecked)).To(ConsistOf(HavePrefix("no-crd Widget/")))
	})

	It("runs its hooks, and does not wait for one that cannot start", func(ctx SpecContext) {
		migration := func(account string) string {
			return strings.Replace(job("name: migrate, "+hook, account), "restartPolicy", "serviceAccountName: "+account+", restartPolicy", 1)
		}
		old := templates(plainMap, migration("default"))
		Expect(check(ctx, charts(old, old)).ExitStatus()).To(BeZero())
		report := check(ctx, charts(old, templates(plainMap, migration("late"), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: late}}")))
		Expect(notes(report.Failures)).To(ConsistOf("pods-refused Job/default/migrate"))
	})

	It("fails with Helm's words where it does not render, which for OLD is bad input", func(ctx SpecContext) {
		broken := templates(`{{ fail "set a password" }}`)
		Expect(check(ctx, charts(templates(plainMap), broken)).Failures).To(ConsistOf(HaveField("Message", ContainSubstring("set a password"))))
		Expect(upgrade.Check(ctx, charts(broken, templates(plainMap)))).Error().To(MatchError(ContainSubstring("Helm cannot install it")))
	})

	It("may be an archive, and a first install", func(ctx SpecContext) {
		file, err := os.Create(filepath.Join(GinkgoT().TempDir(), "shop-1.0.0.tgz"))
		Expect(err).NotTo(HaveOccurred())
		zipper := gzip.NewWriter(file)
		archive := tar.NewWriter(zipper)
		Expect(errors.Join(archive.AddFS(templates(widget("a.example/v1", "1")).with("crds/a.yaml", crd).below("shop/")), archive.Close(), zipper.Close(), file.Close())).To(Succeed())
		chart, err := upgrade.ReadChart(file.Name(), upgrade.Values{})
		Expect(err).NotTo(HaveOccurred())
		Expect(outcomes(check(ctx, upgrade.Options{NewChart: chart}).Changes)).To(Equal(map[string]string{"Widget/default/w": "created"}))
	})

	It("upgrades an export of its release, and takes in nothing that is not the release's", func(ctx SpecContext) {
		report := check(ctx, upgrade.Options{
			Old:      manifests(byHelm3("a"), byHelm3("dropped"), configMap("name: other, uid: o", "")),
			NewChart: templates(configMap("name: a", "data: {a: new}"), configMap("name: other", "")).chart(),
		})
		Expect(outcomes(report.Changes)).To(Equal(map[string]string{
			"ConfigMap/default/a": "configured", "ConfigMap/default/dropped": "removed", "ConfigMap/default/other": "failed other",
		}))
		Expect(report.Strategy).To(BeEquivalentTo(scenario.ClientSide))
	})

	It("fetches nothing, and reads no cluster of the user's", func(ctx SpecContext) {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		DeferCleanup(server.Close)
		GinkgoT().Setenv("HELM_KUBEAPISERVER", server.URL)
		chart := templates(plainMap).with("values.schema.json", fmt.Sprintf(`{"$ref": "%s/schema.json"}`, server.URL))
		Expect(notes(check(ctx, charts(chart, chart)).Unchecked)).To(ConsistOf("values-schema"))
		Expect(requests.Load()).To(BeZero())
	})
})

var _ = Describe("against a real helm upgrade on the real API server", Ordered, ContinueOnFailure, func() {
	var server backend.Backend
	var helm string
	BeforeAll(func() {
		envtest.Require(GinkgoT(), "kube-apiserver", "etcd", "kubectl", "helm")
		var err error
		if helm, err = exec.LookPath("helm"); err != nil {
			helm, err = envtest.Binary("helm")
		}
		Expect(err).NotTo(HaveOccurred())
		server, err = envtest.New(envtest.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(server.Close)
	})

	DescribeTable("the verdict is the same", func(ctx SpecContext, old, next files, succeeds bool) {
		cluster := startReal(ctx, server)
		defer func() { Expect(cluster.Close()).To(Succeed()) }()
		Expect(cluster.command(helm, "install", "shop", old.folder()).Run()).To(Succeed())
		Expect(cluster.command(helm, "upgrade", "shop", next.folder()).Run() == nil).To(Equal(succeeds))
		options := charts(old, next)
		options.Helm = helm
		report := check(ctx, options)
		Expect(report.Unchecked).To(BeEmpty())
		if succeeds {
			Expect(report.ExitStatus()).To(BeZero())
		} else {
			Expect(report.Changes).To(ContainElement(HaveField("Outcome", "failed")))
		}
	},
		Entry("a Secret that is looked up", templates(lookedUp), templates(lookedUp), true),
		Entry("a hook that joins the release", templates(plainMap, configMap("name: b, "+hook, "")), templates(plainMap, configMap("name: b", "")), false),
		Entry("a kind that is new in crds/", templates(plainMap), templates(widget("a.example/v1", "1")).with("crds/a.yaml", crd), false),
		Entry("a CRD among the templates, with an object of its kind", templates(plainMap), templates(crd, widget("a.example/v1", "1")), false),
	)
})

// byHelm3 is an export of a ConfigMap of the release "shop".
func byHelm3(name string) string {
	return configMap("name: "+name+", namespace: default, uid: "+name+`, labels: {app.kubernetes.io/managed-by: Helm},
  annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: default},
  managedFields: [{manager: helm, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {".": {}, "f:a": {}, "f:b": {}},
    "f:metadata": {"f:labels": {".": {}, "f:app.kubernetes.io/managed-by": {}},
      "f:annotations": {".": {}, "f:meta.helm.sh/release-name": {}, "f:meta.helm.sh/release-namespace": {}}}}}]`, "data: {a: old, b: old}")
}

var _ = Describe("rendered manifests", func() {
	DescribeTable("go over an export as its own Helm would apply them", func(ctx SpecContext, manager string, strategy scenario.Strategy) {
		report := check(ctx, upgrade.Options{Old: manifests(byHelm3("a")), New: manifests(configMap("name: a", "data: {a: new}")), FieldManager: manager, Strategy: strategy})
		Expect(report.FieldManager).To(Equal("helm"))
		Expect(changeOf(report, "ConfigMap/default/a").Diff).To(ConsistOf(reports.Hunk{Path: ".data", Lines: []string{"- a: old", "+ a: new", "- b: old"}}))
		Expect(report.ExitStatus()).To(BeZero())
	}, Entry(nil, "", scenario.Strategy("")), Entry(nil, "helm", scenario.Strategy("")), Entry(nil, "helm", scenario.ServerSide))

	It("do not lose an unknown field in silence under Helm 3, though its value is false", func(ctx SpecContext) {
		report := check(ctx, upgrade.Options{
			Old: manifests(deployment("")), New: manifests(deployment("paused: false, pasued: false")), FieldManager: "helm", Strategy: scenario.ClientSide,
		})
		Expect(notes(report.Warnings)).To(ContainElement("not-stored Deployment/default/web .spec.pasued"))
	})

	DescribeTable("get no clean pass for what only Helm can tell", func(ctx SpecContext, old, next, about string) {
		rendered := func(text string) []scenario.Manifest {
			found, err := upgrade.Read("-", strings.NewReader(plainMap+"\n---\n"+text))
			Expect(err).NotTo(HaveOccurred())
			return found
		}
		Expect(notes(check(ctx, upgrade.Options{Old: rendered(old), New: rendered(next), HelmHooks: true}).Unchecked)).To(ConsistOf("needs-helm " + about))
	},
		Entry("an object becomes a hook", claim("name: b"), claim("name: b, "+hook), "PersistentVolumeClaim/default/b"),
		Entry("a hook joins the release", claim("name: b, "+hook), claim("name: b"), "PersistentVolumeClaim/default/b"),
		Entry("a hook is left behind", claim("name: b, "+hook), claim("name: b, annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed}"),
			"PersistentVolumeClaim/default/b"),
		Entry("crds/ changes", crd, "# Source: shop/crds/a.yaml\n"+strings.Replace(crd, "integer", "string", 1), "CustomResourceDefinition/widgets.a.example"),
	)
})
