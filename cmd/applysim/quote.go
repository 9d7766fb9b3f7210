package main

import (
	"regexp"
	"strings"
	"unicode"
)

var safeInShell = regexp.MustCompile(`^[\w./:=@+-]+$`)

// shellQuote quotes text for a command that is printed to be pasted.
func shellQuote(text string) string {
	if safeInShell.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(oneLine(text), "'", `'\''`) + "'"
}

// oneLine keeps a file's text in its column, and from steering the terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}
