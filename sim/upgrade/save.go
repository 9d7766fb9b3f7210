package upgrade

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2/maybe"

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
func SavedSubject(saved *scenario.Scenario) string {
	for _, tag := range saved.Tags {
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

// ErrChartNotSaved is the answer of Save to a check that ran Helm.
var ErrChartNotSaved = errors.New("a scenario holds manifests, so the check of a chart cannot be saved; render the chart with helm template, and check that")

// Save writes the check as a scenario that expects the same outcomes and failures,
// and the manifests beside it. Secrets get stand-ins for their values.
func (r *Result) Save(folder string) error {
	if r.plan.OldChart != nil || r.plan.NewChart != nil {
		return ErrChartNotSaved
	}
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
		for _, each := range r.plan.savedIn(step.Name) {
			manifest := each.Object.DeepCopy().Object
			if each.isSecret() {
				secrets.ReplaceIn(manifest)
			} else {
				manifest = r.plan.withoutSecrets(manifest)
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

// savedIn lists what a saved step sends. What was assumed on the way is there from the start, unless a release brings it.
func (p *plan) savedIn(step string) []*item {
	if step != stepGiven {
		return p.itemsOf(step)
	}
	seen := map[object.ID]bool{}
	return slices.Concat(p.given, where(p.assumed, func(each *item) bool {
		defer func() { seen[each.id()] = true }()
		return !seen[each.id()] && (!isStandIn(each.Object) || p.newOf[each.id()] == nil)
	}))
}

func (p *plan) draft() scenario.Scenario {
	draft := scenario.Scenario{
		Version: scenario.Version, Strategies: []scenario.Strategy{p.Strategy},
		About: "NEW is applied over OLD as kubectl would, and each object has the outcome that it had when this was saved.",
	}
	for _, old := range p.itemsOf(stepOld) {
		if ttl, set := timeToLive(old); set && ttl == 0 {
			draft.Steps = append(draft.Steps, scenario.Step{
				Name: "a Job that deletes itself is still running",
				Pods: &scenario.Pods{Of: scenarioName(old.Ref()), RunFor: scenario.Duration(time.Hour)},
			})
		}
	}
	for _, step := range p.applySteps() {
		if len(p.savedIn(step.Name)) > 0 {
			draft.Steps = append(draft.Steps, step)
		}
	}
	return draft
}

// scenarioName spells out the group, since another may have a kind of the same name.
func scenarioName(ref scenario.Ref) string {
	ref.Kind += "." + cmp.Or(ref.Group, "core")
	return ref.String()
}

// expectation pins what happened in a step.
func (r *Result) expectation(step string) *scenario.Expect {
	expect := &scenario.Expect{Outcomes: map[string]scenario.Outcome{}, Errors: map[string]scenario.ExpectedError{}}
	groupsOf := map[string]map[string]bool{}
	for _, side := range [][]*item{r.plan.savedIn(stepGiven), r.plan.old, r.plan.new} {
		for _, each := range side {
			if groupsOf[each.Ref().Kind] == nil {
				groupsOf[each.Ref().Kind] = map[string]bool{}
			}
			groupsOf[each.Ref().Kind][each.Ref().Group] = true
		}
	}
	outcomes := slices.Clone(r.outcomes[step])
	for _, each := range r.plan.savedIn(step) {
		if slices.Contains(r.plan.assumed, each) {
			outcomes = append(outcomes, outcome{ref: each.Ref(), outcome: scenario.Created})
		}
	}
	for _, outcome := range outcomes {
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
	if err := maybe.WriteFile(path, text, 0o666); err != nil {
		return fmt.Errorf("cannot save the check: %w", err)
	}
	return nil
}
