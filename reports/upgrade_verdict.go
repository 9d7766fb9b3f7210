package reports

import (
	"slices"
	"strings"
)

// severity says how much a finding weighs in the verdict.
type severity int

const (
	// A warning fails only a strict check.
	warning severity = iota
	// A gap is something that was not checked.
	gap
	// A harm is done by a deploy that succeeds.
	harm
	// A failure cannot be allowed by its kind, only by a baseline.
	failure
)

// A finding is a refused object or a note.
type finding struct {
	severity severity
	// kind is a refused object's class.
	kind               NoteKind
	entry              upgradeEntry
	known, versionOnly bool
	// change indexes a refused object in the changes.
	change *int
}

func (u Upgrade) findings() (all []finding) {
	for i, change := range u.Changes {
		// One with no CRD has a note too.
		if change.Outcome == outcomeFailed && !change.Unchecked {
			all = append(all, finding{severity: failure, kind: NoteKind(change.Class), entry: failureEntry(change), known: change.Known, change: &i})
		}
	}
	add := func(notes []Note, least severity) {
		for _, note := range notes {
			all = append(all, finding{severity: note.severity(least), kind: note.Kind, entry: noteEntry(note), known: note.Known, versionOnly: note.VersionOnly})
		}
	}
	add(u.Failures, failure)
	add(u.Warnings, warning)
	for _, change := range u.NotInstalled {
		all = append(all, finding{severity: gap, kind: NoteNotInstalled, entry: failureEntry(change), known: change.Known})
	}
	add(u.Unchecked, gap)
	return all
}

// severity takes that of the list which the note is in.
func (n Note) severity(listed severity) severity {
	if n.Kind == NoteDataLoss || n.Kind == NoteNotStored {
		return harm
	}
	return listed
}

func (u Upgrade) blocks(each finding) bool {
	allowed := each.severity != failure && slices.Contains(u.Allow, each.kind)
	return !each.known && !allowed && (each.severity != warning || u.Strict)
}

// ExitStatus is 0 only if the upgrade is safe to merge: nothing fails, is lost or went unchecked, but for what is allowed or known.
func (u Upgrade) ExitStatus() int {
	if slices.ContainsFunc(u.findings(), u.blocks) {
		return 1
	}
	return 0
}

// allowFlag is what to add to the command for the check to pass, or "" if it passes already or no flag would do.
func (u Upgrade) allowFlag() string {
	var kinds []string
	for _, each := range u.findings() {
		switch {
		case !u.blocks(each):
		case each.severity == failure:
			return ""
		case !slices.Contains(kinds, string(each.kind)):
			kinds = append(kinds, string(each.kind))
		}
	}
	if len(kinds) == 0 {
		return ""
	}
	return "--allow " + visible(strings.Join(kinds, ","))
}

// verdict says PASS only of an upgrade that applies, and was checked in full.
func (u Upgrade) verdict() (label, reason string) {
	var refused, warnings, gaps, knownFailures int
	var reasons []string
	strictlyFails := false
	for _, each := range u.findings() {
		strictlyFails = strictlyFails || u.Strict && u.blocks(each)
		switch {
		case each.severity == gap:
			gaps++
		case each.severity == failure && each.known:
			knownFailures++
		case each.change != nil:
			refused++
		case each.severity >= harm && u.blocks(each):
			if said := failureReasons[each.kind]; !slices.Contains(reasons, said) {
				reasons = append(reasons, said)
			}
		default:
			warnings++
		}
	}
	counted := func(count int, noun, rest string) string {
		if count == 0 {
			return ""
		}
		return plural(count, noun) + rest
	}
	rest := joinPresent("; ", counted(knownFailures, "known failure", ""), counted(warnings, "warning", ""), counted(gaps, "thing", " not checked"))
	switch {
	case refused > 0 || len(reasons) > 0:
		return "FAIL", joinPresent("; ", counted(refused, "object", " would be refused"), strings.Join(reasons, "; "), rest)
	case strictlyFails:
		return "FAIL", joinPresent("; ", "nothing is refused, but the check is strict", rest)
	case knownFailures > 0 && u.ExitStatus() == 0:
		return "TOLERATED", joinPresent("; ", "nothing fails that the baseline does not list", rest)
	case gaps > 0:
		return "INCOMPLETE", joinPresent("; ", "nothing new fails in what was checked", rest)
	}
	return "PASS", joinPresent("; ", "the upgrade applies", rest)
}

var failureReasons = map[NoteKind]string{
	NoteHelmFails:   "Helm would fail",
	NotePodsRefused: "pods would be refused",
	NoteCannotStart: "pods could not start",
	NoteDataLoss:    "data would be lost",
	NoteNotStored:   "the server would not store all that NEW asks for",
}
