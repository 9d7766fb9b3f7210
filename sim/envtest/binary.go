package envtest

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/applysim/applysim/sim/backend"
)

const (
	assetsVariable  = "KUBEBUILDER_ASSETS"
	requireVariable = "APPLYSIM_REQUIRE_ENVTEST"

	apiServerName = "kube-apiserver"
	etcdName      = "etcd"
	helmName      = "helm"
)

// A MissingError says that a binary is not installed, and how to get it.
type MissingError struct {
	// Name is the binary, such as "etcd".
	Name string
	// Directory is where it should have been.
	Directory string
	// FromAssets is true when KUBEBUILDER_ASSETS chose Directory.
	FromAssets bool
	// Kubernetes is set if the binary is that of an older release.
	Kubernetes backend.Release
}

func (e *MissingError) Error() string {
	command := "applysim setup"
	if e.Name == helmName {
		command += " --helm"
	}
	if e.Kubernetes != 0 {
		command += " --kubernetes " + e.Kubernetes.String()
	}
	if e.FromAssets {
		return fmt.Sprintf("%s is not in %s, which %s names: correct that variable, or unset it and run %q",
			e.Name, e.Directory, assetsVariable, command)
	}
	return fmt.Sprintf("%s is not in %s: run %q to build it", e.Name, e.Directory, command)
}

// Binary returns the absolute path of kube-apiserver, etcd, kubectl,
// kube-controller-manager or helm, or a *MissingError. The stand-ins of "applysim assets" are an error too.
//
// The folder that KUBEBUILDER_ASSETS names wins over the one that Setup fills.
// When it is set, kube-apiserver and etcd come from nowhere else, so that a run
// is never made against another server than the one that was asked for.
// Otherwise kube-apiserver is that of the release which this process was asked for. PATH is not searched.
func Binary(name string) (string, error) {
	if assets := os.Getenv(assetsVariable); assets != "" {
		path, found := executableIn(assets, name)
		isServer := name == apiServerName || name == etcdName
		switch {
		case found && isServer:
			return path, refuseStandIn(path)
		case found:
			return path, nil
		case isServer:
			return "", &MissingError{Name: name, Directory: assets, FromAssets: true}
		}
	}
	release, err := releaseOf(name)
	if err != nil {
		return "", err
	}
	cache, err := cacheDirectory(release)
	if err != nil {
		return "", err
	}
	if path, found := executableIn(cache, name); found {
		return path, nil
	}
	missing := &MissingError{Name: name, Directory: cache}
	if release != backend.Latest {
		missing.Kubernetes = release
	}
	return "", missing
}

// releaseOf is the release that a binary is built from. Only the API server differs by the one that was asked for.
func releaseOf(name string) (backend.Release, error) {
	if name != apiServerName {
		return backend.Latest, nil
	}
	asked, err := backend.Ask(0)
	return cmp.Or(asked, backend.Latest), err
}

// AssetsVersion is the version of the kube-apiserver in KUBEBUILDER_ASSETS, or "" if that variable is not set.
func AssetsVersion(ctx context.Context) (string, error) {
	if os.Getenv(assetsVariable) == "" {
		return "", nil
	}
	path, err := Binary(apiServerName)
	if err != nil {
		return "", err
	}
	said, err := exec.CommandContext(ctx, path, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("%s --version: %w", path, err)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(said), "Kubernetes")), nil
}

// refuseStandIn keeps the simulator from being compared with itself.
func refuseStandIn(path string) error {
	if built, err := buildinfo.ReadFile(path); err == nil && strings.HasPrefix(built.Path, "github.com/applysim/applysim/cmd/") {
		return fmt.Errorf("%s is a stand-in from \"applysim assets\", and the envtest backend needs the real one: unset %s and run \"applysim setup\"", path, assetsVariable)
	}
	return nil
}

// T is the part of testing.TB, and of Ginkgo's GinkgoT(), that Require uses.
type T interface {
	Helper()
	Skipf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Require skips a test, saying why, unless the named binaries are installed.
// With no names it asks for what New needs. When APPLYSIM_REQUIRE_ENVTEST is 1
// it fails the test instead, so that CI cannot pass by skipping.
func Require(t T, names ...string) {
	t.Helper()
	if len(names) == 0 {
		names = []string{apiServerName, etcdName}
	}
	for _, name := range names {
		_, err := Binary(name)
		if err == nil {
			continue
		}
		if os.Getenv(requireVariable) == "1" {
			t.Fatalf("%s=1, but %v", requireVariable, err)
		} else {
			t.Skipf("%v", err)
		}
		return
	}
}

func cacheDirectory(release backend.Release) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find the folder for the control plane: %w", err)
	}
	return filepath.Join(cache, "applysim", release.GitVersion()+"-"+runtime.GOOS+"-"+runtime.GOARCH), nil
}

func executableIn(directory, name string) (path string, found bool) {
	path, err := filepath.Abs(filepath.Join(directory, executableName(name)))
	if err != nil {
		return "", false
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	return path, runtime.GOOS == "windows" || info.Mode()&0o111 != 0
}

func executableName(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}
