package applier

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// wholeObject stands for a cause that is about the object and no field of it.
const wholeObject = "."

// errChanged means that the object is no longer as it was read.
var errChanged = errors.New("someone else changed the object meanwhile")

// errNoSuchPath marks a 404 that is not about an object, and so proves no absence.
var errNoSuchPath = errors.New("the server does not serve the path")

func noSuchPath(err error) error {
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w: %w", errNoSuchPath, err)
	}
	return err
}

// A verdict is a failure whose class is settled, so it is never tried again.
// Unlike an [Error] it names no object, and can be wrapped on its way up.
type verdict struct {
	class     Class
	fields    []string
	conflicts []Conflict
	error
}

func (v *verdict) Unwrap() error { return v.error }

func invalid(err error, fields ...string) error {
	return &verdict{class: ClassInvalid, fields: fields, error: err}
}

func isSettled(err error) bool {
	_, settled := errors.AsType[*verdict](err)
	return settled
}

// failure makes an Error of whatever went wrong with an object.
func failure(ref Ref, err error) *Error {
	failed := &Error{Ref: ref, Class: ClassOther, Err: err}
	settled, isVerdict := errors.AsType[*verdict](err)
	switch {
	case isVerdict:
		failed.Class, failed.Fields, failed.Conflicts = settled.class, settled.fields, settled.conflicts
	case isTooLarge(err):
		failed.Class, failed.Fields = ClassTooLarge, faultyFields(err)
	case isRefusedAsInvalid(err):
		failed.Class, failed.Fields = ClassInvalid, faultyFields(err)
	case errors.Is(err, errNoSuchPath):
		failed.Class = ClassNotFound
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(err, errChanged):
		failed.Class, failed.Conflicts = ClassConflict, conflictsOf(err)
	case lacksNamespace(ref, err):
		failed.Class, failed.Err = ClassNotFound, fmt.Errorf("%w: %w", ErrNoNamespace, err)
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		failed.Class = ClassNotFound
	}
	failed.Fields = slices.DeleteFunc(slices.Clone(failed.Fields), func(field string) bool { return field == wholeObject })
	return failed
}

func detailsOf(err error) metav1.StatusDetails {
	var carrier apierrors.APIStatus
	if errors.As(err, &carrier) && carrier.Status().Details != nil {
		return *carrier.Status().Details
	}
	return metav1.StatusDetails{}
}

// isRefusedAsInvalid covers a body that does not decode, and one that does not validate.
func isRefusedAsInvalid(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// lostRace says that reading again and starting afresh may well succeed.
func lostRace(err error) bool {
	if isSettled(err) {
		return false
	}
	return errors.Is(err, errChanged) || errors.Is(err, errNoSuchPath) || apierrors.IsResourceExpired(err) || apierrors.IsGone(err) ||
		apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) && len(conflictsOf(err)) == 0
}

// mayNotCreate tells a lack of the right from a refusal by admission, which
// comes after validation and names the object.
func mayNotCreate(err error) bool { return apierrors.IsForbidden(err) && detailsOf(err).Name == "" }

func lacksNamespace(ref Ref, err error) bool {
	details := detailsOf(err)
	return apierrors.IsNotFound(err) && ref.Namespace != "" && details.Group == "" && details.Kind == "namespaces"
}

// isTooLarge tells the limits on a whole object from a field's own maximum length.
func isTooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) || slices.ContainsFunc(detailsOf(err).Causes, func(cause metav1.StatusCause) bool {
		return cause.Type == metav1.CauseTypeTooLong && slices.Contains([]string{wholeObject, ".data", ".metadata.annotations"}, fieldOf(cause))
	})
}

func fieldOf(cause metav1.StatusCause) string {
	if slices.Contains([]string{"", "[]", "<nil>"}, cause.Field) {
		return wholeObject
	}
	return "." + cause.Field
}

// faultyFields lists what validation refused. An admission policy's denial has
// no type and so no field, which keeps it from being taken for immutability.
func faultyFields(err error) []string {
	var fields []string
	for _, cause := range detailsOf(err).Causes {
		if cause.Type != "" {
			fields = append(fields, fieldOf(cause))
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func requiredFields(err error) []string {
	var fields []string
	for _, cause := range detailsOf(err).Causes {
		if cause.Type == metav1.CauseTypeFieldValueRequired {
			fields = append(fields, fieldOf(cause))
		}
	}
	return fields
}

func conflictsOf(err error) []Conflict {
	var conflicts []Conflict
	for _, cause := range detailsOf(err).Causes {
		if cause.Type == metav1.CauseTypeFieldManagerConflict {
			conflicts = append(conflicts, Conflict{Field: cause.Field, Manager: firstQuoted(cause.Message)})
		}
	}
	return sorted(conflicts)
}

func sorted(conflicts []Conflict) []Conflict {
	slices.SortFunc(conflicts, func(a, b Conflict) int {
		return cmp.Or(strings.Compare(a.Field, b.Field), strings.Compare(a.Manager, b.Manager))
	})
	return slices.Compact(conflicts)
}

// firstQuoted finds the manager, which the server gives only inside a sentence.
func firstQuoted(message string) string {
	if start := strings.IndexByte(message, '"'); start >= 0 {
		quoted, _ := strconv.QuotedPrefix(message[start:])
		if text, err := strconv.Unquote(quoted); err == nil {
			return text
		}
	}
	return message
}
