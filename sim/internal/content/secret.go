package content

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// Hidden stands for a Secret's value.
	Hidden = "(hidden)"
	// shortestHidden keeps a value such as "1" from blanking out every message that has one.
	shortestHidden = 4
	// shortestHiddenLine spares the common words of a configuration file.
	shortestHiddenLine = 16
)

// Hider replaces the values of the given Secrets, in each of their spellings.
func Hider(secrets []map[string]any) *strings.Replacer {
	var texts []string
	for _, secret := range secrets {
		for _, key := range []string{"data", "stringData"} {
			values, _ := secret[key].(map[string]any)
			for _, value := range values {
				texts = append(texts, spellings(fmt.Sprint(value), key == "data")...)
			}
		}
	}
	// The replacer tries them in order, and a short value may be the start of a long one.
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	var pairs []string
	for _, text := range slices.Compact(texts) {
		if len(text) >= shortestHidden {
			pairs = append(pairs, text, Hidden)
		}
	}
	return strings.NewReplacer(pairs...)
}

func spellings(value string, encoded bool) []string {
	plain := value
	if decoded, err := base64.StdEncoding.DecodeString(value); encoded && err == nil {
		plain = string(decoded)
	}
	texts := []string{value, plain, base64.StdEncoding.EncodeToString([]byte(plain))}
	// Twice, because an error may quote a patch that holds the last-applied annotation.
	for range 2 {
		for _, text := range texts {
			htmlSafe, _ := json.Marshal(text) // A string always encodes.
			for _, quoted := range []string{Render(text), string(htmlSafe), strconv.Quote(text)} {
				texts = append(texts, quoted[1:len(quoted)-1])
			}
		}
		slices.Sort(texts)
		texts = slices.Compact(texts)
	}
	for line := range strings.Lines(plain) {
		if line = strings.TrimSpace(line); len(line) >= shortestHiddenLine {
			texts = append(texts, line)
		}
	}
	return texts
}
