//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/sim/envtest"
)

var _ = Describe("applysim upgrade, with charts", func() {
	var folder string
	BeforeEach(func() {
		folder = GinkgoT().TempDir()
		files := fstest.MapFS{}
		for _, side := range []string{"old", "new"} {
			for name, text := range map[string]string{
				"production.yaml":  "colour: " + side,
				"chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0-" + side + "}",
				"chart/templates/theme.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-theme\n" +
					"immutable: true\ndata:\n  colour: {{ .Values.colour }}\n",
			} {
				files[side+"/deploy/"+name] = &fstest.MapFile{Data: []byte(text)}
			}
		}
		Expect(os.CopyFS(folder, files)).To(Succeed())
	})

	It("gives --values to both sides, unless OLD has its own", func() {
		envtest.Require(GinkgoT(), "helm")
		ended := applysimIn(folder, "upgrade", "old/deploy/chart", "new/deploy/chart", "-f", "new/deploy/production.yaml", "--release", "blue", "-v")
		Expect(ended).To(And(HaveField("Status", 0), HaveField("Stdout", ContainSubstring("unchanged  ConfigMap/default/blue-theme"))))
	})

	It("says how to get Helm where there is none", func() {
		command := program("upgrade", "old/deploy/chart", "new/deploy/chart")
		empty := GinkgoT().TempDir()
		command.Dir, command.Env = folder, []string{actAsProgram + "=1", "PATH=" + empty, "HOME=" + empty}
		Expect(finish(command)).To(And(HaveField("Status", 2), HaveField("Stderr", ContainSubstring("applysim setup --helm"))))
	})

	It("posts its page on a pull request as the example does, and fails the job", func() {
		envtest.Require(GinkgoT(), "helm")
		var workflow struct {
			Jobs map[string]struct{ Steps []struct{ ID, Run string } }
		}
		Expect(yaml.Unmarshal([]byte(readText("../../docs/examples/pull-request.yaml")), &workflow)).To(Succeed())
		programs, self := GinkgoT().TempDir(), program()
		Expect(os.Symlink(self.Path, filepath.Join(programs, "applysim"))).To(Succeed())
		const gh = "#!/bin/sh\necho \"$1 $2 $3\"\nwhile [ \"$1\" != --body-file ]; do shift; done\ncat \"$2\"\n"
		Expect(os.WriteFile(filepath.Join(programs, "gh"), []byte(gh), 0o700)).To(Succeed())
		steps := map[string]finished{}
		for _, step := range workflow.Jobs["check"].Steps {
			if step.ID != "" {
				command := exec.Command("sh", "-ec", step.Run)
				command.Dir, command.Env = folder, append(self.Environ(), "PATH="+programs+":"+os.Getenv("PATH"), "NUMBER=7", "GITHUB_STEP_SUMMARY=summary.md")
				steps[step.ID] = finish(command)
			}
		}
		Expect(steps["check"].Status).To(Equal(1), steps["check"].Stderr)
		page := readText(filepath.Join(folder, "summary.md"))
		Expect(page).To(And(
			HavePrefix("## applysim upgrade: FAIL: `shop 1.0.0-old to 1.0.0-new`"),
			ContainSubstring("ConfigMap/shop/shop-theme  immutable  shop/templates/theme.yaml"), ContainSubstring(`.data.colour: "old" -> "new"`)))
		Expect(steps["comment"]).To(Equal(finished{Stdout: "pr comment 7\n" + page}))
	})
})
