package fieldmanager

import "strings"

// suggest returns the known name that the given one is most likely a slip for, or "".
func suggest(name string, known []string) string {
	best, allowed := "", min(len(name)/3, 3)
	for _, candidate := range known {
		if slips := countSlips(strings.ToLower(name), strings.ToLower(candidate), allowed); slips <= allowed {
			best, allowed = candidate, slips-1
		}
	}
	return best
}

// countSlips counts the added, missing, wrong and swapped letters between two
// words, and gives up once they exceed the limit.
func countSlips(typed, meant string, limit int) int {
	for typed != "" && meant != "" && typed[0] == meant[0] {
		typed, meant = typed[1:], meant[1:]
	}
	if typed == "" || meant == "" {
		return len(typed) + len(meant)
	}
	if limit <= 0 {
		return 1
	}
	fewest := min(countSlips(typed[1:], meant, limit-1), countSlips(typed, meant[1:], limit-1), countSlips(typed[1:], meant[1:], limit-1))
	if len(typed) > 1 && len(meant) > 1 && typed[0] == meant[1] && typed[1] == meant[0] {
		fewest = min(fewest, countSlips(typed[2:], meant[2:], limit-1))
	}
	return 1 + fewest
}
