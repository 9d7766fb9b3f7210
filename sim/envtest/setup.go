package envtest

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/applysim/applysim/sim/backend"
)

// modules holds the pinned go.mod and go.sum of each build. They go by other
// names because a folder with a go.mod cannot be embedded.
//
//go:embed modules
var modules embed.FS

const helmVersion = "v4.3.2"

// A recipe says how one binary is built.
type recipe struct {
	name, module, mainPackage, stamp string
}

func recipes(release backend.Release, withHelm bool) []recipe {
	all := []recipe{{etcdName, "controlplane", "go.etcd.io/etcd/server/v3", ""}, kubernetesRecipe(apiServerName, release)}
	for _, name := range []string{"kubectl", "kube-controller-manager"} {
		all = append(all, kubernetesRecipe(name, backend.Latest))
	}
	if withHelm {
		all = append(all, recipe{helmName, "helm", "helm.sh/helm/v4/cmd/helm", "-X helm.sh/helm/v4/internal/version.version=" + helmVersion})
	}
	return all
}

func kubernetesRecipe(name string, release backend.Release) recipe {
	r := recipe{name: name, module: "controlplane", mainPackage: "k8s.io/kubernetes/cmd/" + name}
	if release != backend.Latest {
		r.module = name + "-" + release.String()
	}
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		r.stamp += fmt.Sprintf(" -X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=1 -X %[1]s.gitMinor=%[3]d -X %[1]s.gitCommit=", pkg, release.GitVersion(), release)
	}
	return r
}

// SetupOptions configure Setup.
type SetupOptions struct {
	// Helm asks for Helm 4 as well.
	Helm bool
	// Progress gets a line for each build, and the Go command's output. Nil
	// discards them.
	Progress io.Writer
}

// Setup builds whichever of etcd, kube-apiserver, kubectl and
// kube-controller-manager Binary cannot find, from pinned Go modules, into the
// user's cache folder. It returns the path of each. The API server is that of
// the release which this process was asked for, by [backend.Ask].
//
// It needs the go command and its module proxy only if there is something to
// build. A binary appears whole or not at all, so Setup can be interrupted, or
// run twice at once.
func Setup(ctx context.Context, options SetupOptions) ([]string, error) {
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	release, err := releaseOf(apiServerName)
	if err != nil {
		return nil, err
	}
	var paths []string
	var wanted []target
	for _, r := range recipes(release, options.Helm) {
		path, err := Binary(r.name)
		if missing, ok := errors.AsType[*MissingError](err); ok && !missing.FromAssets {
			path = filepath.Join(missing.Directory, executableName(r.name))
			wanted = append(wanted, target{r, missing.Directory})
		} else if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	if len(wanted) > 0 {
		if err := buildAll(ctx, wanted, options.Progress); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// A target is a binary to build, and its folder in the cache.
type target struct {
	recipe
	cache string
}

func buildAll(ctx context.Context, wanted []target, progress io.Writer) error {
	if _, err := exec.LookPath("go"); err != nil {
		return fmt.Errorf("building %s needs Go: install it from https://go.dev/dl/ and put it on PATH, "+
			"or set %s to a folder of ready-made binaries: %w", wanted[0].name, assetsVariable, err)
	}
	fmt.Fprintf(progress, "Building into %s\nThis happens once. It takes up to 15 minutes on two cores, less if Go has compiled Kubernetes before.\n", filepath.Dir(wanted[0].cache))
	for i, r := range wanted {
		fmt.Fprintf(progress, "[%d/%d] %s\n", i+1, len(wanted), r.name)
		began := time.Now()
		if err := os.MkdirAll(r.cache, 0o755); err != nil {
			return err
		}
		if err := r.build(ctx, r.cache, progress); err != nil {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return fmt.Errorf("build %s: %w", r.name, err)
		}
		fmt.Fprintf(progress, "      done in %s\n", time.Since(began).Round(time.Second))
	}
	return nil
}

func (r recipe) build(ctx context.Context, cache string, progress io.Writer) (err error) {
	// Inside the cache folder, so that the rename stays on one file system.
	work, err := os.MkdirTemp(cache, ".build-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	module := filepath.Join(work, "module")
	if err := r.writeModule(module); err != nil {
		return err
	}
	built := filepath.Join(work, executableName(r.name))
	// Only linker flags: a compiler flag would forgo Go's build cache.
	command := exec.CommandContext(ctx, "go", "build", "-mod=readonly", "-buildvcs=false",
		"-ldflags=-s -w "+r.stamp, "-o", built, r.mainPackage)
	command.Dir = module
	command.Env = append(command.Environ(), "GOWORK=off", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "GOTMPDIR="+work, "TMPDIR="+work)
	command.Stdout, command.Stderr = progress, progress
	cancelWithChildren(command)
	if err := command.Run(); err != nil {
		return fmt.Errorf("go build: %w", err)
	}
	return os.Rename(built, filepath.Join(cache, executableName(r.name)))
}

func (r recipe) writeModule(directory string) error {
	if err := os.Mkdir(directory, 0o700); err != nil {
		return err
	}
	for _, extension := range []string{".mod", ".sum"} {
		content, err := modules.ReadFile("modules/" + r.module + extension)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(directory, "go"+extension), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
