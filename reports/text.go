package reports

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// visible spells out whatever could move a cursor, reorder a line or break a
// parser, so that users' text can only be read.
func visible(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isHidden) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if isHidden(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

func isHidden(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point)
}

// hanging is visible for text of several lines: later ones are indented, so that
// none can pass for a line of the report.
func hanging(text, indent string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		rest := strings.TrimLeft(line, "\t") // As in a stack trace.
		lines[i] = strings.Repeat("    ", len(line)-len(rest)) + visible(rest)
	}
	return strings.Join(lines, "\n"+indent)
}

// excerpt keeps at most limit characters of a text, from the given one on.
func excerpt(text string, from, limit int) string {
	if len(text) <= limit {
		return text
	}
	characters := []rune(text)
	from = max(0, min(from, len(characters)-limit))
	to := min(from+limit, len(characters))
	kept := string(characters[from:to])
	if from > 0 {
		kept = "..." + kept
	}
	if to < len(characters) {
		kept += "..."
	}
	return kept
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// shellCommand quotes words for a POSIX shell.
func shellCommand(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case plainWord.MatchString(word):
			quoted[i] = word
		case visible(word) == word:
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		default:
			quoted[i] = escapedWord(word)
		}
	}
	return strings.Join(quoted, " ")
}

func escapedWord(word string) string {
	var out strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return "$'" + out.String() + "'"
}

func formatSeconds(seconds float64) string {
	switch {
	case seconds > 0 && seconds < 0.9995:
		return fmt.Sprintf("%.0fms", max(1, seconds*1000))
	case seconds < 59.95:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", seconds), ".0") + "s"
	}
	whole := int64(seconds + 0.5)
	return fmt.Sprintf("%dm%02ds", whole/60, whole%60)
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// joinPresent joins the parts that are not empty.
func joinPresent(separator string, parts ...string) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, part)
		}
	}
	return strings.Join(present, separator)
}

// counts always names the passes, and any other status that occurs.
func (s Summary) counts() string {
	text := fmt.Sprintf("%d passed", s.Passed)
	for _, other := range []struct {
		count  int
		status Status
	}{{s.Failed, Failed}, {s.Unsupported, Unsupported}, {s.Errored, Errored}} {
		if other.count > 0 {
			text += fmt.Sprintf(", %d %s", other.count, other.status)
		}
	}
	return text
}
