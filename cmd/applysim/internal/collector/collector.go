// Package collector tunes garbage collection for the program, unless GOGC does. It
// is a package of its own, with few imports, so that it starts before Kubernetes' do.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
)

// Nearly all that packages allocate as they start stays alive, so collecting meanwhile is wasted.
func init() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(-1)
	}
}

// Start turns collection on, and returns a function to call when the work is done.
//
// The heap is small and nearly all garbage, so collecting it less often is cheap speed. A ballast
// that is never touched does so without taking memory, or multiplying that of a large run.
func Start() (done func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	ballast := make([]byte, 48<<20)
	debug.SetGCPercent(200)
	return func() { runtime.KeepAlive(ballast) }
}
