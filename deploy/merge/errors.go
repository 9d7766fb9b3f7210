package merge

import (
	"fmt"
	"strings"
)

// Input names one of the three objects of a merge.
type Input string

// The inputs of a merge.
const (
	Recorded Input = "recorded"
	Desired  Input = "desired"
	Live     Input = "live"
)

// An InputError says why the inputs cannot be merged. It quotes list keys,
// kinds and API versions, and no other value.
type InputError struct {
	Input Input
	// Path is empty where the whole object is at fault.
	Path   string
	Reason string
}

func (e *InputError) Error() string {
	if e.Path == "" {
		return fmt.Sprintf("%s object: %s", e.Input, e.Reason)
	}
	return fmt.Sprintf("%s object: %s: %s", e.Input, e.Path, e.Reason)
}

// Change says what happened to a field after the recorded manifest was applied.
type Change string

// The changes that can conflict with a merge.
const (
	Added   Change = "added"
	Changed Change = "changed"
	Removed Change = "removed"
)

// A Conflict is a change to the live object that the merge would undo.
type Conflict struct {
	// Path is written as the server writes it: .spec.containers[name="app"].image.
	Path   string
	Change Change
	// Recorded, Live and Merged are nil where absent, and always for a Secret.
	Recorded, Live, Merged any
}

// A ConflictError lists every conflict, sorted by path. Its text holds no values.
type ConflictError struct {
	Conflicts []Conflict
}

func (e *ConflictError) Error() string {
	parts := make([]string, len(e.Conflicts))
	for i, conflict := range e.Conflicts {
		parts[i] = fmt.Sprintf("%s was %s", conflict.Path, conflict.Change)
	}
	return "the merge would undo changes to the live object: " + strings.Join(parts, "; ")
}
