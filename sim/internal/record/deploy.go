package record

import (
	"time"

	"github.com/applysim/applysim/sim/internal/object"
)

// A Deploy is what was really so when an applier answered: when it returned or, if it rolled back, when it began to.
type Deploy struct {
	Wait
	Answered   time.Duration
	RolledBack bool
	// Blockers existed and were not ready then.
	Blockers []Blocker
	// Down are the workloads that it rolled back, and that did not get ready again.
	Down []Blocker
}

// A Blocker is an object that is not ready, with a sentence that says so.
type Blocker struct {
	Object object.ID
	Reason string
}
