package ownership

import (
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
)

// Lookup returns the value at a path of a field set.
func Lookup(content any, path fieldpath.Path) (any, bool) {
	for _, element := range path {
		found := false
		if element.FieldName != nil {
			fields, _ := content.(map[string]any)
			content, found = fields[*element.FieldName]
		} else if items, _ := content.([]any); element.Key != nil {
			item := itemAt(items, element)
			content, found = item, item != nil
		} else if i := slices.IndexFunc(items, func(item any) bool { return matches(item, element, false) }); i >= 0 {
			content, found = items[i], true
		}
		if !found {
			return nil, false
		}
	}
	return content, true
}

// Paths lists a set's members, in order.
func Paths(set *fieldpath.Set) []fieldpath.Path {
	var paths []fieldpath.Path
	set.Iterate(func(path fieldpath.Path) { paths = append(paths, path.Copy()) })
	return paths
}

// Lost returns the largest parts of before that after lacks, and that hold any of the fields.
func Lost(before, after map[string]any, fields *fieldpath.Set) *fieldpath.Set {
	lost := fieldpath.NewSet()
	for _, path := range Paths(fields.Leaves()) {
		if _, held := Lookup(before, path); !held {
			continue
		}
		for i := range path {
			if _, kept := Lookup(after, path[:i+1]); !kept {
				lost.Insert(path[:i+1])
				break
			}
		}
	}
	return lost
}

// Under returns the fields that lie at or beneath any of the server's paths,
// such as .spec.ports[0], in whichever list item they are.
func Under(fields *fieldpath.Set, parents []string) *fieldpath.Set {
	beneath := fieldpath.NewSet()
	for _, path := range Paths(fields) {
		if slices.ContainsFunc(parents, func(parent string) bool {
			return strings.HasPrefix(listIndex.ReplaceAllString(path.String(), "")+".", listIndex.ReplaceAllString(parent, "")+".")
		}) {
			beneath.Insert(path)
		}
	}
	return beneath
}

// Changed lists an entry's fields, at or beneath a path, that differ between before and after.
func Changed(before, after map[string]any, entry Entry, under fieldpath.Path) []fieldpath.Path {
	return slices.DeleteFunc(Paths(FieldsOf(entry).Leaves()), func(path fieldpath.Path) bool {
		was, _ := Lookup(before, path)
		is, _ := Lookup(after, path)
		return len(path) < len(under) || !under.Equals(path[:len(under)]) || reflect.DeepEqual(was, is)
	})
}
