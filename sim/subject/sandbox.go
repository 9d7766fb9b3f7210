package subject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/internal/process"
	"github.com/applysim/applysim/sim/internal/standin"
	"github.com/applysim/applysim/sim/scratch"
	"github.com/applysim/applysim/sim/serve"
)

// A launcher runs a tool's commands.
type launcher struct {
	env map[string]string
	// context names the kubeconfig's only context, or is empty.
	context string
	// timeout is the real time for one command, or 0 for as long as the step has.
	timeout time.Duration
}

// A sandbox is a private folder that is a command's home, with a kubeconfig for one cluster.
type sandbox struct {
	launcher
	folder string
	// address is that of the cluster, or empty if there is none.
	address string
}

// within calls use with a fresh sandbox. With no Config, its kubeconfig names no cluster.
func (l launcher) within(cluster Cluster, use func(sandbox) error) error {
	folder, err := scratch.NewFolder("command")
	if err != nil {
		return &HarnessError{err}
	}
	defer func() { _ = folder.Remove() }() // A later run sweeps what is left.
	box := sandbox{launcher: l, folder: folder.Path}
	var kubeconfig []byte
	if cluster.Config != nil {
		server, err := serve.Start(cluster.Config)
		if err != nil {
			return &HarnessError{err}
		}
		defer server.Close()
		box.address = strings.TrimPrefix(server.Config().Host, "https://")
		if kubeconfig, err = server.KubeconfigIn(cluster.Namespace); err == nil {
			kubeconfig, err = withContext(kubeconfig, l.context)
		}
		if err != nil {
			return &HarnessError{err}
		}
	}
	if err := box.write(kubeconfigName, kubeconfig); err != nil {
		return err
	}
	return use(box)
}

func withContext(kubeconfig []byte, name string) ([]byte, error) {
	if name == "" {
		return kubeconfig, nil
	}
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, err
	}
	config.Contexts, config.CurrentContext = map[string]*clientcmdapi.Context{name: config.Contexts[config.CurrentContext]}, name
	return clientcmd.Write(*config)
}

const (
	kubeconfigName = "kubeconfig"
	standInFolder  = ".applysim"
)

func (b sandbox) path(name string) string { return filepath.Join(b.folder, filepath.FromSlash(name)) }

func (b sandbox) write(name string, content []byte) error {
	err := os.MkdirAll(filepath.Dir(b.path(name)), 0o700)
	if err == nil {
		err = os.WriteFile(b.path(name), content, 0o600)
	}
	if err != nil {
		return &HarnessError{err}
	}
	return nil
}

var (
	// inherited is all that a command gets of our environment.
	inherited = []string{"PATH", "PATHEXT", "SystemRoot", "ComSpec"}
	// homes all name the sandbox. The XDG folders follow HOME.
	homes = []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP"}
)

func (b sandbox) environment(standIns standin.Set) []string {
	env := slices.Clone(standIns.Env)
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.env)) {
		env = append(env, name+"="+b.env[name])
	}
	for _, name := range homes {
		env = append(env, name+"="+b.folder)
	}
	if standIns.Path != "" {
		env = append(env, "PATH="+strings.Join(append([]string{standIns.Path}, b.searchPath()...), string(filepath.ListSeparator)))
	}
	return append(env, "KUBECONFIG="+b.path(kubeconfigName))
}

func (b sandbox) searchPath() []string {
	return filepath.SplitList(cmp.Or(b.env["PATH"], os.Getenv("PATH")))
}

// find looks in the command's PATH, and then among the programs that "applysim setup" builds.
func (b sandbox) find(name string) (string, error) {
	for _, folder := range b.searchPath() {
		if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(program) {
			return program, nil
		}
	}
	return envtest.Binary(name)
}

// The most lines of each stream that a report shows.
const shownOutput, shownErrors = 15, 25

func lastLines(text string, most int) string {
	if lines := strings.Split(text, "\n"); len(lines) > most {
		return "…\n" + strings.Join(lines[len(lines)-most:], "\n")
	}
	return text
}

// run returns no error only if the command exits with 0. What it said is the error's text.
func (b sandbox) run(ctx context.Context, args []string) (stdout string, err error) {
	if b.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, b.timeout, &MisconductError{fmt.Sprintf("it hung: no answer in %s of real time", b.timeout)})
		defer cancel()
	}
	standIns, err := standin.Install(ctx, b.path(standInFolder), args, b.find)
	if err != nil {
		return "", &HarnessError{err}
	}
	result, err := process.Run(ctx, process.Command{Args: standIns.Route(args), Env: b.environment(standIns), Dir: b.folder})
	standIns.Close()
	process.NoteEnding(ctx, b.repeatable(strings.TrimSpace(lastLines(result.Stdout, shownOutput)+"\n"+lastLines(result.Stderr, shownErrors))))
	said := b.repeatable(cmp.Or(result.Stderr, result.Stdout))
	switch {
	case errors.Is(err, process.ErrFlood):
		return "", &MisconductError{"it wrote " + err.Error()}
	case err != nil && ctx.Err() != nil:
		return "", err
	case err != nil:
		return "", &HarnessError{err}
	case !result.State.Exited():
		return "", &MisconductError{fmt.Sprintf("it crashed (%s)", result.State)}
	case !result.State.Success():
		return "", errors.New(cmp.Or(said, result.State.String()))
	}
	return result.Stdout, nil
}

// repeatable takes out of a command's output what differs from run to run.
func (b sandbox) repeatable(text string) string {
	text = strings.ReplaceAll(text, b.folder+string(filepath.Separator), "")
	if b.address != "" {
		text = strings.ReplaceAll(text, b.address, "cluster")
	}
	return text
}

var versionPattern = regexp.MustCompile(`v?\d+\.\d+(\.\d+)?(-[0-9A-Za-z.-]+)?`)

// timeForVersion is far more than printing a version takes.
const timeForVersion = time.Minute

// version is the first version number that a command prints.
func (l launcher) version(ctx context.Context, args []string) (version string, err error) {
	l.timeout = cmp.Or(l.timeout, timeForVersion)
	err = l.within(Cluster{}, func(box sandbox) error {
		printed, err := box.run(ctx, args)
		if version = versionPattern.FindString(printed); err == nil && version == "" {
			return errors.New("it printed no version number")
		}
		return err
	})
	return version, err
}
