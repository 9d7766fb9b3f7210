package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"
)

type part struct {
	text        []byte
	linesBefore int
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// asYAML prepares JSON for the YAML parser, which knows neither a stream of
// values nor all of JSON's escapes. Any other text comes back whole.
func asYAML(text []byte) []part {
	whole := []part{{text: text}}
	if start := bytes.TrimSpace(text); len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return whole
	}
	var parts []part
	decoder := json.NewDecoder(bytes.NewReader(text))
	lines, counted := 0, 0
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return parts
		} else if err != nil {
			return whole
		}
		start := int(decoder.InputOffset()) - len(value)
		lines += bytes.Count(text[counted:start], []byte("\n"))
		counted = start
		spaced := bytes.ReplaceAll(value, []byte("\t"), []byte(" "))
		parts = append(parts, part{jsonString.ReplaceAllFunc(spaced, withPlainEscapes), lines})
	}
}

func withPlainEscapes(quoted []byte) []byte {
	var text string
	// The last three are line breaks to YAML.
	if !bytes.ContainsAny(quoted, "\\\u0085\u2028\u2029") || json.Unmarshal(quoted, &text) != nil {
		return quoted
	}
	// The padding keeps what follows in its column.
	return fmt.Appendf(nil, "%-*q", utf8.RuneCount(quoted), text)
}
