package main

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/applysim/applysim/cmd/applysim/internal/collector"
	"github.com/applysim/applysim/sim/scenario"
)

// Of the limit, runtimePercent leaves room for the program itself, and livePercent also for garbage.
const runtimePercent, livePercent = 85, 68

// enforceMemoryLimit is for what the estimate of the manifests cannot foresee, such as a CRD's defaults, a webhook's
// patch or a kustomization. Code that allocates cannot be interrupted, so the process exits, and its children with it.
func enforceMemoryLimit(scenarios int) {
	limit := scenario.MemoryLimit() * int64(max(scenarios, 1))
	if scenarios == 1 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit / 100 * runtimePercent) // so that a burst meets a collection in time
	}
	collector.Follow(func(live int64) {
		if live > limit/100*livePercent {
			fmt.Fprintf(os.Stderr, "stopped at the limit of %d MiB of memory, with no result; split the input, or raise the limit with GOMEMLIMIT, as in GOMEMLIMIT=%dGiB\n",
				limit>>20, 4*(scenario.MemoryLimit()>>30))
			os.Exit(statusBadInputOrFault)
		}
	})
}
