// Package collector tunes garbage collection for the program, unless GOGC does. It
// is a package of its own, with few imports, so that it starts before Kubernetes' do.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Nearly all that packages allocate as they start stays alive, so collecting meanwhile is wasted.
func init() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(-1)
	}
}

const (
	leastHeadroom, leastPercent = 128 << 20, 25
	// crowdedPercent of the memory limit leaves room for the program itself, and for what the runtime has not given back yet.
	crowdedPercent = 70
	// smallestHeap is what the runtime applies the percentage to before its first collection.
	smallestHeap = 4 << 20
)

// percentFor lets a small heap grow by a fixed amount, since it is nearly all garbage and collecting
// it less often is cheap speed. A large one may double, and then grows more slowly as it nears the limit.
func percentFor(live, limit int64) int {
	headroom := max(leastHeadroom, min(live, limit/100*crowdedPercent-live))
	return max(leastPercent, int(100*headroom/max(live, smallestHeap)))
}

// Start turns collection on, and sets its pace anew after each collection.
func Start(limit int64) {
	if os.Getenv("GOGC") == "" {
		Follow(func(live int64) { debug.SetGCPercent(percentFor(live, limit)) })
	}
}

// Follow reports the bytes in use now, and again after each collection.
func Follow(report func(live int64)) {
	scanned := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/globals:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(scanned)
	var live int64
	for _, each := range scanned {
		live += int64(each.Value.Uint64())
	}
	report(live)
	runtime.AddCleanup(new(*byte), Follow, report)
}
