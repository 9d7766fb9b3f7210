package reports

import (
	"fmt"
	"io"
	"slices"
)

// An Upgrade is what would happen if one set of manifests were applied over
// another. Whoever builds it masks Secret values first.
type Upgrade struct {
	Version    int    `json:"version"`
	Kubernetes string `json:"kubernetes"`
	Backend    string `json:"backend"`
	// Old and New say where the manifests came from.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// FromStrategy installed Old, and Strategy applied New.
	FromStrategy string `json:"fromStrategy"`
	Strategy     string `json:"strategy"`
	// Strict has every note fail the check, unless its kind is in Allow.
	Strict      bool       `json:"strict,omitempty"`
	Allow       []NoteKind `json:"allow,omitempty"`
	WallSeconds float64    `json:"wallSeconds"`
	// Changes has each object of New in order, then each that only Old has.
	Changes []UpgradeChange `json:"changes"`
	// NotInstalled are the objects of Old that the server refused, so that no change to them was tried.
	NotInstalled []UpgradeChange `json:"notInstalled"`
	// Warnings are about what succeeds and still hurts.
	Warnings []Note `json:"warnings"`
	// Unchecked is what a real cluster might answer differently.
	Unchecked []Note `json:"unchecked"`
}

// An UpgradeChange is what an upgrade does to one object.
type UpgradeChange struct {
	// Object is Kind/namespace/name, or Kind/name if it has no namespace.
	Object string `json:"object"`
	// Outcome is created, configured, unchanged, removed or failed.
	Outcome string `json:"outcome"`
	// Class and Fields are empty unless it failed.
	Class      string   `json:"class"`
	Fields     []string `json:"fields"`
	APIVersion string   `json:"apiVersion"`
	File       string   `json:"file,omitempty"`
	Line       int      `json:"line,omitempty"`
	// Unchecked marks a failure for want of a definition, which a real cluster may have.
	Unchecked bool `json:"unchecked,omitempty"`
	// Changed are the values, at or below Fields, that the failure is about.
	Changed   []FieldChange `json:"changed,omitempty"`
	Conflicts []Conflict    `json:"conflicts,omitempty"`
	Message   string        `json:"message,omitempty"`
	Remedy    string        `json:"remedy,omitempty"`
}

// A Note is a warning, or something that was not checked.
type Note struct {
	Kind    NoteKind      `json:"kind"`
	Object  string        `json:"object,omitempty"`
	Message string        `json:"message"`
	Changed []FieldChange `json:"changed,omitempty"`
}

// A NoteKind says what a note is about.
type NoteKind string

// The kinds of warning, then those of what was not checked. docs/upgrade.md explains each.
const (
	NoteNotStored     NoteKind = "not-stored"
	NoteStuck         NoteKind = "stuck"
	NoteReplicas      NoteKind = "replicas"
	NoteRestart       NoteKind = "restart"
	NoteDataLoss      NoteKind = "data-loss"
	NoteDeprecated    NoteKind = "deprecated"
	NoteServerWarning NoteKind = "server-warning"

	NoteNotInstalled   NoteKind = "not-installed"
	NoteNoDefinition   NoteKind = "no-crd"
	NoteWebhook        NoteKind = "webhook"
	NoteAPIService     NoteKind = "api-service"
	NoteNoOwners       NoteKind = "no-owners"
	NoteOtherNamespace NoteKind = "other-namespace"
	NoteSimulator      NoteKind = "simulator"
)

// NoteKinds lists the kinds that [Upgrade.Allow] may hold.
func NoteKinds() []NoteKind {
	return []NoteKind{
		NoteNotStored, NoteStuck, NoteReplicas, NoteRestart, NoteDataLoss, NoteDeprecated, NoteServerWarning,
		NoteNotInstalled, NoteNoDefinition, NoteWebhook, NoteAPIService, NoteNoOwners, NoteOtherNamespace, NoteSimulator,
	}
}

const outcomeFailed = "failed"

func (u Upgrade) count(outcome string) (count int) {
	for _, change := range u.Changes {
		if change.Outcome == outcome {
			count++
		}
	}
	return count
}

func (u Upgrade) failures() []UpgradeChange {
	return slices.DeleteFunc(slices.Clone(u.Changes), func(change UpgradeChange) bool { return change.Outcome != outcomeFailed || change.Unchecked })
}

func (u Upgrade) forbids(kind NoteKind) bool { return u.Strict && !slices.Contains(u.Allow, kind) }

// ExitStatus is 1 if an object fails, or a strict check has a note that it does not allow, and otherwise 0.
func (u Upgrade) ExitStatus() int {
	forbidden := func(note Note) bool { return u.forbids(note.Kind) }
	if u.count(outcomeFailed) > 0 || len(u.NotInstalled) > 0 && u.forbids(NoteNotInstalled) ||
		slices.ContainsFunc(u.Warnings, forbidden) || slices.ContainsFunc(u.Unchecked, forbidden) {
		return 1
	}
	return 0
}

// verdict says PASS only of an upgrade that was checked in full.
func (u Upgrade) verdict() (word, reason string) {
	var warnings, gaps string
	if len(u.Warnings) > 0 {
		warnings = plural(len(u.Warnings), "warning")
	}
	if count := len(u.NotInstalled) + len(u.Unchecked); count > 0 {
		gaps = plural(count, "thing") + " not checked"
	}
	switch failures := len(u.failures()); {
	case failures > 0:
		return "FAIL", joinPresent("; ", plural(failures, "object")+" would be refused", warnings, gaps)
	case u.count(outcomeFailed) > 0:
		return "INCOMPLETE", joinPresent("; ", plural(u.count(outcomeFailed), "object")+" would be refused by a cluster that lacks the CRD", warnings)
	case u.ExitStatus() != 0:
		return "FAIL", joinPresent("; ", "nothing is refused, but the check is strict", warnings, gaps)
	case gaps != "":
		return "INCOMPLETE", joinPresent("; ", "nothing that was checked is refused", warnings, gaps)
	}
	return "PASS", joinPresent("; ", "the upgrade applies", warnings)
}

var upgradeOutcomes = []string{"created", "configured", "unchanged", "removed", outcomeFailed}

func (u Upgrade) counts() string {
	var parts []string
	for _, outcome := range upgradeOutcomes {
		parts = append(parts, fmt.Sprintf("%d %s", u.count(outcome), outcome))
	}
	return joinPresent(", ", parts...)
}

func (u Upgrade) setting() string {
	strategy := u.Strategy + " apply"
	if u.FromStrategy != u.Strategy {
		strategy += " after " + u.FromStrategy
	}
	return visible(fmt.Sprintf("%s on Kubernetes %s (%s)", strategy, u.Kubernetes, u.Backend))
}

// WriteUpgrade writes an upgrade in a format. Matrix is a table of all objects.
func WriteUpgrade(w io.Writer, format Format, u Upgrade) error {
	switch format {
	case JSON:
		return writeUpgradeJSON(w, u)
	case JUnit:
		return writeUpgradeJUnit(w, u)
	case Markdown:
		return writeUpgradeMarkdown(w, u)
	case Matrix:
		return writeUpgradeTable(w, u)
	case HTML:
		return writeUpgradeHTML(w, u)
	}
	_, err := format.writer()
	return err
}

// WriteUpgrade is [Target.Write] for an upgrade.
func (t Target) WriteUpgrade(u Upgrade) error {
	return writeFile(t.Path, func(w io.Writer) error { return WriteUpgrade(w, t.Format, u) })
}

// writeUpgradeJSON writes no list as null.
func writeUpgradeJSON(w io.Writer, u Upgrade) error {
	u.Version = Version
	u.Warnings, u.Unchecked = append([]Note{}, u.Warnings...), append([]Note{}, u.Unchecked...)
	for _, changes := range []*[]UpgradeChange{&u.Changes, &u.NotInstalled} {
		*changes = append([]UpgradeChange{}, *changes...)
		for i, change := range *changes {
			(*changes)[i].Fields = append([]string{}, change.Fields...)
		}
	}
	summary := map[string]int{}
	for _, outcome := range upgradeOutcomes {
		summary[outcome] = u.count(outcome)
	}
	word, _ := u.verdict()
	return encodeJSON(w, struct {
		Upgrade
		Summary map[string]int `json:"summary"`
		Verdict string         `json:"verdict"`
	}{u, summary, word})
}
