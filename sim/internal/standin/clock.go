// Package standin puts a script on virtual time. Stand-ins at the front of its
// PATH report each sleep, timeout, kubectl and helm to a Clock, and end it when the clock says.
package standin

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Clock knows what the commands under one context are waiting for. It never moves time itself.
type Clock struct {
	// ShortestSleep leaves a shorter one to real time.
	ShortestSleep time.Duration

	now func() time.Time
	// began is the virtual time at the start, and wall the real.
	began, wall time.Time

	// answering says that a stand-in is waiting for us, and not for time.
	answering atomic.Bool

	mutex sync.Mutex
	calls []*call
	state ScriptState
}

// A call is one run of a stand-in.
type call struct {
	plan
	program string
	// due is zero if it has no time limit.
	due     time.Time
	expired bool
	// started is in real time.
	started time.Time
	// watched is what it watched last.
	watched string
	running
}

// running is the process of a call.
type running interface {
	// expire ends a sleep, or stops a program as its timeout would. The second time, it kills.
	expire(again bool)
	// ended also gives the exit status, or 0 if that is not known.
	ended() (status int, over bool)
}

// A ScriptState is what a script is doing.
type ScriptState struct {
	// Changes grows with each call that begins or ends, and Pauses with each sleep and each timeout that runs out.
	Changes, Pauses int
	// Tools are the kubectl and helm commands that are running.
	Tools []string
	// Sleeps says that a sleep is under way, and Limited that a run of timeout is.
	Sleeps, Limited bool
	// Overslept says that the sleep which is up next has lasted as long in real time. Busy says that a call is just beginning.
	Overslept, Busy bool
	// Next is when the first sleep or timeout is up, or zero.
	Next time.Time
	// Failed is the last command that decides a deploy and did not succeed. Expired is the last that ran out of time, unless another has failed since.
	Expired, Failed string
}

// NewClock takes the virtual time from now.
func NewClock(now func() time.Time) *Clock { return &Clock{now: now, began: now(), wall: time.Now()} }

func (c *Clock) elapsed() time.Duration { return c.now().Sub(c.began) }

type clockKey struct{}

// Attach has Install connect the stand-ins to this clock.
func (c *Clock) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, clockKey{}, c)
}

func (c *Clock) add(begun *call) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if begun.started = time.Now(); begun.after > 0 {
		begun.due = c.now().Add(begun.after)
	}
	if begun.program == sleep {
		c.state.Pauses++
	}
	c.calls = append(c.calls, begun)
	c.state.Changes++
}

// Look forgets the calls that have ended, and sums up the rest.
func (c *Clock) Look() ScriptState {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.calls = slices.DeleteFunc(c.calls, func(each *call) bool {
		status, over := each.ended()
		if over {
			c.state.Changes++
		}
		// Scripts often delete what may not be there, and mean to go on.
		if status != 0 && each.decides && each.title != "kubectl delete" {
			if c.state.Failed = each.title; !each.expired {
				c.state.Expired = ""
			}
		}
		return over
	})
	state := c.state
	state.Busy = c.answering.Load()
	for _, each := range c.calls {
		if toolOf(each.program) != "" {
			state.Tools = append(state.Tools, each.title)
		}
		if !each.due.IsZero() && (state.Next.IsZero() || each.due.Before(state.Next)) {
			state.Next, state.Overslept = each.due, each.program == sleep && time.Since(each.started) >= each.after
		}
		state.Sleeps = state.Sleeps || each.program == sleep && !each.due.IsZero()
		state.Limited = state.Limited || each.program == timeout && !each.due.IsZero()
	}
	return state
}

// Ring ends each sleep and timeout that is up, and says whether there was one.
func (c *Clock) Ring() (rang bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now := c.now()
	for _, each := range c.calls {
		if each.due.IsZero() || each.due.After(now) {
			continue
		}
		each.expire(each.expired)
		// Helm may go on to roll back, and has as long again for that.
		if each.due = (time.Time{}); each.program == helm && !each.expired {
			each.due = now.Add(each.after)
		}
		if each.expired, rang = true, true; each.program != sleep {
			c.state.Expired = each.title
		}
		c.state.Changes++
		c.state.Pauses++
	}
	return rang
}

// Wrote notes a write to the cluster. Helm gives each hook, and then the rollout, the whole of its timeout.
func (c *Clock) Wrote() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, each := range c.calls {
		if each.program == helm && !each.due.IsZero() {
			each.due = c.now().Add(each.after)
		}
	}
}

// Watched notes a new watch. One "kubectl rollout status" gives each workload in turn the whole of its timeout.
func (c *Clock) Watched(what string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	tools := slices.DeleteFunc(slices.Clone(c.calls), func(each *call) bool { return toolOf(each.program) == "" })
	if len(tools) == 1 && tools[0].title == "kubectl rollout status" && !tools[0].due.IsZero() && tools[0].watched != what {
		tools[0].due, tools[0].watched = c.now().Add(tools[0].after), what
	}
}
