package helm

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/scenario"
)

// A Verb is one of Helm's two commands that deploy.
type Verb string

// The verbs.
const (
	Install Verb = "install"
	Upgrade Verb = "upgrade"
)

// Values are the content of a values file.
type Values struct {
	File string
	Text []byte
}

// A Deploy is one install or upgrade.
type Deploy struct {
	Program
	Release
	Verb   Verb
	Chart  *Chart
	Values []Values
	// Strategy is passed on only to a Helm that has a choice.
	Strategy       scenario.Strategy
	ForceConflicts bool
}

// patience bounds each of Helm's waits. The cluster is at rest before Helm looks, so only a wait that would never end takes it all.
const patience = "1m"

// Run has Helm deploy. If Helm fails, the error is an *Error.
func (d Deploy) Run(ctx context.Context, config *rest.Config) error {
	flags := []string{"--timeout", patience}
	if d.AppliesServerSide() {
		flags = append(flags, fmt.Sprintf("--server-side=%t", d.Strategy == scenario.ServerSide), fmt.Sprintf("--force-conflicts=%t", d.ForceConflicts))
	}
	_, err := d.run(ctx, config, func(folder string) ([]string, error) { return d.arguments(folder, string(d.Verb), flags) }, nil)
	return err
}

// Render gives the manifests of a deploy that Helm gave up before it recorded them.
func (d Deploy) Render(ctx context.Context, config *rest.Config) (manifests []scenario.Manifest, err error) {
	flags, err := capabilities(config)
	if err != nil {
		return nil, err
	}
	flags = append(flags, fmt.Sprintf("--is-upgrade=%t", d.Verb == Upgrade))
	// Only with the server does lookup work. Helm 4 then also stops at a kind that is not served, and a Helm before 3.13 lacks the flag.
	withServer := []string{"--dry-run=server"}
	if d.AppliesServerSide() {
		withServer = append(withServer, "--take-ownership")
	}
	for _, mode := range [][]string{withServer, nil} {
		_, err = d.run(ctx, config, func(folder string) ([]string, error) {
			return d.arguments(folder, "template", slices.Concat(flags, mode, []string{"--output-dir", filepath.Join(folder, "rendered")}))
		}, func(folder string) (err error) {
			manifests, err = renderedIn(filepath.Join(folder, "rendered"))
			return err
		})
		if err == nil {
			break
		}
	}
	return manifests, err
}

// arguments copies the values into the folder, since they may have come through a pipe.
func (d Deploy) arguments(folder, command string, flags []string) ([]string, error) {
	// Helm would look for any other path in its repositories.
	chart, err := filepath.Abs(d.Chart.Path)
	args := append([]string{command, "--namespace", d.Namespace}, flags...)
	if d.Chart.RemoteSchema != "" {
		args = append(args, "--skip-schema-validation")
	}
	for i, values := range d.Values {
		copied := filepath.Join(folder, fmt.Sprintf("values-%d.yaml", i+1))
		if err == nil {
			err = os.WriteFile(copied, values.Text, 0o600)
		}
		args = append(args, "--values", copied)
	}
	return append(args, "--", d.Name, chart), err
}

// capabilities tell "helm template" what an install would learn from the server.
func capabilities(config *rest.Config) ([]string, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	version, err := client.ServerVersion()
	if err != nil {
		return nil, err
	}
	_, served, err := client.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	flags := []string{"--kube-version", version.GitVersion}
	for _, list := range served {
		names := []string{list.GroupVersion}
		for _, resource := range list.APIResources {
			names = append(names, list.GroupVersion+"/"+resource.Kind)
		}
		flags = append(flags, "--api-versions", strings.Join(names, ","))
	}
	return flags, nil
}

func renderedIn(folder string) (manifests []scenario.Manifest, err error) {
	err = filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(name)
		manifests = append(manifests, parse(string(text), "")...)
		return err
	})
	if os.IsNotExist(err) {
		return nil, nil // The chart renders nothing.
	}
	return manifests, err
}
