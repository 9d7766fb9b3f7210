package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
)

var kubernetesUsage = fmt.Sprintf("the `version` of Kubernetes: %s (default %s)", strings.Join(backend.Latest.Choices(), ", "), backend.Latest)

// releaseFlag is --kubernetes. It is zero if that is not given.
type releaseFlag struct{ release backend.Release }

func (f *releaseFlag) addReleaseFlag(set *pflag.FlagSet) {
	set.Func("kubernetes", kubernetesUsage, func(text string) error {
		release, err := backend.ParseRelease(text)
		if err == nil && f.release != 0 && f.release != release {
			return fmt.Errorf("%s is given already, and only upgrade takes several", f.release)
		}
		f.release = release
		return err
	})
}

// askRelease has the process answer for the flag's release, or else for that of the real server which KUBEBUILDER_ASSETS names.
// It comes before anything that starts a cluster.
func (f *releaseFlag) askRelease(ctx context.Context, backendName string) error {
	asked, err := backend.Ask(f.release)
	if err != nil || asked != 0 || backendName != "envtest" && backendName != "both" {
		return err
	}
	version, err := envtest.AssetsVersion(ctx)
	if err != nil || version == "" {
		return err
	}
	switch release, err := backend.ParseRelease(version); {
	case err == nil:
		_, err = backend.Ask(release)
		return err
	case backendName == "both":
		return fmt.Errorf("--backend both cannot compare with the server in KUBEBUILDER_ASSETS: %w", err)
	}
	return nil
}

// releaseArgs give the release again on a command line.
func releaseArgs() []string {
	if release := backend.CurrentRelease(); release != backend.Latest {
		return []string{"--kubernetes", release.String()}
	}
	return nil
}
