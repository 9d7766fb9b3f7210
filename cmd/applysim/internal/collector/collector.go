// Package collector tunes garbage collection for the program, unless GOGC does. It
// is a package of its own, with few imports, so that it starts before Kubernetes' do.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap is small and nearly all garbage, so collecting it less often is cheap speed. Each
// cycle may leave twice the live heap as garbage, and this much more, which a large run hardly notices.
const spare = 96 << 20

// smallestHeap is what the runtime takes the live heap to be until it knows better.
const smallestHeap = 4 << 20

func init() {
	if os.Getenv("GOGC") == "" {
		tune(struct{}{})
	}
}

// tune has itself called again after the next collection.
func tune(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(200 + int(100*spare/max(live[0].Value.Uint64(), smallestHeap)))
	runtime.AddCleanup(new(*byte), tune, struct{}{})
}
