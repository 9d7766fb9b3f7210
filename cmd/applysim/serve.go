package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/sim"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/clusterfile"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/scratch"
	"github.com/applysim/applysim/sim/serve"
)

// clientGrace is how long an interrupted COMMAND has to end before it is killed.
const clientGrace = 10 * time.Second

type serveFlags struct {
	kubeconfig, backend string
	controllers         bool
	pods                []string
	clusterFlags
}

func serveCommand() *cobra.Command {
	var flags serveFlags
	command := &cobra.Command{
		Use:   "serve [flags] [-- COMMAND...]",
		Short: "Serve a fresh cluster to kubectl, Helm or any other client",
		Long: `Serve a fresh cluster on 127.0.0.1, on real time, with TLS and a new token.

With a COMMAND, run it with KUBECONFIG set and exit with its status. Without one,
print the line that points a shell at the cluster, and serve until interrupted.
Your own kubeconfig is neither read nor changed.`,
		Example: `  applysim serve -- helm install --wait shop ./chart
  applysim serve --kubeconfig sim.kubeconfig
  applysim serve --pods '{of: Deployment/web, stuck: ImagePullBackOff}' -- ./deploy.sh
  USE_EXISTING_CLUSTER=true applysim serve --controllers=false -- go test ./controllers`,
		Args: checkServeArguments,
		RunE: flags.serve,
	}
	command.Flags().StringVar(&flags.kubeconfig, "kubeconfig", "", "write the kubeconfig to `FILE` and not to a temporary folder")
	command.Flags().StringVar(&flags.backend, "backend", "memory", "the API server: memory or envtest")
	command.Flags().BoolVar(&flags.controllers, "controllers", true, "roll out workloads, collect garbage and finish deleting namespaces")
	command.Flags().StringArrayVar(&flags.pods, "pods", nil, "make a workload's pods slow or stuck, by the `YAML` of a scenario's pods step (repeatable)")
	flags.addClusterFlags(command.Flags())
	flags.addReleaseFlag(command.Flags())
	return command
}

func checkServeArguments(command *cobra.Command, args []string) error {
	switch dash := command.ArgsLenAtDash(); {
	case len(args) == 0 && dash < 0:
		return nil
	case len(args) == 0:
		return errors.New("no command follows --")
	case dash != 0:
		return fmt.Errorf("unexpected argument %q: put a command after --, and write a flag's value as in --controllers=false", args[0])
	}
	_, err := exec.LookPath(args[0])
	return err
}

func (f *serveFlags) serve(command *cobra.Command, args []string) (err error) {
	// A fault of ours outranks COMMAND's status, which would be passed on in silence.
	finish := func(step func() error) {
		fault := step()
		if _, quiet := errors.AsType[exitStatus](err); quiet && fault != nil {
			err = nil
		}
		err = errors.Join(err, fault)
	}
	if f.backend != "memory" && f.backend != "envtest" {
		return fmt.Errorf("--backend %q is not memory or envtest", f.backend)
	}
	if err := f.askRelease(command.Context(), f.backend); err != nil {
		return err
	}
	own, err := f.readWholeCluster(&files{}, command.InOrStdin())
	if err != nil {
		return err
	}
	backends, err := openBackends(f.backend)
	if err != nil {
		return err
	}
	servers := backends[0]
	defer finish(servers.Close)
	cluster, err := f.start(command, servers, own)
	if err != nil {
		return err
	}
	defer finish(cluster.Close)
	server, err := serve.Start(cluster.Config())
	if err != nil {
		return err
	}
	defer finish(server.Close)
	folder, err := scratch.NewFolder("serve")
	if err != nil {
		return err
	}
	defer finish(folder.Remove)

	kubeconfig, err := filepath.Abs(cmp.Or(f.kubeconfig, filepath.Join(folder.Path, "kubeconfig")))
	if err != nil {
		return err
	}
	if err := server.WriteKubeconfig(kubeconfig); err != nil {
		return err
	}
	if len(args) > 0 {
		// kubectl caches discovery by port, and an earlier cluster may have had this one.
		return runServedCommand(command.Context(), args, "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+filepath.Join(folder.Path, "cache"))
	}
	version, err := backend.VersionOf(command.Context(), cluster.Config())
	if err != nil {
		return err
	}
	fmt.Fprintf(command.ErrOrStderr(), "Serving Kubernetes %s (%s) at %s until interrupted. In another shell:\n",
		version, servers.Name(), server.Config().Host)
	fmt.Fprintf(command.OutOrStdout(), "export KUBECONFIG='%s'\n", strings.ReplaceAll(kubeconfig, "'", `'\''`))
	<-command.Context().Done()
	return nil
}

func (f *serveFlags) start(command *cobra.Command, servers backend.Backend, own clusterfile.Cluster) (*sim.Cluster, error) {
	behaviours, err := f.behaviours()
	if err != nil {
		return nil, err
	}
	ctx := loggingErrors(command.Context(), command.ErrOrStderr())
	cluster, err := sim.New(ctx, sim.WithBackend(servers), sim.WithControllers(f.controllers), sim.WithServer(own.Server(false)))
	if err != nil {
		return nil, err
	}
	for of, behaviour := range behaviours {
		cluster.Controllers().SetPods(of, behaviour)
	}
	if err := own.Install(ctx, cluster.Config(), cluster.Settle); err != nil {
		return nil, errors.Join(err, cluster.Close())
	}
	return cluster, nil
}

func (f *serveFlags) behaviours() (map[controllers.Ref]controllers.PodBehaviour, error) {
	behaviours := map[controllers.Ref]controllers.PodBehaviour{}
	for _, text := range f.pods {
		pods, ref, err := scenario.ParsePods("--pods", text)
		if err != nil {
			return nil, err
		}
		of := controllers.Ref{Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
		if _, repeated := behaviours[of]; repeated || !f.controllers {
			return nil, fmt.Errorf("--pods for %s would have no effect: it is given twice, or the controllers are off", ref)
		}
		behaviours[of] = pods.Behaviour()
	}
	return behaviours, nil
}

func runServedCommand(ctx context.Context, args []string, environment ...string) error {
	tether, err := scratch.NewTether()
	if err != nil {
		return err
	}
	defer tether.Cut()
	client := exec.CommandContext(ctx, args[0], args[1:]...)
	client.Env = slices.Concat(os.Environ(), environment, []string{tether.Mark})
	client.Stdin, client.Stdout, client.Stderr = os.Stdin, os.Stdout, os.Stderr
	client.Cancel = func() error { return client.Process.Signal(syscall.SIGTERM) }
	client.WaitDelay = clientGrace
	if err = client.Start(); err == nil {
		tether.Tie(client)
		err = client.Wait()
	}
	if client.ProcessState == nil {
		return err
	}
	if status, ok := client.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitStatus(128 + int(status.Signal())) // as a shell reports it
	}
	return exitStatus(client.ProcessState.ExitCode())
}
