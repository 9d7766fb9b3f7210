package applier

// An EventType says which moment an [Event] marks.
type EventType string

const (
	// EventStarted opens a call.
	EventStarted EventType = "started"
	// EventProgress marks a retry, a wait, a repair, a delete or a fall-back.
	EventProgress EventType = "progress"
	// EventResult carries an object's final result.
	EventResult EventType = "result"
	// EventFinished closes a call, whether or not it succeeded.
	EventFinished EventType = "finished"
)

// An Event reports progress. Its message holds no value of a Secret.
type Event struct {
	Type EventType
	// Ref is zero for an event about the whole call.
	Ref Ref
	// Message is a complete line for a log.
	Message string
	// Outcome is set for [EventResult].
	Outcome Outcome
}

func (a *Applier) emit(event Event) {
	if a.config.OnEvent != nil {
		a.config.OnEvent(event)
	}
}
