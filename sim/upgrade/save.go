package upgrade

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

const (
	savedScenario = "upgrade.scenario.yaml"
	// savedMark starts every saved file. A file without it is someone's own, and is never replaced.
	savedMark = "# Saved by applysim upgrade."
	// subjectTag starts the tag that names a saved scenario's subject.
	subjectTag = "subject="
)

var savedManifests = map[string]string{stepGiven: "given.yaml", stepOld: "old.yaml", stepNew: "new.yaml"}

// SavedSubject is the subject that a saved scenario was made with, as the
// --subject flag names it, or "" for any other scenario.
func SavedSubject(story *scenario.Scenario) string {
	for _, tag := range story.Tags {
		name, found := strings.CutPrefix(tag, subjectTag)
		if found && (name == PlainSubject || strings.HasPrefix(name, PlainSubject+"=")) {
			return name
		}
	}
	return ""
}

// CheckFolder finds out, before a check, whether Save would refuse the folder. It creates the folder.
func CheckFolder(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return fmt.Errorf("cannot save the check: %w", err)
	}
	for _, name := range []string{savedScenario, savedManifests[stepGiven], savedManifests[stepOld], savedManifests[stepNew]} {
		path := filepath.Join(folder, name)
		existing, err := os.ReadFile(path)
		if !errors.Is(err, fs.ErrNotExist) && !bytes.HasPrefix(existing, []byte(savedMark)) {
			return &scenario.Error{File: path, Cause: "saving the check would replace this file; choose another folder"}
		}
	}
	return nil
}

// Save writes the check as a scenario that expects the same outcomes and failures,
// and the manifests beside it. Secrets get stand-ins for their values.
func (r *Result) Save(folder string) error {
	if err := CheckFolder(folder); err != nil {
		return err
	}
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	draft, name := r.plan.draft(), PlainSubject
	if r.plan.FieldManager != "" {
		name += "=" + r.plan.FieldManager
	}
	draft.Name, draft.Tags = "upgrade-"+filepath.Base(absolute), []string{"upgrade", subjectTag + name}
	const why = "plain kubectl does not promise it; applysim upgrade warns instead"
	draft.Waive = map[scenario.Invariant]string{scenario.RepeatChangesNothing: why, scenario.SuccessMeansStored: why, scenario.OthersFieldsSurvive: why}
	secrets := content.StandIns{}
	for i := range draft.Steps {
		step := &draft.Steps[i]
		if step.Apply == nil {
			continue
		}
		file := savedManifests[step.Name]
		step.Apply.Objects, step.Apply.Files, step.Expect = nil, []string{file}, r.expectation(step.Name)
		var documents []any
		for _, each := range r.plan.itemsOf(step.Name) {
			manifest := each.Object.DeepCopy().Object
			if each.isSecret() {
				secrets.ReplaceIn(manifest)
			}
			documents = append(documents, manifest)
		}
		if err := writeSaved(filepath.Join(folder, file), " Secrets hold stand-ins for their values.", documents...); err != nil {
			return err
		}
	}
	howToRun := ` To replay it, give this folder to "applysim run".
# Its tag selects the subject that applies as kubectl does; --subject chooses another.`
	if r.plan.Cluster.File != "" {
		howToRun += "\n# It was checked with --cluster; give the same file again."
	}
	return writeSaved(filepath.Join(folder, savedScenario), howToRun, draft)
}

// expectation pins what happened in a step.
func (r *Result) expectation(step string) *scenario.Expect {
	expect := &scenario.Expect{Outcomes: map[string]scenario.Outcome{}, Errors: map[string]scenario.ExpectedError{}}
	groupsOf := map[string]map[string]bool{}
	for _, side := range [][]*item{r.plan.given, r.plan.old, r.plan.new} {
		for _, each := range side {
			if groupsOf[each.Ref().Kind] == nil {
				groupsOf[each.Ref().Kind] = map[string]bool{}
			}
			groupsOf[each.Ref().Kind][each.Ref().Group] = true
		}
	}
	for _, outcome := range r.outcomes[step] {
		name := outcome.ref.String()
		if len(groupsOf[outcome.ref.Kind]) > 1 || !object.IsBuiltin(outcome.ref.Group) {
			name = scenarioName(outcome.ref)
		}
		expect.Outcomes[name] = outcome.outcome
		if refusal := outcome.refusal; refusal != nil {
			expected := scenario.ExpectedError{Class: scenario.Class(refusal.Class), Fields: refusal.Fields}
			for _, conflict := range refusal.Conflicts {
				expected.Conflicts = append(expected.Conflicts, scenario.Conflict(conflict))
			}
			expect.Errors[name] = expected
		}
	}
	return expect
}

// writeSaved makes a file appear whole or not at all.
func writeSaved(path, comment string, documents ...any) error {
	text := []byte(savedMark + comment + "\n")
	for i, document := range documents {
		encoded, err := content.YAML(document)
		if err != nil {
			return err
		}
		if i > 0 {
			text = append(text, "---\n"...)
		}
		text = append(text, encoded...)
	}
	temporary := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	err := os.WriteFile(temporary, text, 0o666)
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // The first error is the one to report.
		return fmt.Errorf("cannot save the check: %w", err)
	}
	return nil
}
