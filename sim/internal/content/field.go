package content

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/object"
)

var (
	bracketed = regexp.MustCompile(`\[([^\]]*)\]`)
	pathStep  = regexp.MustCompile(`\.[^.\[]*|\[[^\]]*\]`)
)

// Field rewrites a field as validation errors name it, such as data[a.conf], in
// the style of paths: .data.a.conf. List indexes and keys stay as they are.
func Field(text string) string {
	text = bracketed.ReplaceAllStringFunc(text, func(step string) string {
		inner := step[1 : len(step)-1]
		if _, err := strconv.Atoi(inner); err == nil || strings.Contains(inner, "=") {
			return step
		}
		return "." + inner
	})
	return "." + strings.TrimPrefix(text, ".")
}

// ByKey replaces a field's list indexes with the keys that the object has there.
func ByKey(field string, content map[string]any, shape fieldmanager.Shape) string {
	var keyed strings.Builder
	var value any = content
	for _, step := range pathStep.FindAllString(field, -1) {
		items, _ := value.([]any)
		fields, _ := value.(map[string]any)
		index, err := strconv.Atoi(strings.Trim(step, "[]"))
		if err == nil && index >= 0 && index < len(items) {
			if len(shape.Keys()) > 0 {
				step = selector(items[index], shape.Keys())
			}
			value, shape = items[index], shape.Item()
		} else {
			value = fields[step[1:]]
			shape, _ = shape.Field(step[1:])
		}
		keyed.WriteString(step)
	}
	return keyed.String()
}

// Skeleton is a path without its list indexes and keys.
func Skeleton(path string) string { return bracketed.ReplaceAllString(path, "") }

// Touches says whether a path and a field that the server named lie one within the other, whichever list items they go through.
func Touches(path object.Path, field string) bool {
	own, named := "."+strings.Join(path.Names(), ".")+".", Skeleton(field)+"."
	return len(path.Elements) == 0 || strings.HasPrefix(own, named) || strings.HasPrefix(named, own)
}
