package subject

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// An argv is a command line whose words may hold placeholders.
type argv []string

// values fill placeholders. Only "objects" has more than one.
type values map[string][]string

var (
	applyPlaceholders = []string{"manifest", "kubeconfig", "namespace", "folder", "fieldManager", "strategy", "inventory"}
	waitPlaceholders  = []string{"manifest", "kubeconfig", "namespace", "folder", "objects"}

	// placeholder also takes in a backslash, which escapes it, and a dollar, which makes it a shell's.
	placeholder = regexp.MustCompile(`[\\$]?\{[A-Za-z]+\}`)
)

func checkWord(word string, known []string) error {
	if strings.ContainsRune(word, 0) {
		return errors.New("an argument cannot hold a NUL character")
	}
	for _, found := range placeholder.FindAllString(word, -1) {
		switch name := strings.Trim(found, "{}"); {
		case found[0] != '{':
		case !slices.Contains(known, name):
			return fmt.Errorf(`unknown placeholder %s (\%s is that text itself)%s`, found, found, yamlfile.Suggest(name, known))
		case name == "objects" && word != found:
			return errors.New("{objects} becomes several arguments, so it must stand alone")
		}
	}
	return nil
}

// expand never looks into a value, so whatever it holds stays one argument.
func (a argv) expand(given values) []string {
	var words []string
	for _, word := range a {
		if objects, known := given["objects"]; known && word == "{objects}" {
			words = append(words, objects...)
			continue
		}
		words = append(words, placeholder.ReplaceAllStringFunc(word, func(found string) string {
			if value, known := given[strings.Trim(found, "{}")]; known {
				return value[0]
			}
			return strings.TrimPrefix(found, `\`)
		}))
	}
	return words
}

// expandValues fills the placeholders of variables. All other text stays, since a variable may hold any.
func expandValues(env map[string]string, given values) map[string]string {
	expanded := make(map[string]string, len(env))
	for name, value := range env {
		expanded[name] = placeholder.ReplaceAllStringFunc(value, func(found string) string {
			if words, known := given[strings.Trim(found, "{}")]; known {
				return strings.Join(words, " ")
			}
			return found
		})
	}
	return expanded
}

// literal is the word that expands to text.
func literal(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '$' {
			return found
		}
		return `\` + found
	})
}
