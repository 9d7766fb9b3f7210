package yamlfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const mostChoicesListed = 16

// Suggest returns the end of a sentence about an unknown word: the nearest
// choice if there is a near one, or else the choices.
func Suggest[Word ~string](word string, choices []Word) string {
	sorted := make([]string, len(choices))
	for i, choice := range choices {
		sorted[i] = string(choice)
	}
	slices.Sort(sorted)

	nearest, least := "", max(2, len(word)/3)+1
	for _, choice := range sorted {
		if len(word) > len(choice)+least {
			continue
		}
		if d := distance(strings.ToLower(word), strings.ToLower(choice)); d < least {
			nearest, least = choice, d
		}
	}
	switch {
	case nearest != "":
		return fmt.Sprintf("; did you mean %q?", nearest)
	case len(sorted) == 0 || len(sorted) > mostChoicesListed:
		return ""
	default:
		return "; use one of " + strings.Join(sorted, ", ")
	}
}

// Near says whether a slip or two of the keyboard make one word of the other.
func Near(a, b string) bool {
	const slips = 2
	return max(len(a)-len(b), len(b)-len(a)) <= slips && distance(strings.ToLower(a), strings.ToLower(b)) <= slips
}

// IsTypo is a stricter Near, for where a wrong guess refuses a sound file: the two differ only in case and
// punctuation, or by one slip in one word. Members of a series, such as key1 and key2 or a.conf and b.conf, are not slips.
func IsTypo(typed, meant string) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	a, b := words(typed), words(meant)
	if joined := strings.Join(a, ""); joined != "" && joined == strings.Join(b, "") {
		return typed != meant && (slices.Equal(a, b) || !strings.ContainsFunc(joined, unicode.IsDigit))
	}
	for len(a) > 1 && len(b) > 1 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	return len(a) > 0 && len(a) == len(b) && slices.Equal(a[1:], b[1:]) && slipInWord(a[0], b[0])
}

func slipInWord(typed, meant string) bool {
	const shortestSwapped, shortestMistyped = 3, 4
	at := 0
	for at < len(typed) && at < len(meant) && typed[at] == meant[at] {
		at++
	}
	a, b := typed[at:], meant[at:]
	switch {
	case strings.ContainsFunc(typed+meant, unicode.IsDigit), len(a) == 1 && len(b) == 1, max(len(a)-len(b), len(b)-len(a)) > 1:
		return false
	case len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]:
		return len(meant) >= shortestSwapped
	}
	return len(meant) >= shortestMistyped && distance(a, b) == 1
}

// distance is Levenshtein's.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
