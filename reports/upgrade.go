package reports

import (
	"cmp"
	"fmt"
	"io"
	"strings"
)

// An Upgrade is what would happen if one set of manifests were applied over
// another. Whoever builds it masks Secret values first.
type Upgrade struct {
	Version    int    `json:"version"`
	Kubernetes string `json:"kubernetes"`
	// Versions are those of the checks that [MergeUpgrades] made this one of.
	Versions []string `json:"versions,omitempty"`
	Backend  string   `json:"backend"`
	// Old and New say where the manifests came from.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// OldChart and NewChart are a chart's name and version, and Helm the version of the program that ran it.
	OldChart string `json:"oldChart,omitempty"`
	NewChart string `json:"newChart,omitempty"`
	Helm     string `json:"helm,omitempty"`
	// FieldManager is empty for kubectl's own.
	FieldManager string `json:"fieldManager,omitempty"`
	// FromStrategy installed Old, and Strategy applied New.
	FromStrategy string `json:"fromStrategy"`
	Strategy     string `json:"strategy"`
	// Strict has every warning fail the check. Allow has the kinds of note that pass in any case.
	Strict      bool       `json:"strict,omitempty"`
	Allow       []NoteKind `json:"allow,omitempty"`
	WallSeconds float64    `json:"wallSeconds"`
	// Changes has each object of New in order, then each that only Old has.
	Changes []UpgradeChange `json:"changes"`
	// NotInstalled are the objects of Old that the server refused, so that no change to them was tried.
	NotInstalled []UpgradeChange `json:"notInstalled"`
	// Failures are what fails the deploy though the server refuses no manifest.
	Failures []Note `json:"failures"`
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
	// Template is the file of a chart that the manifest was rendered from.
	Template string `json:"template,omitempty"`
	// Unchecked marks a failure caused by a missing CRD, which a real cluster may have.
	Unchecked bool `json:"unchecked,omitempty"`
	// Changed are the values, at or below Fields, that the failure is about.
	Changed   []FieldChange `json:"changed,omitempty"`
	Conflicts []Conflict    `json:"conflicts,omitempty"`
	Message   string        `json:"message,omitempty"`
	Remedy    string        `json:"remedy,omitempty"`
	// Diff is what changes in the stored object, without defaults.
	Diff []Hunk `json:"diff,omitempty"`
	// OnlyOn has the versions of Kubernetes on which it fails so, if those are not all that were checked.
	OnlyOn []string `json:"onlyOn,omitempty"`
	// Known marks a failure that the baseline lists.
	Known bool `json:"known,omitempty"`
}

// A Hunk is a part of a diff.
type Hunk struct {
	// Path is that of the map, list or text which the lines are in. It is empty for the object itself.
	Path string `json:"path"`
	// Lines are YAML, each after a minus, a plus or a space.
	Lines []string `json:"lines"`
}

// A Note is a failure, a warning, or something that was not checked.
type Note struct {
	Kind     NoteKind      `json:"kind"`
	Object   string        `json:"object,omitempty"`
	File     string        `json:"file,omitempty"`
	Line     int           `json:"line,omitempty"`
	Template string        `json:"template,omitempty"`
	Message  string        `json:"message"`
	Changed  []FieldChange `json:"changed,omitempty"`
	Remedy   string        `json:"remedy,omitempty"`
	// VersionOnly marks a restart that comes from nothing but a version label.
	VersionOnly bool `json:"versionOnly,omitempty"`
	// OnlyOn has the versions of Kubernetes that it is about, if those are not all that were checked.
	OnlyOn []string `json:"onlyOn,omitempty"`
	// Known marks a note that the baseline lists.
	Known bool `json:"known,omitempty"`
}

// A NoteKind says what a note is about.
type NoteKind string

// The kinds of failure, of warning, and of what was not checked. docs/upgrade.md explains each.
const (
	NoteHelmFails   NoteKind = "helm-fails"
	NotePodsRefused NoteKind = "pods-refused"
	NoteCannotStart NoteKind = "cannot-start"

	NoteNotStored     NoteKind = "not-stored"
	NoteDataLoss      NoteKind = "data-loss"
	NoteFeatureGate   NoteKind = "feature-gate"
	NoteStuck         NoteKind = "stuck"
	NoteReplicas      NoteKind = "replicas"
	NoteRestart       NoteKind = "restart"
	NoteNotReady      NoteKind = "not-ready"
	NoteStillNamed    NoteKind = "still-named"
	NoteMissing       NoteKind = "missing"
	NoteCRDVersion    NoteKind = "crd-version"
	NoteCRDField      NoteKind = "crd-field"
	NoteCRDsFolder    NoteKind = "crds-folder"
	NoteRepeated      NoteKind = "repeated"
	NoteDeprecated    NoteKind = "deprecated"
	NoteServerWarning NoteKind = "server-warning"

	NoteNotInstalled   NoteKind = "not-installed"
	NoteNoCRD          NoteKind = "no-crd"
	NoteWebhook        NoteKind = "webhook"
	NoteAPIService     NoteKind = "api-service"
	NoteNotRendered    NoteKind = "not-rendered"
	NoteEncrypted      NoteKind = "encrypted"
	NoteNeedsHelm      NoteKind = "needs-helm"
	NoteValuesSchema   NoteKind = "values-schema"
	NoteDefaultClass   NoteKind = "default-class"
	NoteNoOwners       NoteKind = "no-owners"
	NoteOtherNamespace NoteKind = "other-namespace"
	NoteSimulator      NoteKind = "simulator"
)

// NoteKinds lists the kinds that [Upgrade.Allow] may hold, which are all but those of failure.
func NoteKinds() []NoteKind {
	return []NoteKind{
		NoteNotStored, NoteDataLoss, NoteFeatureGate, NoteStuck, NoteReplicas, NoteRestart, NoteNotReady, NoteStillNamed, NoteMissing,
		NoteCRDVersion, NoteCRDField, NoteCRDsFolder, NoteRepeated, NoteDeprecated, NoteServerWarning,
		NoteNotInstalled, NoteNoCRD, NoteWebhook, NoteAPIService, NoteNotRendered, NoteEncrypted, NoteNeedsHelm,
		NoteValuesSchema, NoteDefaultClass, NoteNoOwners, NoteOtherNamespace, NoteSimulator,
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
	if u.Helm != "" {
		strategy = "Helm " + u.Helm + ", " + strategy
	} else if u.FieldManager != "" {
		strategy += " as " + u.FieldManager
	}
	return visible(fmt.Sprintf("%s on Kubernetes %s (%s)", strategy, u.Kubernetes, u.Backend))
}

// compared names the two sides: by their charts where those differ, and else by their paths.
func (u Upgrade) compared() string {
	old, next := cmp.Or(u.OldChart, u.Old), cmp.Or(u.NewChart, u.New)
	name, _, _ := strings.Cut(u.OldChart, " ")
	switch {
	case old == "" && next == "":
		return ""
	case u.OldChart != "" && u.OldChart == u.NewChart:
		return fmt.Sprintf("%s, %s to %s", old, u.Old, u.New)
	case name != "":
		next = strings.TrimPrefix(next, name+" ")
	}
	return old + " to " + next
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
	for _, notes := range []*[]Note{&u.Failures, &u.Warnings, &u.Unchecked} {
		*notes = append([]Note{}, *notes...)
	}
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
	verdicts := map[string]string{}
	for _, version := range u.Versions {
		verdicts[version], _ = u.on(version).verdict()
	}
	label, _ := u.verdict()
	return encodeJSON(w, struct {
		Upgrade
		Summary  map[string]int    `json:"summary"`
		Verdict  string            `json:"verdict"`
		Verdicts map[string]string `json:"verdicts,omitempty"`
	}{u, summary, label, verdicts})
}
