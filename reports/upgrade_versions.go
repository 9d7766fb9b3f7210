package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// MergeUpgrades makes one report of the same upgrade's checks on several versions of Kubernetes.
// It has each finding once. What an object would become is taken from the last check in which it does not fail.
func MergeUpgrades(checks ...Upgrade) Upgrade {
	merged := checks[len(checks)-1]
	for _, each := range checks {
		merged.Versions = append(merged.Versions, each.Kubernetes)
	}
	merged.Kubernetes = strings.Join(merged.Versions, ", ")
	ofChange := func(c *UpgradeChange) (string, *[]string) {
		if c.Outcome != outcomeFailed {
			return c.Object, &c.OnlyOn
		}
		// Releases word one refusal in different ways.
		return fmt.Sprint(c.Object, c.Class, c.Unchecked, cmp.Or(strings.Join(c.Fields, " "), c.Message)), &c.OnlyOn
	}
	ofNote := func(n *Note) (string, *[]string) {
		return fmt.Sprint(n.Kind, n.Object, n.Message, n.Changed), &n.OnlyOn
	}
	merged.Changes = withoutPassesOfFailed(union(checks, func(u Upgrade) []UpgradeChange { return u.Changes }, ofChange))
	merged.NotInstalled = union(checks, func(u Upgrade) []UpgradeChange { return u.NotInstalled }, ofChange)
	merged.Failures = union(checks, func(u Upgrade) []Note { return u.Failures }, ofNote)
	merged.Warnings = union(checks, func(u Upgrade) []Note { return u.Warnings }, ofNote)
	merged.Unchecked = union(checks, func(u Upgrade) []Note { return u.Unchecked }, ofNote)
	return merged
}

// union has one item for each key, from the last check that has it, and says on which versions it was found.
func union[Item any](checks []Upgrade, itemsOf func(Upgrade) []Item, describe func(*Item) (key string, onlyOn *[]string)) (items []Item) {
	foundOn := map[string][]string{}
	for _, check := range slices.Backward(checks) {
		for _, item := range itemsOf(check) {
			key, _ := describe(&item)
			if foundOn[key] == nil {
				items = append(items, item)
			}
			foundOn[key] = slices.Compact(slices.Insert(foundOn[key], 0, check.Kubernetes))
		}
	}
	for i := range items {
		if key, onlyOn := describe(&items[i]); len(foundOn[key]) < len(checks) {
			*onlyOn = foundOn[key]
		}
	}
	return items
}

func withoutPassesOfFailed(changes []UpgradeChange) []UpgradeChange {
	failed := map[string]bool{}
	for _, change := range changes {
		failed[change.Object] = failed[change.Object] || change.Outcome == outcomeFailed
	}
	return slices.DeleteFunc(changes, func(change UpgradeChange) bool { return change.Outcome != outcomeFailed && failed[change.Object] })
}

// on keeps the findings of one version.
func (u Upgrade) on(version string) Upgrade {
	elsewhere := func(onlyOn []string) bool { return len(onlyOn) > 0 && !slices.Contains(onlyOn, version) }
	for _, changes := range []*[]UpgradeChange{&u.Changes, &u.NotInstalled} {
		*changes = slices.DeleteFunc(slices.Clone(*changes), func(change UpgradeChange) bool { return elsewhere(change.OnlyOn) })
	}
	for _, notes := range []*[]Note{&u.Failures, &u.Warnings, &u.Unchecked} {
		*notes = slices.DeleteFunc(slices.Clone(*notes), func(note Note) bool { return elsewhere(note.OnlyOn) })
	}
	return u
}

// sideBySide is a table with a column for each version: its verdict, and then each finding that not all versions have.
// It is empty for a check of one version.
func (u Upgrade) sideBySide() (rows [][]string) {
	if len(u.Versions) == 0 {
		return nil
	}
	add := func(label string, cell func(version string) string) {
		row := []string{label}
		for _, version := range u.Versions {
			row = append(row, cell(version))
		}
		rows = append(rows, row)
	}
	add("Kubernetes", visible)
	add("Verdict", func(version string) string {
		result, _ := u.on(version).verdict()
		return result
	})
	for _, each := range u.findings() {
		if len(each.entry.onlyOn) > 0 {
			add(cmp.Or(each.entry.Object, "the release"), func(version string) string {
				if slices.Contains(each.entry.onlyOn, version) {
					return visible(string(each.kind))
				}
				return "-"
			})
		}
	}
	return rows
}
