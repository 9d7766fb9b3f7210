package content

import "slices"

// A finder looks for many texts at once, in time that does not grow with their number.
type finder struct {
	// lengths has those of the texts that start with each key.
	lengths map[[shortestMixed]byte][]int
	values  map[string][]*secretValue
}

func newFinder() finder {
	return finder{map[[shortestMixed]byte][]int{}, map[string][]*secretValue{}}
}

// add takes texts of at least shortestMixed bytes.
func (f finder) add(texts []string, value *secretValue) {
	for _, text := range texts {
		if start := [shortestMixed]byte([]byte(text[:shortestMixed])); !slices.Contains(f.lengths[start], len(text)) {
			f.lengths[start] = append(f.lengths[start], len(text))
		}
		f.values[text] = append(f.values[text], value)
	}
}

// mark adds to found each value that has a text within the one given.
func (f finder) mark(within string, found map[*secretValue]bool) {
	for ; len(within) >= shortestMixed; within = within[1:] {
		for _, length := range f.lengths[[shortestMixed]byte([]byte(within[:shortestMixed]))] {
			for _, value := range f.values[within[:min(length, len(within))]] {
				found[value] = true
			}
		}
	}
}
