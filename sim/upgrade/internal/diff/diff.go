// Package diff shows a reviewer what changes in a stored object.
package diff

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
)

// Between compares two states of an object. Each text goes through hide before it is shown, or cut.
func Between(before, after map[string]any, hide func(string) string) []reports.Hunk {
	d := &differ{hide: hide}
	d.maps("", before, after)
	return d.hunks
}

// Asked is the part of a stored value that any of the manifests names, which leaves out the server's defaults.
func Asked(stored any, manifests ...any) any {
	switch stored := stored.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, value := range stored {
			var inner []any
			for _, manifest := range manifests {
				if fields, _ := manifest.(map[string]any); fields[key] != nil {
					inner = append(inner, fields[key])
				}
			}
			if len(inner) > 0 {
				kept[key] = Asked(value, inner...)
			}
		}
		return kept
	case []any:
		kept := slices.Clone(stored)
		for i, item := range stored {
			var inner []any
			for _, manifest := range manifests {
				items, _ := manifest.([]any)
				if at := slices.IndexFunc(items, func(asked any) bool { return nameOf(item) != "" && nameOf(asked) == nameOf(item) }); at >= 0 {
					inner = append(inner, items[at])
				} else if len(items) == len(stored) {
					inner = append(inner, items[i])
				}
			}
			// An item that no manifest names is someone else's, and stands whole.
			if len(inner) > 0 {
				kept[i] = Asked(item, inner...)
			}
		}
		return kept
	}
	return stored
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

type differ struct {
	hide  func(string) string
	hunks []reports.Hunk
}

func (d *differ) add(path string, lines []string) {
	const most = 400
	if len(lines) > most {
		lines = append(lines[:most:most], fmt.Sprintf("  # and %d more lines", len(lines)-most))
	}
	if len(lines) > 0 {
		d.hunks = append(d.hunks, reports.Hunk{Path: d.hide(path), Lines: lines})
	}
}

// descend compares two values in a hunk of their own, if they are of a kind that has parts.
func (d *differ) descend(path string, before, after any) (descended bool) {
	switch was := before.(type) {
	case map[string]any:
		is, alike := after.(map[string]any)
		if alike {
			d.maps(path, was, is)
		}
		return alike
	case []any:
		is, alike := after.([]any)
		if alike {
			d.lists(path, was, is)
		}
		return alike
	case string:
		is, alike := after.(string)
		if alike = alike && strings.Contains(was+is, "\n"); alike {
			d.texts(path, was, is)
		}
		return alike
	}
	return false
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

func (d *differ) maps(path string, before, after map[string]any) {
	var lines []string
	inner := &differ{hide: d.hide}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))))) {
		was, is := before[key], after[key]
		below := path + "." + key
		if !plainKey.MatchString(key) {
			below = path + "[" + strconv.Quote(key) + "]"
		}
		if reflect.DeepEqual(was, is) || inner.descend(below, was, is) {
			continue
		}
		var removed, added []string
		if was != nil {
			removed = d.yaml(map[string]any{key: was})
		}
		if is != nil {
			added = d.yaml(map[string]any{key: is})
		}
		lines = append(lines, replaced(removed, added)...)
	}
	d.add(path, lines)
	d.hunks = append(d.hunks, inner.hunks...)
}

// lists lines the items up by their names, or else by their content, so that one more does not shift the rest.
func (d *differ) lists(path string, before, after []any) {
	identities := func(items []any) (found []string) {
		for _, item := range items {
			if name := nameOf(item); name != "" {
				found = append(found, "name="+strconv.Quote(name))
			} else {
				found = append(found, content.Render(item))
			}
		}
		return found
	}
	was, is := identities(before), identities(after)
	var lines []string
	inner := &differ{hide: d.hide}
	for _, edit := range difflib.NewMatcherWithJunk(was, is, false, nil).GetOpCodes() {
		removed, added := before[edit.I1:edit.I2], after[edit.J1:edit.J2]
		inPlace := len(removed) == len(added) && !slices.ContainsFunc(slices.Concat(removed, added), func(item any) bool {
			_, isMap := item.(map[string]any)
			return !isMap || nameOf(item) != ""
		})
		if edit.Tag != 'e' && !inPlace {
			lines = append(lines, replaced(d.items(removed), d.items(added))...)
			continue
		}
		for i := range added {
			selector := is[edit.J1+i]
			if nameOf(added[i]) == "" {
				selector = strconv.Itoa(edit.J1 + i)
			}
			if !reflect.DeepEqual(removed[i], added[i]) {
				inner.descend(path+"["+selector+"]", removed[i], added[i])
			}
		}
	}
	d.add(path, lines)
	d.hunks = append(d.hunks, inner.hunks...)
}

func (d *differ) items(list []any) []string {
	if len(list) == 0 {
		return nil
	}
	return d.yaml(list)
}

func (d *differ) texts(path, before, after string) {
	const context = 2
	was, is := strings.Split(d.hide(before), "\n"), strings.Split(d.hide(after), "\n")
	if slices.Equal(was, is) {
		d.add(path, replaced([]string{content.Hidden}, []string{content.Hidden}))
		return
	}
	for _, group := range difflib.NewMatcher(was, is).GetGroupedOpCodes(context) {
		var lines []string
		for _, edit := range group {
			if edit.Tag != 'e' {
				lines = append(lines, replaced(was[edit.I1:edit.I2], is[edit.J1:edit.J2])...)
				continue
			}
			for _, line := range was[edit.I1:edit.I2] {
				lines = append(lines, "  "+cut(line, 0, 0))
			}
		}
		d.add(path, lines)
	}
}
