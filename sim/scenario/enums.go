package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Level says how much a scenario matters.
type Level string

// The levels.
const (
	Required Level = "required"
	Optional Level = "optional"
)

// Choices lists the valid values.
func (Level) Choices() []string { return enumValues(Required, Optional) }

// Strategy is a way to apply.
type Strategy string

// The strategies.
const (
	ClientSide   Strategy = "client-side"
	ServerSide   Strategy = "server-side"
	Replace      Strategy = "replace"
	ForceReplace Strategy = "force-replace"
	Reconcile    Strategy = "reconcile"
)

// Choices lists the valid values.
func (Strategy) Choices() []string {
	return enumValues(ClientSide, ServerSide, Replace, ForceReplace, Reconcile)
}

// OnImmutable is what an apply does about a change to an immutable field.
type OnImmutable string

// The policies for immutable fields.
const (
	Fail     OnImmutable = "fail"
	Recreate OnImmutable = "recreate"
)

// Choices lists the valid values.
func (OnImmutable) Choices() []string { return enumValues(Fail, Recreate) }

// Propagation is a deletion's propagation policy, as Kubernetes spells it.
type Propagation string

// Choices lists the valid values.
func (Propagation) Choices() []string { return []string{"Background", "Foreground", "Orphan"} }

// Truth is the real state of a scripted object.
type Truth string

// Choices lists the valid values.
func (Truth) Choices() []string { return []string{"progressing", "ready", "failed"} }

// RequestVerb chooses requests for a fault.
type RequestVerb string

// Choices lists the valid values.
func (RequestVerb) Choices() []string {
	return []string{"any", "read", "write", "get", "list", "watch", "create", "update", "patch", "apply", "delete"}
}

// Outcome is what an apply did to one object.
type Outcome string

// The outcomes.
const (
	Created    Outcome = "created"
	Configured Outcome = "configured"
	Unchanged  Outcome = "unchanged"
	Recreated  Outcome = "recreated"
	Removed    Outcome = "removed"
	Skipped    Outcome = "skipped"
	Failed     Outcome = "failed"
)

// Choices lists the valid values.
func (Outcome) Choices() []string {
	return enumValues(Created, Configured, Unchanged, Recreated, Removed, Skipped, Failed)
}

// Class is a kind of failure.
type Class string

// The classes.
const (
	ClassConflict  Class = "conflict"
	ClassImmutable Class = "immutable"
	ClassInvalid   Class = "invalid"
	ClassTooLarge  Class = "too-large"
	ClassNotFound  Class = "not-found"
	ClassOther     Class = "other"
)

// Choices lists the valid values.
func (Class) Choices() []string {
	return enumValues(ClassConflict, ClassImmutable, ClassInvalid, ClassTooLarge, ClassNotFound, ClassOther)
}

// StatusReason is the reason in a Kubernetes Status.
type StatusReason metav1.StatusReason

// Choices lists the valid values.
func (StatusReason) Choices() []string {
	return enumValues(metav1.StatusReasonUnauthorized, metav1.StatusReasonForbidden, metav1.StatusReasonNotFound, metav1.StatusReasonAlreadyExists,
		metav1.StatusReasonConflict, metav1.StatusReasonGone, metav1.StatusReasonInvalid, metav1.StatusReasonServerTimeout, metav1.StatusReasonStoreReadError,
		metav1.StatusReasonTimeout, metav1.StatusReasonTooManyRequests, metav1.StatusReasonBadRequest, metav1.StatusReasonMethodNotAllowed,
		metav1.StatusReasonNotAcceptable, metav1.StatusReasonRequestEntityTooLarge, metav1.StatusReasonUnsupportedMediaType,
		metav1.StatusReasonInternalError, metav1.StatusReasonExpired, metav1.StatusReasonServiceUnavailable)
}

// Verdict is how a wait ends.
type Verdict string

// The verdicts.
const (
	VerdictReady   Verdict = "ready"
	VerdictFailed  Verdict = "failed"
	VerdictTimeout Verdict = "timeout"
)

// Choices lists the valid values.
func (Verdict) Choices() []string { return enumValues(VerdictReady, VerdictFailed, VerdictTimeout) }

// Verdicts are the ways that a wait may end. A file may give one alone, without a list.
type Verdicts []Verdict

// OneOrMany marks the type for the file format.
func (Verdicts) OneOrMany() {}

// An Invariant is checked in every scenario that does not waive it.
type Invariant string

// The invariants.
const (
	RepeatChangesNothing  Invariant = "repeat-changes-nothing"
	DryRunStoresNothing   Invariant = "dry-run-stores-nothing"
	InvalidDeletesNothing Invariant = "invalid-deletes-nothing"
	OthersFieldsSurvive   Invariant = "others-fields-survive"
	PruneStaysInside      Invariant = "prune-stays-inside"
	NoUnaskedDelete       Invariant = "no-unasked-delete"
	SuccessMeansStored    Invariant = "success-means-stored"
	ChangesHaveACause     Invariant = "changes-have-a-cause"
	NoEarlyReady          Invariant = "no-early-ready"
	FailureRollsBack      Invariant = "failure-rolls-back"
	MergeSparesInputs     Invariant = "merge-spares-inputs"
)

// Choices lists the valid values.
func (Invariant) Choices() []string {
	return enumValues(RepeatChangesNothing, DryRunStoresNothing, InvalidDeletesNothing, OthersFieldsSurvive,
		PruneStaysInside, NoUnaskedDelete, SuccessMeansStored, ChangesHaveACause, NoEarlyReady, FailureRollsBack, MergeSparesInputs)
}

// MaxVirtualTime limits every duration in a file, and a whole scenario's virtual time.
const MaxVirtualTime = 30 * 24 * time.Hour

// A Duration is virtual time, written as 90s or 1h30m.
type Duration time.Duration

// wellFormedDuration fails to parse only if it overflows.
var wellFormedDuration = regexp.MustCompile(`^(\d+[hms])+$`)

// UnmarshalText parses a duration.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	switch {
	case err != nil && wellFormedDuration.Match(text), parsed > MaxVirtualTime:
		return fmt.Errorf("%s is over the limit of %s of virtual time", text, Duration(MaxVirtualTime))
	case err != nil || parsed < 0:
		return fmt.Errorf("%q is not a duration such as 30s, 5m or 1h30m", text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText is the inverse of UnmarshalText.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// String leaves out the zero units that time.Duration prints.
func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

func enumValues[Value ~string](values ...Value) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}

// given lists, sorted, the keys that a file sets.
func given(keys map[string]bool) []string {
	var set []string
	for key, isSet := range keys {
		if isSet {
			set = append(set, key)
		}
	}
	slices.Sort(set)
	return set
}
