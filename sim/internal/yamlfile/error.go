// Package yamlfile reads YAML as people save it and as kubectl understands it,
// and remembers the line of every value.
package yamlfile

import (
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

// printable keeps a file's own text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
