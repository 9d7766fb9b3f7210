package fieldmanager

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Conflict is a field that an apply would change and another manager holds.
type Conflict struct {
	Field   string
	Manager string
}

// A ConflictError is an apply that was refused for lack of force. It wraps the 409
// that a server would send, so apierrors.IsConflict recognises it.
type ConflictError struct {
	// Conflicts is sorted by field and then by manager, and holds each pair once.
	Conflicts []Conflict
	status    error
}

func (e *ConflictError) Error() string {
	descriptions := make([]string, len(e.Conflicts))
	for i, conflict := range e.Conflicts {
		descriptions[i] = fmt.Sprintf("%s is managed by %q", conflict.Field, conflict.Manager)
	}
	return "apply conflicts: " + strings.Join(descriptions, "; ")
}

func (e *ConflictError) Unwrap() error { return e.status }

// Conflicts returns the conflicts in an error from a [Fake] or from a real server,
// in the order of a [ConflictError]. Any other error has none.
func Conflicts(err error) []Conflict {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	var conflicts []Conflict
	for _, cause := range status.Status().Details.Causes {
		if cause.Type == metav1.CauseTypeFieldManagerConflict {
			conflicts = append(conflicts, Conflict{Field: cause.Field, Manager: managerIn(cause.Message)})
		}
	}
	slices.SortFunc(conflicts, func(a, b Conflict) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Manager, b.Manager))
	})
	return slices.Compact(conflicts)
}

// managerIn reads the name out of `conflict with "name" using apps/v1`, which is
// the only place where the server gives it.
func managerIn(message string) string {
	if quoted, err := strconv.QuotedPrefix(strings.TrimPrefix(message, "conflict with ")); err == nil {
		if name, err := strconv.Unquote(quoted); err == nil {
			return name
		}
	}
	return message
}
