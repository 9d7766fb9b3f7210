package diff

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/applysim/applysim/sim/internal/content"
)

func (d *differ) yaml(value any) []string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	_ = encoder.Encode(content.WithTexts(value, d.hide)) // It was decoded from JSON.
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}

// replaced marks lines as removed and added. Where they pair up, a long one is cut round what differs.
func replaced(removed, added []string) []string {
	lines := make([]string, 0, len(removed)+len(added))
	mark := func(sign string, own, others []string) {
		for i, line := range own {
			first, last := 0, 0
			if len(own) == len(others) {
				first, last = differing([]rune(line), []rune(others[i]))
			}
			lines = append(lines, sign+cut(line, first, last))
		}
	}
	mark("- ", removed, added)
	mark("+ ", added, removed)
	return lines
}

// differing is the part of a line between what it shares with another at its start and at its end.
func differing(line, other []rune) (first, last int) {
	for first < min(len(line), len(other)) && line[first] == other[first] {
		first++
	}
	shared := 0
	for shared < min(len(line), len(other))-first && line[len(line)-1-shared] == other[len(other)-1-shared] {
		shared++
	}
	return first, len(line) - shared
}

// cut shortens a long line to its start, and what lies round the characters from first to last.
func cut(line string, first, last int) string {
	const longest, margin, longestChange = 160, 40, 600
	characters := []rune(line)
	if len(characters) <= longest {
		return line
	}
	from, to := max(0, first-margin), min(len(characters), max(min(last, first+longestChange)+margin, longest))
	kept := string(characters[:to])
	if from > margin {
		kept = string(characters[:margin]) + "..." + string(characters[from:to])
	}
	if to < len(characters) {
		kept += "..."
	}
	return kept
}
