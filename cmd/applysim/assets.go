package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/spf13/cobra"

	"github.com/applysim/applysim/sim/assets"
	"github.com/applysim/applysim/sim/backend"
)

func assetsCommand() *cobra.Command {
	var options assets.Options
	var version releaseFlag
	command := &cobra.Command{
		Use:   "assets",
		Short: "Print a folder that stands in for envtest's binaries",
		Long: `Print a folder, for KUBEBUILDER_ASSETS, whose etcd and kube-apiserver are applysim's
memory backend. An envtest suite runs on it unchanged. Nothing is downloaded or built.

Users, webhooks, feature gates, runtime config, admission plugins, authorization modes
and service ranges work. With a server flag that is not modelled, requests fail and say so.`,
		Example: `  KUBEBUILDER_ASSETS=$(applysim assets) go test ./...`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if options.Kubernetes, err = backend.Ask(version.release); err != nil {
				return err
			}
			folder, err := assets.Install(options)
			if err != nil {
				return fmt.Errorf("making the folder of stand-ins: %w", err)
			}
			fmt.Fprintln(command.OutOrStdout(), folder)
			return nil
		},
	}
	command.Flags().BoolVar(&options.Controllers, "controllers", false, "roll out workloads, collect garbage and finish deleting namespaces")
	version.addReleaseFlag(command.Flags())
	return command
}

// standInForAPIServer is the whole program when its name is kube-apiserver.
func standInForAPIServer(ctx context.Context) error {
	return assets.APIServer(loggingErrors(ctx, os.Stderr), os.Args[1:], os.Stdout, os.Stderr)
}

// loggingErrors shows the rounds that the controllers fail, since klog is silenced.
func loggingErrors(ctx context.Context, to io.Writer) context.Context {
	return logr.NewContext(ctx, funcr.New(func(_, line string) { fmt.Fprintln(to, line) }, funcr.Options{Verbosity: -1}))
}
