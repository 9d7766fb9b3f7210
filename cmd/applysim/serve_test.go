//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/envtest"
)

var _ = Describe("applysim serve", func() {
	var home, tmp string
	BeforeEach(func() {
		home, tmp = GinkgoT().TempDir(), GinkgoT().TempDir()
		DeferCleanup(func() { Expect(os.ReadDir(tmp)).To(BeEmpty(), "temporary files were left") })
	})

	serving := func(args ...string) *exec.Cmd {
		command := program(append([]string{"serve"}, args...)...)
		command.Env = append(command.Env, "TMPDIR="+tmp)
		return command
	}
	// launch starts serve and returns the first line of its output.
	launch := func(command *exec.Cmd) string {
		GinkgoHelper()
		stdout, err := command.StdoutPipe()
		Expect(err).NotTo(HaveOccurred())
		command.Stderr = GinkgoWriter
		Expect(command.Start()).To(Succeed())
		DeferCleanup(func() {
			if command.Process.Signal(os.Interrupt) == nil {
				Expect(command.Wait()).To(Succeed())
			}
		})
		line, err := bufio.NewReader(stdout).ReadString('\n')
		Expect(err).NotTo(HaveOccurred())
		return strings.TrimSpace(line)
	}
	testdata := func(path string) string {
		absolute, err := filepath.Abs(filepath.Join("testdata", path))
		Expect(err).NotTo(HaveOccurred())
		return absolute
	}
	binary := func(name string) string {
		GinkgoHelper()
		envtest.Require(GinkgoT(), name)
		path, err := envtest.Binary(name)
		Expect(err).NotTo(HaveOccurred())
		return path
	}

	It("runs a command with a private kubeconfig of its own, and exits with its status", func() {
		own := filepath.Join(home, "own")
		Expect(os.WriteFile(own, []byte("not: [even yaml"), 0o600)).To(Succeed())
		command := serving("--", "sh", "-c", `cat; ls -l "$KUBECONFIG" | cut -c1-10; grep -o 'https://127.0.0.1' "$KUBECONFIG"; exit 7`)
		command.Env = append(command.Env, "KUBECONFIG="+own)
		command.Stdin = strings.NewReader("input\n")
		Expect(finish(command)).To(Equal(finished{Status: 7, Stdout: "input\n-rw-------\nhttps://127.0.0.1\n"}))
		Expect(os.ReadFile(own)).To(BeEquivalentTo("not: [even yaml"))
	})

	It("replaces its own kubeconfig, and refuses any other file before the command runs", func() {
		path := filepath.Join(home, "kubeconfig")
		for range 2 {
			Expect(finish(serving("--kubeconfig", path, "--", "echo", "ran"))).To(Equal(finished{Stdout: "ran\n"}))
		}
		Expect(os.WriteFile(path, []byte("mine"), 0o600)).To(Succeed())
		Expect(finish(serving("--kubeconfig", path, "--", "echo", "ran"))).To(And(
			HaveField("Status", 2), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(path+": it exists"))))
		Expect(os.ReadFile(path)).To(BeEquivalentTo("mine"))
	})

	It("prints a line that is safe to paste, and serves until interrupted", func() {
		path := filepath.Join(home, `it's $HOME`)
		command := serving("--kubeconfig", path)
		Expect(exec.Command("sh", "-c", launch(command)+`; printf %s "$KUBECONFIG"`).Output()).To(BeEquivalentTo(path))
		Expect(command.Process.Signal(os.Interrupt)).To(Succeed())
		Expect(command.Wait()).To(Succeed())
	})

	It("ends its command when interrupted, and does not exit 0", func() {
		command := serving("--", "sh", "-c", "echo started; exec sleep 600")
		Expect(launch(command)).To(Equal("started"))
		Expect(command.Process.Signal(os.Interrupt)).To(Succeed())
		Expect(command.Wait()).To(MatchError("exit status 143"))
	})

	DescribeTable("answers bad input with status 2 and the cause", func(cause string, args ...string) {
		command := serving(args...)
		command.Env = append(command.Env, "KUBEBUILDER_ASSETS="+home)
		Expect(finish(command)).To(And(HaveField("Status", 2), HaveField("Stderr", ContainSubstring(cause))))
	},
		Entry(nil, "put a command after --", "kubectl", "get", "pods"),
		Entry(nil, "--controllers=false", "--controllers", "false", "--", "true"),
		Entry(nil, "no command follows", "--"),
		Entry(nil, "executable file not found", "--", "no-such-program"),
		Entry(nil, "memory or envtest", "--backend", "both"),
		Entry(nil, `run "applysim setup"`, "--backend", "envtest"),
		Entry(nil, `did you mean "stuck"?`, "--pods", "{of: Deployment/web, stuk: Error}"),
		Entry(nil, "would have no effect", "--pods", "{of: Deployment/web, stuck: Error}", "--controllers=false"),
		Entry(nil, "no-such-folder", "--crds", "no-such-folder"),
	)

	It("answers kubectl as the real server did in every transcript", func() {
		cases, err := filepath.Glob(testdata("transcripts/*/case.sh"))
		Expect(err).NotTo(HaveOccurred())
		command := serving("--controllers=false", "--", testdata("transcripts/check"))
		command.Env = append(command.Env, "HOME="+home, "PATH="+filepath.Dir(binary("kubectl"))+":"+os.Getenv("PATH"))
		result := finish(command)
		_, _ = io.WriteString(GinkgoWriter, result.Stdout)
		Expect(result).To(Equal(finished{Stdout: fmt.Sprintf("%[1]d of %[1]d transcripts identical\n", len(cases))}))
	})

	It("makes a workload's pods stuck", func() {
		command := serving("--pods", "{of: Deployment/web, stuck: ImagePullBackOff}", "--", "sh", "-c",
			`"$0" apply -f web.yaml && "$0" wait --for=create pod -l app=web --timeout=1m &&
			"$0" wait pod -l app=web --for='jsonpath={.status.containerStatuses[0].state.waiting.reason}=ImagePullBackOff' --timeout=1m`, binary("kubectl"))
		command.Dir = testdata("serve")
		Expect(finish(command)).To(HaveField("Status", 0))
	})

	Context("with controllers", func() {
		var kubeconfig string
		BeforeEach(func() {
			kubeconfig = filepath.Join(home, "kubeconfig")
			launch(serving("--kubeconfig", kubeconfig))
		})
		// client returns a function that runs a binary, expects a status and returns the output.
		client := func(name string) func(status int, args ...string) string {
			path := binary(name)
			return func(status int, args ...string) string {
				GinkgoHelper()
				command := exec.Command(path, args...)
				command.Dir = testdata("serve")
				command.Env = []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig, "PATH=" + os.Getenv("PATH")}
				result := finish(command)
				Expect(result.Status).To(Equal(status), "%s %s\n%s%s", name, args, result.Stdout, result.Stderr)
				return result.Stdout
			}
		}
		images := []string{"get", "pods", "-o", "jsonpath={.items[*].spec.containers[*].image}"}

		It("works with unmodified kubectl", func() {
			kubectl := client("kubectl")
			Expect(kubectl(0, "apply", "-f", "web.yaml")).To(Equal("deployment.apps/web created\n"))
			Expect(kubectl(0, "rollout", "status", "deployment/web", "--timeout=1m")).To(ContainSubstring("successfully rolled out"))
			Expect(kubectl(0, "diff", "-f", "web.yaml")).To(BeEmpty())
			Expect(kubectl(0, "get", "deployments")).To(MatchRegexp(`NAME +READY +UP-TO-DATE +AVAILABLE +AGE\nweb +2/2 +2 +2 `))
			Expect(kubectl(0, "explain", "deployment.spec.replicas")).To(ContainSubstring("Number of desired pods"))

			kubectl(0, "scale", "deployment/web", "--replicas=3")
			kubectl(0, "wait", "deployment/web", "--for=jsonpath={.status.availableReplicas}=3", "--timeout=1m")
			Expect(kubectl(0, "describe", "deployment/web")).To(ContainSubstring("3 desired | 3 updated | 3 total | 3 available"))
			Expect(kubectl(1, "diff", "-f", "web.yaml")).To(ContainSubstring("-  replicas: 3\n+  replicas: 2\n"))

			kubectl(0, "set", "image", "deployment/web", "app=web:2")
			kubectl(0, "rollout", "status", "deployment/web", "--timeout=1m")
			Eventually(func() string { return kubectl(0, images...) }, "1m").Should(Equal("web:2 web:2 web:2"))

			kubectl(0, "delete", "-f", "web.yaml", "--cascade=foreground", "--timeout=1m")
			Expect(kubectl(0, "get", "deployments,replicasets,pods", "-o", "name")).To(BeEmpty())
			kubectl(0, "create", "namespace", "shop")
			kubectl(0, "apply", "--server-side", "-n", "shop", "-f", "web.yaml")
			kubectl(0, "delete", "namespace", "shop", "--timeout=1m")
			Expect(kubectl(0, "get", "pods", "--all-namespaces", "-o", "name")).To(BeEmpty())
		})

		It("works with unmodified Helm 4", func() {
			helm, kubectl := client("helm"), client("kubectl")
			running := func() string { return kubectl(0, images...) }
			Expect(helm(0, "install", "shop", "./chart", "--wait", "--timeout=1m")).To(ContainSubstring("STATUS: deployed"))
			Expect(running()).To(Equal("shop:1 shop:1 stock:1"))
			Expect(kubectl(0, "get", "widget/gear", "-o", "jsonpath={.spec.size}")).To(Equal("3"))
			Expect(kubectl(0, "explain", "widget.spec.size")).To(ContainSubstring("How many teeth"))

			Expect(helm(0, "upgrade", "shop", "./chart", "--set=tag=2,banner=false", "--wait", "--timeout=1m")).To(ContainSubstring("REVISION: 2"))
			Eventually(running, "1m").Should(Equal("shop:2 shop:2 stock:2"))
			kubectl(1, "get", "configmap/banner")

			helm(0, "rollback", "shop", "1", "--wait", "--timeout=1m")
			Eventually(running, "1m").Should(Equal("shop:1 shop:1 stock:1"))
			kubectl(0, "get", "configmap/banner")

			helm(0, "uninstall", "shop", "--wait", "--timeout=1m")
			Eventually(running, "1m").Should(BeEmpty())
			Expect(kubectl(0, "get", "deployments,statefulsets,jobs,widgets,secrets", "-o", "name")).To(BeEmpty())
		})
	})
})
