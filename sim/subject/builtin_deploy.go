package subject

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/deploy/applier"
	"github.com/applysim/applysim/deploy/waiter"
)

const builtinTimeout = 15 * time.Minute

func builtinAwait(ctx context.Context, cluster Cluster, results applier.Results) error {
	tool, err := waiter.New(cluster.Config, waiter.Options{Clock: cluster.Clock})
	if err != nil {
		return &HarnessError{err}
	}
	_, err = tool.Wait(ctx, waiter.RefsTo(results.Applied()), builtinTimeout)
	return err
}

// builtinRollBack applies the last good release again, but for its Jobs, which have run.
func builtinRollBack(ctx context.Context, request ApplyRequest, tool *applier.Applier, options applier.Options) error {
	release := slices.DeleteFunc(slices.Clone(request.LastGood), func(manifest *unstructured.Unstructured) bool { return manifest.GetKind() == "Job" })
	if len(release) == 0 {
		return nil
	}
	options.Prune = false
	_, err := tool.Apply(ctx, applier.Objects(release), options)
	return err
}
