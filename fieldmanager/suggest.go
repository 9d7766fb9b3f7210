package fieldmanager

import "strings"

// suggest returns the known name that the given one is most likely a typo for, or "".
func suggest(name string, known []string) string {
	best, allowed := "", min(len(name)/3, 3)
	for _, candidate := range known {
		if typos := countTypos(strings.ToLower(name), strings.ToLower(candidate), allowed); typos <= allowed {
			best, allowed = candidate, typos-1
		}
	}
	return best
}

// countTypos counts the added, missing, wrong and swapped letters between two
// words, and gives up once they exceed the limit.
func countTypos(typed, meant string, limit int) int {
	for typed != "" && meant != "" && typed[0] == meant[0] {
		typed, meant = typed[1:], meant[1:]
	}
	if typed == "" || meant == "" {
		return len(typed) + len(meant)
	}
	if limit <= 0 {
		return 1
	}
	fewest := min(countTypos(typed[1:], meant, limit-1), countTypos(typed, meant[1:], limit-1), countTypos(typed[1:], meant[1:], limit-1))
	if len(typed) > 1 && len(meant) > 1 && typed[0] == meant[1] && typed[1] == meant[0] {
		fewest = min(fewest, countTypos(typed[2:], meant[2:], limit-1))
	}
	return 1 + fewest
}
