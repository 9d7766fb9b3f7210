package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/subject"
)

func version() string {
	return fmt.Sprintf("%s, Kubernetes %s, %s %s/%s", subject.Builtin().Version, backend.KubernetesVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of applysim, and of the Kubernetes that it simulates",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), "applysim", version())
			return err
		},
	}
}
