// Package redact keeps the values of a Secret out of what the server says about it.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	mask = "[redacted]"
	// Shorter values are masked only as whole words, or "a" would ruin every message.
	shortestDistinctive = 6
)

// Values are the spellings of a Secret's values. A nil Values is for any other
// kind, and changes nothing.
type Values map[string]bool

// Learn adds the values of one version of the Secret.
func (v Values) Learn(secret map[string]any) {
	if v == nil {
		return
	}
	data, _ := secret["data"].(map[string]any)
	for _, held := range data {
		encoded, _ := held.(string)
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		plain := string(decoded)
		quoted := strconv.Quote(plain)
		inJSON, _ := json.Marshal(plain) // Every string encodes.
		for _, spelling := range []string{encoded, plain, strings.TrimSpace(plain), quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1])} {
			if strings.TrimSpace(spelling) != "" {
				v[spelling] = true
			}
		}
	}
}

// Text masks every value in a message.
func (v Values) Text(text string) string {
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	for _, spelling := range slices.SortedFunc(maps.Keys(v), longestFirst) {
		pieces := strings.Split(text, spelling)
		var masked strings.Builder
		for i, piece := range pieces[:len(pieces)-1] {
			before, _ := utf8.DecodeLastRuneInString(piece)
			after, _ := utf8.DecodeRuneInString(pieces[i+1])
			if len(spelling) < shortestDistinctive && (inWord(before) || inWord(after)) {
				masked.WriteString(piece + spelling)
			} else {
				masked.WriteString(piece + mask)
			}
		}
		text = masked.String() + pieces[len(pieces)-1]
	}
	return text
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// Error returns an error that holds no value, however far it is unwrapped, and
// that keeps the status code, the reason and the causes' types and fields.
func (v Values) Error(err error) error {
	if v == nil || err == nil {
		return err
	}
	var carrier apierrors.APIStatus
	if !errors.As(err, &carrier) {
		if masked := v.Text(err.Error()); masked != err.Error() {
			return errors.New(masked)
		}
		return err
	}
	original := carrier.Status()
	status := original.DeepCopy()
	if status.Code == http.StatusInternalServerError {
		// It may be a dump of the request, in any spelling.
		status.Message, status.Details = "internal server error (its text is withheld, as it may quote the Secret)", nil
	}
	if status.Details != nil {
		for i := range status.Details.Causes {
			v.cause(status, &status.Details.Causes[i])
		}
	}
	status.Message = v.Text(status.Message)
	return &apierrors.StatusError{ErrStatus: *status}
}

// cause drops what is said about a value, since that may quote a part of it.
func (v Values) cause(status *metav1.Status, cause *metav1.StatusCause) {
	if cause.Type == metav1.CauseTypeFieldManagerConflict {
		return // It names a manager and nothing else.
	}
	if cause.Type == metav1.CauseTypeFieldValueInvalid && strings.HasPrefix(cause.Field, "data[") && cause.Message != "" {
		withheld := fmt.Sprintf("invalid key or value %s", mask)
		status.Message, cause.Message = strings.ReplaceAll(status.Message, cause.Message, withheld), withheld
	}
	cause.Message = v.Text(cause.Message)
}

// Change masks, in place, two versions of a Secret, so that all that shows of
// a value is whether it differs. Either may be nil.
func Change(before, after map[string]any) {
	values := Values{}
	values.Learn(before)
	values.Learn(after)
	was, _ := before["data"].(map[string]any)
	is, _ := after["data"].(map[string]any)
	for key, value := range is {
		if old, held := was[key]; held && old != value {
			is[key] = mask + " (changed)"
		} else {
			is[key] = mask
		}
	}
	for key := range was {
		was[key] = mask
	}
	for _, secret := range []map[string]any{before, after} {
		metadata, _ := secret["metadata"].(map[string]any)
		for _, section := range []string{"labels", "annotations"} {
			entries, _ := metadata[section].(map[string]any)
			for key, value := range entries {
				entries[key] = values.Text(fmt.Sprint(value))
			}
		}
	}
}
