// Package yamlfile reads YAML as people save it and as kubectl understands it,
// and remembers the line of every value.
package yamlfile

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// An Error is bad input. Line is 0 when the cause concerns the whole file.
type Error struct {
	File  string
	Line  int
	Cause string
}

func (e *Error) Error() string {
	where := e.File
	if e.Line > 0 {
		where = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	return printable(where + ": " + e.Cause)
}

const mostFaultsShown = 50

// Join is errors.Join for the faults of one file: it leaves out repeats, and stops at a screenful.
func Join(faults ...error) error {
	var shown []error
	seen := map[string]bool{}
	var add func(...error)
	add = func(faults ...error) {
		for _, fault := range faults {
			if joined, ok := fault.(interface{ Unwrap() []error }); ok {
				add(joined.Unwrap()...)
			} else if fault != nil && !seen[fault.Error()] {
				seen[fault.Error()] = true
				shown = append(shown, fault)
			}
		}
	}
	add(faults...)
	if len(shown) > mostFaultsShown {
		shown = append(shown[:mostFaultsShown], fmt.Errorf("and %d more", len(shown)-mostFaultsShown))
	}
	return errors.Join(shown...)
}

// printable keeps a file's own text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
