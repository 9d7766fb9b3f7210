package applier

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// A Class says what kind of failure an [Error] is. It is decided from status
// codes, structured causes and dry runs, never from a message's wording.
type Class string

const (
	// ClassConflict means that someone else holds the fields or the object, or
	// kept changing it.
	ClassConflict Class = "conflict"
	// ClassImmutable means that the manifest is valid, but cannot be reached by
	// an update.
	ClassImmutable Class = "immutable"
	// ClassInvalid means that the manifest is wrong in itself.
	ClassInvalid Class = "invalid"
	// ClassTooLarge means that the object exceeds a size limit.
	ClassTooLarge Class = "too-large"
	// ClassNotFound means that the object's kind or namespace does not exist.
	ClassNotFound Class = "not-found"
	// ClassOther is everything else, such as a lack of rights or a timeout.
	ClassOther Class = "other"
)

// Causes that errors.Is finds in an [Error].
var (
	// ErrDataLoss means that the delete needs [Options.AllowDataLoss].
	ErrDataLoss = errors.New("deleting it would lose data, which AllowDataLoss does not permit")
	// ErrNotOurs means that the object belongs to someone else and was left alone.
	ErrNotOurs = errors.New("the object is someone else's")
	// ErrNoNamespace means that the object's namespace does not exist.
	ErrNoNamespace = errors.New("the namespace does not exist")
)

// A Conflict is a field that another manager holds.
type Conflict struct {
	// Field is a path such as .spec.template.spec.containers[name="app"].image.
	Field   string
	Manager string
}

// An Error is the failure of one object. It holds no value of a Secret.
type Error struct {
	Ref   Ref
	Class Class
	// Fields are the invalid or immutable fields, sorted. Each is the server's
	// own path behind a dot, such as .spec.ports[0].port.
	Fields []string
	// Conflicts are sorted by field, then manager.
	Conflicts []Conflict
	// Err is the cause, often the server's *StatusError.
	Err error
}

func (e *Error) Error() string { return e.Ref.String() + ": " + e.cause() }

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) cause() string {
	if e.Class == ClassImmutable && len(e.Fields) > 0 {
		return fmt.Sprintf("%s cannot change in place: %v", strings.Join(e.Fields, ", "), e.Err)
	}
	return fmt.Sprint(e.Err)
}

// A TerminatingError means that an object is being deleted and had not gone by
// the deadline. If it was to be recreated, that is pending: a later call
// creates it once the name is free.
type TerminatingError struct {
	// Finalizers are what holds the object, if anything does.
	Finalizers []string
	Waited     time.Duration
}

func (e *TerminatingError) Error() string {
	message := fmt.Sprintf("still terminating after %s", e.Waited)
	if len(e.Finalizers) > 0 {
		message += ", held by finalizers " + strings.Join(e.Finalizers, ", ")
	}
	return message
}
