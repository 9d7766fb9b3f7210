package process

import (
	"context"
	"sync"
)

// An Observer knows the commands that are running under one context.
type Observer struct{ running sync.Map }

type observerKey struct{}

// Attach has Run tell the observer of each command that it runs under the returned context.
func (o *Observer) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}

// Busy says whether a command or one of its descendants is using a processor, or
// waiting for one or for a disk. Only Linux tells; elsewhere nothing is ever busy.
func (o *Observer) Busy() (busy bool) {
	o.running.Range(func(pid, _ any) bool {
		busy = isBusy(pid.(int))
		return !busy
	})
	return busy
}

// Any says whether a command is running.
func (o *Observer) Any() bool {
	for range o.running.Range {
		return true
	}
	return false
}

func observe(ctx context.Context, pid int) (forget func()) {
	observer, attached := ctx.Value(observerKey{}).(*Observer)
	if !attached {
		return func() {}
	}
	observer.running.Store(pid, nil)
	return func() { observer.running.Delete(pid) }
}
