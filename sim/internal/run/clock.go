package run

import (
	"runtime"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// A subjectClock lets a subject move virtual time by pausing. See subject.Cluster for its contract.
type subjectClock struct {
	now func() time.Time
	// pause moves time on, and says whether the subject may still run.
	pause func(time.Duration) bool
	// timeout is the wait's, or 0 in an apply.
	timeout time.Duration

	mutex     sync.Mutex
	requested bool
	deadlines []*subjectTimer
	tickers   []subjectTicker
}

type subjectTimer struct {
	clock *subjectClock
	fired chan time.Time
	// due is set while the timer is a deadline that has not come.
	due time.Time
}

// A subjectTicker always has a tick waiting. Its pause is made up for once the tick is seen to be gone.
type subjectTicker struct {
	ticks  chan time.Time
	period time.Duration
}

func (c *subjectClock) Now() time.Time {
	c.catchUp()
	return c.now()
}

func (c *subjectClock) Since(then time.Time) time.Duration     { return c.Now().Sub(then) }
func (c *subjectClock) After(d time.Duration) <-chan time.Time { return c.NewTimer(d).C() }

func (c *subjectClock) Sleep(d time.Duration) {
	if !c.move(d) {
		// Returning would let a loop that ignores its context spin for ever.
		runtime.Goexit()
	}
}

func (c *subjectClock) NewTimer(d time.Duration) clock.Timer {
	timer := &subjectTimer{clock: c, fired: make(chan time.Time, 1)}
	timer.Reset(d)
	return timer
}

func (c *subjectClock) Tick(period time.Duration) <-chan time.Time {
	ticker := subjectTicker{make(chan time.Time, 1), period}
	ticker.ticks <- c.now().Add(period)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.tickers = append(c.tickers, ticker)
	return ticker.ticks
}

// beforeRequest is called for each of the subject's requests.
func (c *subjectClock) beforeRequest() {
	c.mutex.Lock()
	c.requested = true
	c.mutex.Unlock()
	c.catchUp()
}

func (c *subjectClock) catchUp() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, ticker := range c.tickers {
		if len(ticker.ticks) == 0 && c.moveLocked(ticker.period) {
			ticker.ticks <- c.now().Add(ticker.period)
		}
	}
}

func (c *subjectClock) move(d time.Duration) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.moveLocked(d)
}

func (c *subjectClock) moveLocked(d time.Duration) bool {
	running := c.pause(d)
	for _, deadline := range c.deadlines {
		if !deadline.due.IsZero() && !deadline.due.After(c.now()) {
			deadline.fire()
		}
	}
	return running
}

func (t *subjectTimer) C() <-chan time.Time { return t.fired }

func (t *subjectTimer) Stop() bool {
	t.clock.mutex.Lock()
	defer t.clock.mutex.Unlock()
	pending := !t.due.IsZero()
	t.due = time.Time{}
	select {
	case <-t.fired:
		return true
	default:
		return pending
	}
}

func (t *subjectTimer) Reset(d time.Duration) bool {
	pending := t.Stop()
	c := t.clock
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.requested && c.timeout > 0 && d >= c.timeout {
		t.due = c.now().Add(d)
		c.deadlines = append(c.deadlines, t)
	} else if c.moveLocked(d) {
		t.fire()
	}
	return pending
}

func (t *subjectTimer) fire() {
	t.due = time.Time{}
	select {
	case t.fired <- t.clock.now():
	default:
	}
}
