package reports

import (
	"cmp"
	"fmt"
	"io"
	"slices"
)

// An UpgradeBaseline lists the findings of an upgrade that a team has chosen to live with. A nil one is empty.
type UpgradeBaseline struct {
	Version   int         `json:"version"`
	Tolerated []tolerance `json:"tolerated"`
}

// A tolerance is a finding less all that varies from one release to the next, such as values and lines.
type tolerance struct {
	Object string `json:"object,omitempty"`
	// Kind is a note's, or a refused object's class.
	Kind   string   `json:"kind"`
	Fields []string `json:"fields,omitempty"`
	// Message tells apart the failures that name no field, and the notes that are about no object.
	Message string `json:"message,omitempty"`
}

func (t tolerance) covers(other tolerance) bool {
	return t.Object == other.Object && t.Kind == other.Kind && t.Message == other.Message && (len(t.Fields) == 0) == (len(other.Fields) == 0) &&
		!slices.ContainsFunc(other.Fields, func(field string) bool { return !slices.Contains(t.Fields, field) })
}

// eachTolerable visits every finding with its mark. It copies the lists first, since the caller's upgrade shares them.
func (u *Upgrade) eachTolerable(visit func(found tolerance, weight finding, known *bool)) {
	u.Changes, u.NotInstalled = slices.Clone(u.Changes), slices.Clone(u.NotInstalled)
	for i, change := range u.Changes {
		if change.Outcome == outcomeFailed && !change.Unchecked {
			found := tolerance{Object: change.Object, Kind: change.Class, Fields: change.Fields}
			if len(change.Fields) == 0 {
				found.Message = change.Message
			}
			visit(found, finding{severity: failure}, &u.Changes[i].Known)
		}
	}
	for i, change := range u.NotInstalled {
		visit(tolerance{Object: change.Object, Kind: string(NoteNotInstalled)}, finding{severity: gap, kind: NoteNotInstalled}, &u.NotInstalled[i].Known)
	}
	for least, notes := range map[severity]*[]Note{failure: &u.Failures, warning: &u.Warnings, gap: &u.Unchecked} {
		*notes = slices.Clone(*notes)
		for i, note := range *notes {
			found := tolerance{Object: note.Object, Kind: string(note.Kind)}
			if note.Object == "" || least == failure {
				found.Message = note.Message
			}
			for _, change := range note.Changed {
				found.Fields = append(found.Fields, change.Path)
			}
			visit(found, finding{severity: note.severity(least), kind: note.Kind}, &(*notes)[i].Known)
		}
	}
}

// UpgradeBaselineOf accepts each finding that fails the check.
func UpgradeBaselineOf(u Upgrade) *UpgradeBaseline {
	b := &UpgradeBaseline{Version: baselineVersion, Tolerated: []tolerance{}}
	u.eachTolerable(func(found tolerance, weight finding, _ *bool) {
		if u.blocks(weight) {
			b.Tolerated = append(b.Tolerated, found)
		}
	})
	compare := func(a, b tolerance) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Kind, b.Kind), slices.Compare(a.Fields, b.Fields), cmp.Compare(a.Message, b.Message))
	}
	slices.SortFunc(b.Tolerated, compare)
	b.Tolerated = slices.CompactFunc(b.Tolerated, func(a, b tolerance) bool { return compare(a, b) == 0 })
	return b
}

// Mark returns the upgrade with each finding that the baseline lists marked as known.
func (b *UpgradeBaseline) Mark(u Upgrade) Upgrade {
	u.eachTolerable(func(found tolerance, _ finding, known *bool) {
		*known = b != nil && slices.ContainsFunc(b.Tolerated, func(listed tolerance) bool { return listed.covers(found) })
	})
	return u
}

// Write replaces the file atomically.
func (b *UpgradeBaseline) Write(path string) error {
	return writeFile(path, func(w io.Writer) error { return encodeJSON(w, b) })
}

// ReadUpgradeBaseline reads what [UpgradeBaseline.Write] wrote.
func ReadUpgradeBaseline(path string) (*UpgradeBaseline, error) {
	source, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	b := &UpgradeBaseline{}
	if err := source.checkHeader("baseline of an upgrade", "tolerated", baselineVersion); err != nil {
		return nil, err
	}
	if err := source.decodeStrictly(b); err != nil {
		return nil, err
	}
	for i, listed := range b.Tolerated {
		if listed.Kind == "" {
			return nil, source.errorAtItem("tolerated", i, fmt.Errorf("entry %d names no kind", i+1))
		}
	}
	return b, nil
}
