package upgrade_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade"
)

func save(ctx SpecContext, options upgrade.Options) (folder string, report reports.Upgrade) {
	GinkgoHelper()
	result, err := upgrade.Check(ctx, options)
	Expect(err).NotTo(HaveOccurred())
	folder = GinkgoT().TempDir()
	Expect(result.Save(folder)).To(Succeed())
	return folder, result.Report
}

func replaySaved(ctx SpecContext, folder string) reports.Result {
	GinkgoHelper()
	stories, err := scenario.Load(folder)
	Expect(err).NotTo(HaveOccurred())
	Expect(upgrade.SavedSubject(stories[0])).To(Equal("plain"))
	on := memory.New()
	DeferCleanup(on.Close)
	return replay.Run(ctx, replay.Cases(stories...)[0], replay.Options{Subject: upgrade.Plain(""), Backends: []backend.Backend{on}})[0]
}

var _ = Describe("a saved check", func() {
	DescribeTable("replays with the same results", func(ctx SpecContext, options func() upgrade.Options) {
		folder, _ := save(ctx, options())
		result := replaySaved(ctx, folder)
		Expect(result.Status).To(Equal(reports.Passed), reports.Explain(result))
	},
		Entry("every common fault", func() upgrade.Options {
			return upgrade.Options{Old: read("testdata/old.yaml"), New: read("testdata/new.yaml"), Namespace: "shop", Strategy: scenario.ClientSide}
		}),
		Entry("an export", overExport),
	)

	It("fails once the manifests give another result", func(ctx SpecContext) {
		folder, _ := save(ctx, upgrade.Options{Old: manifests(job("name: a", "old")), New: manifests(job("name: a", "old"))})
		Expect(os.WriteFile(filepath.Join(folder, "new.yaml"), []byte(job("name: a", "new")), 0o600)).To(Succeed())
		Expect(replaySaved(ctx, folder).Status).To(Equal(reports.Failed))
	})

	It("replaces its own files, and nobody else's", func(ctx SpecContext) {
		folder, _ := save(ctx, upgrade.Options{New: manifests(configMap("name: a", ""))})
		Expect(upgrade.CheckFolder(folder)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(folder, "old.yaml"), []byte("mine"), 0o600)).To(Succeed())
		Expect(upgrade.CheckFolder(folder)).To(MatchError(ContainSubstring("old.yaml: saving the check would replace this file")))
	})
})

var _ = DescribeTable("a Secret's values are in no report and no saved file", func(ctx SpecContext, strategy scenario.Strategy) {
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	secret := func(metadata, rest string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {" + metadata + "}, " + rest + "}"
	}
	login := secret(`name: login, annotations: {kapp.k14s.io/original: '{"stringData":{"gone":"zebra-0"}}'}`, `type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '{"auths":{"zebra":{}}}'}`)
	folder, report := save(ctx, upgrade.Options{
		Strategy: strategy,
		Old: manifests(login, secret("name: fixed", "immutable: true, data: {a: "+encoded("zebra-1")+"}"), secret("name: stuck", "stringData: {a: zq1, b: zq2}"),
			secret("name: number", "stringData: {a: zq3}"), secret("name: text", ""), secret("name: broken", ""),
			secret(`name: held, uid: a, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"stringData":{"a":"zebra-2"}}'},
  managedFields: [{manager: other, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {"f:a": {}}}}]`, "data: {a: "+encoded("zebra-3")+"}")),
		New: manifests(login, secret("name: fixed", "immutable: true, data: {a: "+encoded("zebra-4")+"}"), secret("name: stuck", "stringData: {a: zq1}"),
			secret("name: number", "stringData: {a: 771, b: zq4}"), secret("name: text", "stringData: zq5"), secret("name: broken", "data: {a: zq!}"),
			secret("name: held", "data: {a: "+encoded("zebra-5")+"}")),
	})
	Expect(outcomes(report.Changes)).To(HaveKeyWithValue("Secret/default/fixed", "failed immutable .data"))
	var written strings.Builder
	report.WallSeconds = 0
	Expect(reports.WriteUpgrade(&written, reports.JSON, report)).To(Succeed())
	for _, name := range []string{"old.yaml", "new.yaml", "upgrade.scenario.yaml"} {
		text, err := os.ReadFile(filepath.Join(folder, name))
		Expect(err).NotTo(HaveOccurred())
		written.Write(text)
	}
	Expect(written.String()).NotTo(MatchRegexp("zebra|zq|771|" + encoded("zeb") + "|" + encoded("zq1") + "|" + encoded("zq2")))
	result := replaySaved(ctx, folder)
	Expect(result.Status).To(Equal(reports.Passed), reports.Explain(result))
}, Entry("client-side", scenario.ClientSide), Entry("server-side", scenario.ServerSide))
