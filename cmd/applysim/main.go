// Command applysim replays scenario files against a simulated or a real
// Kubernetes API server, and reports whether the code under test behaved.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/applysim/applysim/cmd/applysim/internal/collector"
	_ "github.com/applysim/applysim/cmd/applysim/internal/etcd" // It acts before main does.
	"github.com/applysim/applysim/cmd/applysim/internal/standin"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/scratch"
)

// exitStatus ends the program with that status, and prints nothing more.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const statusBadInputOrFault = 2

func main() {
	os.Exit(execute())
}

func execute() int {
	collector.Start(scenario.MemoryLimit())
	klog.SetLogger(logr.Discard())
	controllerlog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	// With a listener, a closed pipe is an error of the write, and the program lives to clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stdout, stderr := &watchedOutput{file: os.Stdout, end: stop}, &watchedOutput{file: os.Stderr, end: stop}

	run := standInForAPIServer
	if !standin.IsAPIServer() {
		scratch.Sweep()
		root := rootCommand()
		root.SetIn(interruptible(ctx, os.Stdin))
		root.SetOut(stdout)
		root.SetErr(stderr)
		run = root.ExecuteContext
	}
	err := run(ctx)
	err = cmp.Or(stdout.err(), stderr.err(), err)
	if err == nil {
		return 0
	}
	if status, quiet := errors.AsType[exitStatus](err); quiet {
		return int(status)
	}
	fmt.Fprintln(os.Stderr, err)
	return statusBadInputOrFault
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "applysim",
		Short:         "Simulate and check Kubernetes apply logic, offline",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %q", err, command.CommandPath()+" --help")
	})
	root.AddCommand(runCommand(), exploreCommand(), lintCommand(), setupCommand(), serveCommand(), reportCommand(), upgradeCommand())
	root.AddCommand(assetsCommand(), initCommand(), listCommand(), schemaCommand(), versionCommand())
	addCompletions(root)
	return root
}
