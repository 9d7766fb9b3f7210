package main

import (
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"
)

// shellQuote quotes text for a command that is printed to be pasted.
func shellQuote(text string) string { return shellescape.Quote(oneLine(text)) }

// oneLine keeps a file's text in its column, and from steering the terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}
