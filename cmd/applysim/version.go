package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/subject"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of applysim, and of the Kubernetes that it simulates",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(command.OutOrStdout(), "applysim %s, Kubernetes %s, %s %s/%s\n",
				subject.Builtin().Version, backend.KubernetesVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
