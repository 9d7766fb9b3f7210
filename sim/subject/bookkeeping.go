package subject

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/applysim/applysim/sim/scenario"
)

// A bookkeeping entry is "Kind/name" for whole objects, "Kind/name .path" for a field of them, or ".path" for a field of any object.
type bookkeeping struct {
	objects string
	// field is nil for whole objects.
	field *regexp.Regexp
}

func parseBookkeeping(entry string) (parsed bookkeeping, err error) {
	objects, field, hasField := strings.Cut(entry, " .")
	if strings.HasPrefix(entry, ".") {
		objects, field, hasField = "*/*", entry[1:], true
	}
	if _, err := path.Match(objects, ""); err != nil || strings.Count(objects, "/") != 1 || hasField && strings.Trim(field, "*") == "" {
		return parsed, fmt.Errorf(`%q is not Kind/name, a path such as .spec.paused, or both with a space between; * is a wildcard`, entry)
	}
	if parsed.objects = strings.TrimSpace(objects); hasField {
		parsed.field = regexp.MustCompile(`^\.` + strings.ReplaceAll(regexp.QuoteMeta(field), `\*`, `[^\[\]]*`) + "$")
	}
	return parsed, nil
}

func (b bookkeeping) names(object scenario.Ref) bool {
	matched, _ := path.Match(b.objects, object.Kind+"/"+object.Name)
	return matched
}

func parseChecked(entries []string) (all []bookkeeping) {
	for _, entry := range entries {
		parsed, _ := parseBookkeeping(entry)
		all = append(all, parsed)
	}
	return all
}

// matching recognises the whole objects among the entries.
func matching(entries ...string) func(scenario.Ref) bool {
	all := parseChecked(entries)
	return func(object scenario.Ref) bool {
		return slices.ContainsFunc(all, func(each bookkeeping) bool { return each.field == nil && each.names(object) })
	}
}

// matchingPaths recognises the fields among the entries.
func matchingPaths(entries []string) func(scenario.Ref, string) bool {
	all := parseChecked(entries)
	return func(object scenario.Ref, path string) bool {
		return slices.ContainsFunc(all, func(each bookkeeping) bool {
			return each.field != nil && each.names(object) && each.field.MatchString(path)
		})
	}
}
