package merge

import (
	"slices"
	"strings"
)

// findConflicts lists the places where the merge changes the live object and
// the live object no longer holds what was recorded. Judging the result, not
// the manifest, covers every strategy with one rule.
func findConflicts(root *node, recorded, merged, live map[string]any, secret bool) []Conflict {
	finder := conflictFinder{secret: secret}
	finder.walk(root, nil, recorded, merged, live)
	slices.SortFunc(finder.found, func(a, b Conflict) int { return strings.Compare(a.Path, b.Path) })
	return finder.found
}

type conflictFinder struct {
	secret bool
	found  []Conflict
}

func (f *conflictFinder) walk(n *node, at *path, recorded, merged, live any) {
	switch {
	case recorded == nil && (merged == nil || live == nil):
		f.compare(n, at, recorded, merged, live)
	case !n.atomic && allAre(objectShape, recorded, merged, live):
		f.entries(asMap(recorded), asMap(merged), asMap(live), merged == nil, func(name string, recorded, merged, live any) {
			f.walk(n.child(name), at.field(name), recorded, merged, live)
		})
	case n.mergesItems() && allAre(listShape, recorded, merged, live):
		f.entries(n.index(asList(recorded)), n.index(asList(merged)), n.index(asList(live)), merged == nil, func(id string, recorded, merged, live any) {
			if live == nil && recorded != nil && merged != nil {
				f.report(at.item(id), recorded, merged, nil)
			} else {
				f.walk(n.element(), at.item(id), recorded, merged, live)
			}
		})
	default:
		f.compare(n, at, recorded, merged, live)
	}
}

// entries visits each entry of a container. When the container itself is
// being removed, what was added to it goes along without conflict, since it
// cannot be told from the server's defaults.
func (f *conflictFinder) entries(recorded, merged, live map[string]any, removing bool, visit func(name string, recorded, merged, live any)) {
	for name, value := range recorded {
		visit(name, value, merged[name], live[name])
	}
	for name, value := range live {
		if _, visited := recorded[name]; !visited && !removing {
			visit(name, nil, merged[name], value)
		}
	}
}

func (f *conflictFinder) compare(n *node, at *path, recorded, merged, live any) {
	if !storedAs(n, recorded, live) && !storedAs(n, merged, live) {
		f.report(at, recorded, merged, live)
	}
}

func (f *conflictFinder) report(at *path, recorded, merged, live any) {
	conflict := Conflict{Path: at.String(), Change: Changed}
	if recorded == nil {
		conflict.Change = Added
	} else if live == nil {
		conflict.Change = Removed
	}
	if !f.secret {
		conflict.Recorded, conflict.Live, conflict.Merged = clone(recorded), clone(live), clone(merged)
	}
	f.found = append(f.found, conflict)
}

func allAre(wanted shape, values ...any) bool {
	return !slices.ContainsFunc(values, func(value any) bool { return value != nil && shapeOf(value) != wanted })
}

// storedAs reports whether live is what a server could have made of sent: it
// adds defaults to structs, respells quantities and drops empty values.
func storedAs(n *node, sent, live any) bool {
	switch {
	case sent == nil && live == nil:
		return true
	case allAre(objectShape, sent, live):
		if sent == nil || n.shared {
			for name := range asMap(live) {
				if asMap(sent)[name] == nil {
					return false
				}
			}
		}
		for name, value := range asMap(sent) {
			if value != nil && !storedAs(n.child(name), value, asMap(live)[name]) {
				return false
			}
		}
		return true
	case allAre(listShape, sent, live):
		return slices.EqualFunc(asList(sent), asList(live), func(a, b any) bool { return storedAs(n.element(), a, b) })
	case live == nil:
		return n.omitsZero && isZero(sent)
	}
	return literal(sent) == literal(live) || n.quantity && sameQuantity(sent, live)
}
