package yamlfile

import (
	"fmt"
	"slices"
	"strings"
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
