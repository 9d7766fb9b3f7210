package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// leastShared is how many objects must have a hunk for it to be shown once for all.
const leastShared = 3

// upgradeDiffs has each hunk once.
type upgradeDiffs struct {
	// own goes by the index of the change.
	own    map[int][]Hunk
	shared []*sharedDiff
}

// A sharedDiff is the same in several objects, as a chart's version label is.
type sharedDiff struct {
	objects []string
	hunks   []Hunk
}

func (s *sharedDiff) heading() string { return "In each of " + plural(len(s.objects), "object") }

func (s *sharedDiff) names() string {
	const most = 4
	if len(s.objects) <= most+1 {
		return strings.Join(s.objects, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(s.objects[:most], ", "), len(s.objects)-most)
}

func (u Upgrade) diffs() upgradeDiffs {
	keyOf := func(hunk Hunk) string { return hunk.Path + "\x00" + strings.Join(hunk.Lines, "\x00") }
	holders := map[string][]string{}
	for _, change := range u.Changes {
		for _, hunk := range change.Diff {
			key, name := keyOf(hunk), visible(change.Object)
			if held := holders[key]; change.Outcome != "created" && (len(held) == 0 || held[len(held)-1] != name) {
				holders[key] = append(held, name)
			}
		}
	}
	diffs, byHolders, shown := upgradeDiffs{own: map[int][]Hunk{}}, map[string]*sharedDiff{}, map[string]bool{}
	for i, change := range u.Changes {
		for _, hunk := range change.Diff {
			key := keyOf(hunk)
			objects := holders[key]
			if len(objects) < leastShared {
				diffs.own[i] = append(diffs.own[i], hunk)
			} else if !shown[key] {
				shown[key] = true
				all := strings.Join(objects, "\x00")
				if byHolders[all] == nil {
					byHolders[all] = &sharedDiff{objects: objects}
					diffs.shared = append(diffs.shared, byHolders[all])
				}
				byHolders[all].hunks = append(byHolders[all].hunks, hunk)
			}
		}
	}
	return diffs
}

// A diffLine is visible text. Its role is place, added, removed or empty.
type diffLine struct{ Role, Text string }

// diffLines cuts each long hunk before it leaves out a whole one, so that no early change hides a later one.
func diffLines(hunks []Hunk, most int) (lines []diffLine) {
	const leastOfHunk = 6
	total := 0
	for _, hunk := range hunks {
		total += 1 + len(hunk.Lines)
	}
	ofHunk := total
	if total > most {
		ofHunk = max(leastOfHunk, most/len(hunks))
	}
	for i, hunk := range hunks {
		if len(lines) >= most {
			return append(lines, diffLine{"place", fmt.Sprintf("@@ and %s @@", plural(len(hunks)-i, "more change"))})
		}
		if hunk.Path != "" {
			lines = append(lines, diffLine{"place", "@@ " + visible(hunk.Path) + " @@"})
		}
		for _, line := range hunk.Lines[:min(ofHunk, len(hunk.Lines))] {
			lines = append(lines, diffLine{map[string]string{"+": "added", "-": "removed"}[line[:min(1, len(line))]], visible(line)})
		}
		if left := len(hunk.Lines) - ofHunk; left > 0 {
			lines = append(lines, diffLine{"place", fmt.Sprintf("@@ and %s @@", plural(left, "more line"))})
		}
	}
	return lines
}

// A shownDiff is one object's diff, or one that several share, as a page shows it.
type shownDiff struct {
	Title, Detail string
	Lines         []diffLine
	// Open is false for what a reviewer seldom reads: a new object, a CRD, a long diff.
	Open bool
}

// shownDiffs has the open ones first.
func (u Upgrade) shownDiffs(mostLines int) (shown []shownDiff) {
	const longestOpen = 60
	diffs := u.diffs()
	for i, change := range u.Changes {
		if lines := diffLines(diffs.own[i], mostLines); len(lines) > 0 {
			shown = append(shown, shownDiff{
				Title: visible(change.Object), Detail: joinPresent(", ", visible(change.Outcome), visible(cmp.Or(change.Template, change.File))), Lines: lines,
				Open: change.Outcome != "created" && len(lines) <= longestOpen && !strings.HasPrefix(change.Object, "CustomResourceDefinition/"),
			})
		}
	}
	for _, shared := range diffs.shared {
		lines := diffLines(shared.hunks, mostLines)
		shown = append(shown, shownDiff{Title: shared.heading(), Detail: shared.names(), Lines: lines, Open: len(lines) <= longestOpen})
	}
	rank := func(diff shownDiff) int {
		if diff.Open {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(shown, func(a, b shownDiff) int { return rank(a) - rank(b) })
	return shown
}
