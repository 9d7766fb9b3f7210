// Package helm runs the user's own Helm against a simulated cluster, and watches what it sends.
package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/internal/process"
	"github.com/applysim/applysim/sim/scratch"
	"github.com/applysim/applysim/sim/serve"
)

// A Program is a Helm 3 or 4.
type Program struct {
	path    string
	Version string
}

// AppliesServerSide is true from Helm 4 on.
func (p Program) AppliesServerSide() bool { return !strings.HasPrefix(p.Version, "v3.") }

var versionPattern = regexp.MustCompile(`\bv[34]\.\d+(\.\d+)?`)

// Find takes the named program; or else the helm in PATH; or else the one that "applysim setup --helm" builds.
func Find(ctx context.Context, name string) (p Program, err error) {
	if p.path, err = exec.LookPath(cmp.Or(name, "helm")); err != nil && name == "" {
		if p.path, err = envtest.Binary("helm"); err != nil {
			return p, errors.New(`a chart needs Helm, and there is no helm in PATH; install the version that you deploy with ` +
				`(https://helm.sh/docs/intro/install/), name it with --helm, or build one with "applysim setup --helm"`)
		}
	}
	if err != nil {
		return p, fmt.Errorf("cannot run Helm: %w", err)
	}
	printed, err := p.run(ctx, nil, func(string) ([]string, error) { return []string{"version", "--short"}, nil }, nil)
	if err != nil {
		return p, fmt.Errorf("asking %s for its version: %w", p.path, err)
	}
	if p.Version = versionPattern.FindString(printed); p.Version == "" {
		return p, fmt.Errorf("%s is not Helm 3 or 4", p.path)
	}
	return p, nil
}

// An Error is Helm's own account of why it failed.
type Error struct{ Message string }

func (e *Error) Error() string { return e.Message }

// run gives Helm a private folder, and a kubeconfig that knows only the given cluster. Both functions get the folder.
func (p Program) run(ctx context.Context, config *rest.Config, arguments func(folder string) ([]string, error), after func(folder string) error) (string, error) {
	private, err := scratch.NewFolder("helm")
	if err != nil {
		return "", err
	}
	defer func() { _ = private.Remove() }() // A later run sweeps what is left.
	folder := private.Path
	env := environment(folder)
	if config != nil {
		config = rest.CopyConfig(config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return openAPITrimmer{next} })
		server, err := serve.Start(config)
		if err != nil {
			return "", err
		}
		defer server.Close()
		if err := os.WriteFile(filepath.Join(folder, "kubeconfig"), server.Kubeconfig(), 0o600); err != nil {
			return "", err
		}
		// Whatever else Helm would fetch goes to this server too, which refuses it.
		nowhere := strings.Replace(server.Config().Host, "https:", "http:", 1)
		env = append(env, "HTTP_PROXY="+nowhere, "HTTPS_PROXY="+nowhere)
	}
	args, err := arguments(folder)
	if err != nil {
		return "", err
	}
	result, err := process.Run(ctx, process.Command{Args: append([]string{p.path}, args...), Env: env})
	switch {
	case err != nil:
		return "", err
	case !result.State.Exited():
		return "", fmt.Errorf("%s crashed (%s)", p.path, result.State)
	case !result.State.Success():
		// Warnings and logs come before the error.
		_, said, found := strings.Cut("\n"+result.Stderr, "\nError: ")
		if !found {
			said = cmp.Or(result.Stderr, result.State.String())
		}
		return "", &Error{strings.ReplaceAll(said, folder+string(filepath.Separator), "")}
	case after != nil:
		err = after(folder)
	}
	return result.Stdout, err
}

// environment is ours, which a version manager's stand-in for Helm needs, less all that could lead to a cluster, a plugin or the network.
func environment(folder string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return strings.HasPrefix(name, "HELM_") || strings.HasPrefix(name, "KUBE") || strings.HasSuffix(name, "_PROXY")
	})
	for _, name := range []string{"HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "KUBECACHEDIR"} {
		env = append(env, name+"="+folder)
	}
	// Nobody shares this server, and Helm is too short-lived to need much of its garbage collected.
	return append(env, "KUBECONFIG="+filepath.Join(folder, "kubeconfig"), "HELM_QPS=100000", "HELM_BURST_LIMIT=100000", "GOGC=400")
}
