package main

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/applysim/applysim/sim"
	"github.com/applysim/applysim/sim/clusterfile"
	"github.com/applysim/applysim/sim/scenario"
)

var errStdinTwice = errors.New("only one path can be -, since standard input is read once")

// clusterFlags say what the cluster has before anything is applied.
type clusterFlags struct {
	releaseFlag
	clusterFile string
	crds        []string
}

func (f *clusterFlags) addClusterFlags(set *pflag.FlagSet) {
	set.StringVar(&f.clusterFile, "cluster", "", "a `file` that says what your cluster has already: service ranges, policies, quotas, classes, CRDs")
	set.StringArrayVar(&f.crds, "crds", nil, "a `path` with CRDs or StorageClasses that the cluster has already (repeatable)")
}

// clusterArgs give the flags again on a command line.
func (f *clusterFlags) clusterArgs() (args []string) {
	args = releaseArgs()
	if f.clusterFile != "" {
		args = append(args, "--cluster", f.clusterFile)
	}
	for _, path := range f.crds {
		args = append(args, "--crds", path)
	}
	return args
}

// readCluster gives what --cluster and --crds name, each apart, and reports the faults of all paths at once.
func (f *clusterFlags) readCluster(used *files, stdin io.Reader) (cluster clusterfile.Cluster, crds []scenario.Manifest, err error) {
	if namesStdinTwice(f.crds) {
		return cluster, nil, errStdinTwice
	}
	if f.clusterFile != "" {
		cluster, err = clusterfile.ReadFor(f.release, f.clusterFile)
		used.readCluster(cluster)
	}
	for _, path := range f.crds {
		found, fault := clusterfile.ReadCRDs(path, stdin)
		used.readManifests(path, found)
		crds, err = append(crds, found...), errors.Join(err, fault)
	}
	return cluster, crds, err
}

// readWholeCluster is readCluster with the CRDs among the cluster's objects.
func (f *clusterFlags) readWholeCluster(used *files, stdin io.Reader) (clusterfile.Cluster, error) {
	cluster, crds, err := f.readCluster(used, stdin)
	cluster.Objects = append(cluster.Objects, crds...)
	return cluster, err
}

// tryCluster installs a cluster's objects once, so that a refusal is bad input and not a fault of every scenario.
func tryCluster(ctx context.Context, cluster clusterfile.Cluster) error {
	if len(cluster.Objects) == 0 {
		return nil
	}
	trial, err := sim.New(ctx, sim.WithServer(cluster.Server(true)))
	if err != nil {
		return err
	}
	return errors.Join(cluster.Install(ctx, trial.Config(), trial.Settle), trial.Close())
}

func namesStdinTwice(paths []string) bool {
	first := slices.Index(paths, "-")
	return first >= 0 && slices.Contains(paths[first+1:], "-")
}
