package subject

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"

	"github.com/applysim/applysim/sim/envtest"
)

//go:embed kubectl.yaml
var kubectlFile []byte

// Kubectl is the kubectl in PATH, or else the one that "applysim setup" builds.
func Kubectl(ctx context.Context) (Subject, error) {
	program, err := exec.LookPath("kubectl")
	if err != nil {
		if program, err = envtest.Binary("kubectl"); err != nil {
			return Subject{}, fmt.Errorf("kubectl is not in PATH, and %w", err)
		}
	}
	f, err := parse("kubectl.yaml", kubectlFile)
	if err != nil {
		return Subject{}, err
	}
	return f.open(ctx, "", func(string) (string, error) { return program, nil })
}
