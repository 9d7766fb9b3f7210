package controllers

import (
	"maps"
	"slices"
)

// Covered names the controllers that the table of coverage has.
func Covered() []string { return slices.Sorted(maps.Keys(coverage)) }

// Simulated names those whose work is done.
func Simulated() []string {
	return filter(Covered(), func(name string) bool { return len(coverage[name].simulated) > 0 })
}

// Idle names those that are said to do nothing by default, with the reason.
func Idle() map[string]string {
	idle := map[string]string{}
	for name, c := range coverage {
		if c.idle != "" {
			idle[name] = c.idle
		}
	}
	return idle
}

// KindsOf gives the kinds that a controller is simulated on, or reported as not modelled for.
func KindsOf(name string) []string {
	kinds := slices.Clone(coverage[name].simulated)
	for _, o := range coverage[name].omitted {
		kinds = append(kinds, o.kind)
	}
	return kinds
}
