package main

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// The test binary doubles as the program, which saves linking a second one.
const actAsProgram = "APPLYSIM_TEST_ACT_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(actAsProgram) != "" {
		main()
	}
	os.Exit(m.Run())
}

func TestCommandLine(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "applysim")
}

// program prepares a run of applysim in an empty folder.
func program(args ...string) *exec.Cmd {
	GinkgoHelper()
	self, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	command := exec.Command(self, args...)
	command.Env = append(os.Environ(), actAsProgram+"=1")
	command.Dir = GinkgoT().TempDir()
	return command
}

type finished struct {
	Status         int
	Stdout, Stderr string
}

func finish(command *exec.Cmd) finished {
	GinkgoHelper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		Expect(err).NotTo(HaveOccurred())
	}
	return finished{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func applysim(args ...string) finished {
	GinkgoHelper()
	return finish(program(args...))
}

var _ = Describe("the command line", func() {
	It("answers an unknown flag with status 2 and where to find help", func() {
		Expect(applysim("--frobnicate")).To(Equal(finished{
			Status: 2,
			Stderr: "unknown flag: --frobnicate; see \"applysim --help\"\n",
		}))
	})
})
