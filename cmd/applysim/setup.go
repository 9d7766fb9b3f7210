package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
)

func setupCommand() *cobra.Command {
	var options envtest.SetupOptions
	var version releaseFlag
	command := &cobra.Command{
		Use:   "setup",
		Short: "Build the real control plane, for --backend envtest",
		Long: `Build etcd, kube-apiserver, kubectl and kube-controller-manager (Kubernetes ` + backend.KubernetesVersion + `)
from pinned Go modules into the user's cache folder, and print the path of each.
With --kubernetes, kube-apiserver is that of an older release.

Binaries that are already there, or in $KUBEBUILDER_ASSETS, are not built again.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if _, err := backend.Ask(version.release); err != nil {
				return err
			}
			options.Progress = command.ErrOrStderr()
			paths, err := envtest.Setup(command.Context(), options)
			for _, path := range paths {
				fmt.Fprintln(command.OutOrStdout(), path)
			}
			return err
		},
	}
	command.Flags().BoolVar(&options.Helm, "helm", false, "build Helm 4 as well")
	version.addReleaseFlag(command.Flags())
	return command
}
