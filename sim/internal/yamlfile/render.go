package yamlfile

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const widestLine = 100

// A pen writes content as a person would: on one line where it fits.
type pen struct {
	// order lists the keys that come first. The rest are sorted.
	order   []string
	newline string
	// json keeps a JSON file JSON.
	json bool
}

func (p pen) keys(fields map[string]any) []string {
	rank := func(key string) uint { return uint(slices.Index(p.order, key)) }
	return slices.SortedFunc(maps.Keys(fields), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
}

func (p pen) flow(value any) string {
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		for _, key := range p.keys(value) {
			parts = append(parts, p.text(key)+": "+p.flow(value[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, p.flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case string:
		return p.text(value)
	}
	encoded, _ := json.Marshal(value) // Content always encodes.
	return string(encoded)
}

// entry writes a key and its value at an indent, which is left out of the first line.
func (p pen) entry(key string, value any, indent string) string {
	head := p.text(key) + ":"
	line := head + " " + p.flow(value)
	lines := p.block(value, indent+"  ")
	// Each of several collections is easier to find on a line of its own.
	fields, _ := value.(map[string]any)
	crowded := len(fields) > 1 && strings.Count(line, "{") > 2
	if len(lines) == 0 || len(indent+line) <= widestLine && !crowded {
		return line
	}
	return strings.Join(append([]string{head}, lines...), p.newline+indent+"  ")
}

func (p pen) block(value any, indent string) (lines []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range p.keys(value) {
			lines = append(lines, p.entry(key, value[key], indent))
		}
	case []any:
		for _, item := range value {
			lines = append(lines, "- "+p.flow(item))
		}
	}
	return lines
}

var safeUnquoted = regexp.MustCompile(`^\.?\w([\w./:%-]*[\w/%])?$`)

func (p pen) text(text string) string {
	if p.json {
		encoded, _ := json.Marshal(text)
		return string(encoded)
	}
	if safeUnquoted.MatchString(text) {
		if value, _ := new(source).scalar(&yaml.Node{Value: text}); value == text {
			return text
		}
	}
	if strings.Contains(text, `"`) && strings.IndexFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) < 0 {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}
