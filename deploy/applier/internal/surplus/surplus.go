// Package surplus finds what a merged object holds beyond its manifest, and
// the least of it that has to go for the server to accept the object.
package surplus

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// A Place leads into an object by field names and list positions.
type Place []step

type step struct {
	name  string
	index int
	// inList says which of the two counts.
	inList bool
}

// String writes the place as validation errors do, behind a dot.
func (p Place) String() string {
	var text strings.Builder
	for _, s := range p {
		if s.inList {
			fmt.Fprintf(&text, "[%d]", s.index)
		} else {
			text.WriteString("." + s.name)
		}
	}
	return text.String()
}

// A Judge returns the fields for which the server refuses an object.
type Judge func(object map[string]any) (faults []string, err error)

// Trim removes surplus from object until the judge finds no fault, looking
// nearest to a fault first. It returns what is left, what went, and the faults
// that no removal cures. Metadata and status are never touched.
func Trim(object, manifest map[string]any, judge Judge) (trimmed map[string]any, removed []Place, faults []string, err error) {
	faults, err = judge(object)
	for err == nil && len(faults) > 0 {
		search := search{object: object, judge: judge, toBeat: len(faults)}
		var fix []Place
		if fix, err = search.fix(byNearness(find(object, manifest), faults)); err != nil || fix == nil {
			break
		}
		object, removed, faults = remove(object, fix), append(removed, fix...), search.remaining
	}
	return object, removed, faults, err
}

// Sidesteps says whether a removal gets round a required field by taking away
// its neighbours in a list, as when the only port needs no name.
func Sidesteps(removed []Place, required []string) bool {
	return slices.ContainsFunc(removed, func(place Place) bool {
		list := place[:len(place)-1].String() + "["
		return place[len(place)-1].inList && slices.ContainsFunc(required, func(field string) bool {
			return strings.HasPrefix(field, list) && !slices.ContainsFunc(removed, func(gone Place) bool {
				return strings.HasPrefix(field+".", gone.String()+".")
			})
		})
	})
}

type search struct {
	object map[string]any
	judge  Judge
	toBeat int
	// remaining are the faults after the last removal that helped.
	remaining []string
}

func (s *search) helps(places []Place) (bool, error) {
	faults, err := s.judge(remove(s.object, places))
	if err != nil || len(faults) >= s.toBeat {
		return false, err
	}
	s.remaining = faults
	return true, nil
}

// fix widens ring by ring: first each place alone, then all so far together.
func (s *search) fix(rings [][]Place) ([]Place, error) {
	var reached []Place
	for _, ring := range rings {
		for _, place := range ring {
			if helped, err := s.helps([]Place{place}); helped || err != nil {
				return []Place{place}, err
			}
		}
		if reached = append(reached, ring...); len(reached) == 1 {
			continue
		}
		if helped, err := s.helps(reached); err != nil {
			return nil, err
		} else if helped {
			return s.spare(reached)
		}
	}
	return nil, nil
}

// spare leaves out of a fix each place that it does not need.
func (s *search) spare(fix []Place) ([]Place, error) {
	for i := len(fix) - 1; i >= 0; i-- {
		fewer := slices.Delete(slices.Clone(fix), i, i+1)
		if helped, err := s.helps(fewer); err != nil {
			return nil, err
		} else if helped {
			fix = fewer
		}
	}
	return fix, nil
}

// byNearness groups places by how much of a path they share with a fault.
func byNearness(places []Place, faults []string) [][]Place {
	rings := map[int][]Place{}
	for _, place := range places {
		own, nearness := segments(place.String()), 0
		for _, fault := range faults {
			other, shared := segments(fault), 0
			for shared < min(len(own), len(other)) && own[shared] == other[shared] {
				shared++
			}
			if shared == len(own) {
				shared = math.MaxInt // The fault lies in this very place.
			}
			nearness = max(nearness, shared)
		}
		rings[nearness] = append(rings[nearness], place)
	}
	var ordered [][]Place
	for _, nearness := range slices.SortedFunc(maps.Keys(rings), func(a, b int) int { return cmp.Compare(b, a) }) {
		ordered = append(ordered, rings[nearness])
	}
	return ordered
}

func segments(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}

func find(object, manifest map[string]any) []Place {
	body := maps.Clone(object)
	delete(body, "metadata")
	delete(body, "status")
	return beyond(nil, body, manifest)
}

// beyond lists the largest parts of held that named does not mention.
func beyond(at Place, held, named any) []Place {
	var places []Place
	switch held := held.(type) {
	case map[string]any:
		fields, _ := named.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(held)) {
			places = append(places, within(at, step{name: name}, held[name], fields[name])...)
		}
	case []any:
		items, _ := named.([]any)
		partners, complete := pair(held, items)
		if !complete {
			return nil // Any item might be the manifest's own.
		}
		for i, item := range held {
			places = append(places, within(at, step{index: i, inList: true}, item, partners[i])...)
		}
	}
	return places
}

func within(parent Place, next step, held, named any) []Place {
	at := append(slices.Clone(parent), next)
	if named == nil {
		return []Place{at}
	}
	return beyond(at, held, named)
}

// pair gives each named item to the first free held item that contains it.
func pair(held, named []any) (partners []any, complete bool) {
	partners = make([]any, len(held))
next:
	for _, item := range named {
		for i := range held {
			if partners[i] == nil && contains(held[i], item) {
				partners[i] = item
				continue next
			}
		}
		return nil, false
	}
	return partners, true
}

func contains(held, named any) bool {
	switch named := named.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := held.(map[string]any)
		for name, child := range named {
			if !contains(fields[name], child) {
				return false
			}
		}
		return true
	case []any:
		items, _ := held.([]any)
		_, complete := pair(items, named)
		return complete
	}
	return held == named
}

// remove returns a copy of object without the places, none of which may lie in another.
func remove(object map[string]any, places []Place) map[string]any {
	gone := func(at Place) bool {
		return slices.ContainsFunc(places, func(place Place) bool { return slices.Equal(place, at) })
	}
	var filter func(at Place, content any) any
	filter = func(at Place, content any) any {
		switch content := content.(type) {
		case map[string]any:
			for name, child := range content {
				if here := append(slices.Clip(at), step{name: name}); gone(here) {
					delete(content, name)
				} else {
					content[name] = filter(here, child)
				}
			}
		case []any:
			kept := []any{}
			for i, item := range content {
				if here := append(slices.Clip(at), step{index: i, inList: true}); !gone(here) {
					kept = append(kept, filter(here, item))
				}
			}
			return kept
		}
		return content
	}
	trimmed := runtime.DeepCopyJSON(object)
	filter(nil, trimmed)
	return trimmed
}
