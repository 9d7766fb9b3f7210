package subject

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/applysim/applysim/sim/internal/yamlfile"
	"github.com/applysim/applysim/sim/scenario"
)

const fileVersion = 1

// file is the format of a subject file. docs/subjects.md describes it for authors.
type file struct {
	Version        int                          `json:"version"`
	Name           string                       `json:"name"`
	FieldManager   string                       `json:"fieldManager,omitempty"`
	Features       []scenario.Feature           `json:"features,omitempty"`
	Apply          argv                         `json:"apply,omitempty"`
	Options        map[option]argv              `json:"options,omitempty"`
	Incompatible   [][]option                   `json:"incompatible,omitempty"`
	Strategies     map[scenario.Strategy]recipe `json:"strategies,omitempty"`
	WholeSet       bool                         `json:"wholeSet,omitempty"`
	Wait           argv                         `json:"wait,omitempty"`
	WaitDeleted    argv                         `json:"waitDeleted,omitempty"`
	VersionCommand argv                         `json:"versionCommand,omitempty"`
	Env            map[string]string            `json:"env,omitempty"`
	Context        string                       `json:"context,omitempty"`
	Labels         map[string]string            `json:"labels,omitempty"`
	Manifest       string                       `json:"manifest,omitempty"`
	Split          map[string][]string          `json:"split,omitempty"`
	Files          []string                     `json:"files,omitempty"`
	Timeout        scenario.Duration            `json:"timeout,omitempty"`
	Bookkeeping    []string                     `json:"bookkeeping,omitempty"`

	at yamlfile.Node
}

// A recipe is how a tool applies with one strategy.
type recipe struct {
	Apply argv `json:"apply"`
	// Create is for the objects that do not exist, if Apply cannot make them.
	Create  argv            `json:"create,omitempty"`
	Options map[option]argv `json:"options,omitempty"`
	// Incompatible are the sets of options that the tool refuses together.
	Incompatible [][]option `json:"incompatible,omitempty"`
}

// An option is something that an apply step asks for. All but allowDataLoss are features.
type option string

const (
	force           = option(scenario.FeatureForce)
	recreate        = option(scenario.FeatureRecreate)
	prune           = option(scenario.FeaturePrune)
	dryRun          = option(scenario.FeatureDryRun)
	createNamespace = option(scenario.FeatureCreateNamespace)
	allowDataLoss   = option("allow-data-loss")
)

var allOptions = []option{force, recreate, allowDataLoss, prune, dryRun, createNamespace}

func (option) Choices() []string {
	var choices []string
	for _, each := range allOptions {
		choices = append(choices, string(each))
	}
	return choices
}

// goOnly are the features that need more than a command line can carry.
var goOnly = []scenario.Feature{
	scenario.FeatureElapsed, scenario.FeatureMerge, scenario.FeatureMergeConflicts, scenario.FeatureWaitRules,
	scenario.FeatureManager, scenario.Feature(scenario.Reconcile),
}

// Load reads a subject file, which gives the command lines of a tool. It finds
// each program, and runs none but the one that tells the tool's version.
func Load(ctx context.Context, name string) (Subject, error) {
	opened, err := os.Open(name)
	if err != nil {
		return Subject{}, yamlfile.Unreadable(name, err)
	}
	defer opened.Close()
	data, err := yamlfile.Read(name, opened)
	if err != nil {
		return Subject{}, err
	}
	f, err := parse(name, data)
	if err != nil {
		return Subject{}, err
	}
	folder, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		return Subject{}, err
	}
	return f.open(ctx, folder, func(program string) (string, error) { return findProgram(folder, program) })
}

// findProgram looks a bare name up in PATH, and takes any other path from the subject file's folder.
func findProgram(folder, program string) (string, error) {
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		program = filepath.Join(folder, program)
	}
	found, err := exec.LookPath(program)
	if failure, ok := errors.AsType[*exec.Error](err); ok {
		err = failure.Err
	}
	return found, err
}

func parse(name string, data []byte) (*file, error) {
	documents, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 {
		return nil, yamlfile.Nowhere(name).Errorf("a subject file holds one document, not %d", len(documents))
	}
	f := &file{at: documents[0]}
	// Before the other keys, which a later version may have changed.
	if version := f.at.At("version"); !version.IsNull() && version.Text() != strconv.Itoa(fileVersion) {
		return nil, version.Errorf("this applysim reads version %d of the subject file, not %q", fileVersion, version.Text())
	}
	if err := yamlfile.Decode(f.at, f); err != nil {
		return nil, err
	}
	if err := errors.Join(f.checkClaims(), f.checkCommands(), f.checkSettings(), f.checkWorkspace()); err != nil {
		return nil, err
	}
	return f, nil
}

func isStrategy(feature scenario.Feature) bool {
	return slices.Contains(scenario.Strategy("").Choices(), string(feature))
}

// checkClaims wants a command for each claim, and a claim for each command.
func (f *file) checkClaims() error {
	var faults []error
	usesApply := false
	for i, feature := range f.Features {
		at := f.at.At("features").Index(i)
		_, ownRecipe := f.Strategies[scenario.Strategy(feature)]
		switch {
		case slices.Contains(goOnly, feature):
			faults = append(faults, at.Errorf("only a subject written in Go can have the feature %q", feature))
		case isStrategy(feature) && !ownRecipe && f.Apply == nil:
			faults = append(faults, at.Errorf(`the strategy %q needs "apply"`, feature))
		case isStrategy(feature) && !ownRecipe:
			usesApply = true
		case (feature == scenario.FeatureWait || feature == scenario.FeatureWaitAnyKind) && f.Wait == nil:
			faults = append(faults, at.Errorf(`the feature %q needs "wait"`, feature))
		case (feature == scenario.FeatureApplyWaits || feature == scenario.FeatureRollsBack) && f.Apply == nil && len(f.Strategies) == 0:
			faults = append(faults, at.Errorf(`the feature %q needs "apply"`, feature))
		case feature == scenario.FeatureWaitDeleted && f.WaitDeleted == nil:
			faults = append(faults, at.Errorf(`the feature %q needs "waitDeleted"`, feature))
		}
	}
	if _, given := f.Strategies[scenario.Reconcile]; given {
		faults = append(faults, f.at.At("strategies", "reconcile").Errorf(`only a subject written in Go can have the strategy "reconcile"`))
	}
	switch {
	case f.Apply == nil && len(f.Strategies) == 0 && f.Wait == nil && f.WaitDeleted == nil:
		faults = append(faults, f.at.Errorf(`the file needs a command: "apply", "strategies", "wait" or "waitDeleted"`))
	case f.Apply != nil && !usesApply:
		faults = append(faults, f.at.At("apply").Errorf(`say under "features" how this command applies, such as [server-side] or [client-side]`))
	case f.Apply == nil && f.Options != nil:
		faults = append(faults, f.at.At("options").Errorf(`these options are for "apply", which is not given; a strategy has options of its own`))
	}
	return errors.Join(faults...)
}

// A commandLine is an argv of the file, and where it stands.
type commandLine struct {
	argv
	at           yamlfile.Node
	placeholders []string
	// continues marks arguments that are added to another line.
	continues bool
}

func (f *file) commandLines() []commandLine {
	lines := []commandLine{
		{f.Wait, f.at.At("wait"), waitPlaceholders, false},
		{f.WaitDeleted, f.at.At("waitDeleted"), waitPlaceholders, false},
		{f.VersionCommand, f.at.At("versionCommand"), []string{"folder"}, false},
	}
	add := func(r recipe, at yamlfile.Node) {
		lines = append(lines, commandLine{r.Apply, at.At("apply"), applyPlaceholders, false}, commandLine{r.Create, at.At("create"), applyPlaceholders, false})
		for _, name := range allOptions {
			lines = append(lines, commandLine{r.Options[name], at.At("options", string(name)), applyPlaceholders, true})
		}
	}
	add(recipe{Apply: f.Apply, Options: f.Options}, f.at)
	for _, strategy := range slices.Sorted(maps.Keys(f.Strategies)) {
		add(f.Strategies[strategy], f.at.At("strategies", string(strategy)))
	}
	lines = slices.DeleteFunc(lines, func(line commandLine) bool { return line.argv == nil })
	slices.SortStableFunc(lines, func(a, b commandLine) int { return a.at.Line() - b.at.Line() })
	return lines
}

func (f *file) checkCommands() error {
	var faults []error
	for _, line := range f.commandLines() {
		if !line.continues && (len(line.argv) == 0 || line.argv[0] == "") {
			faults = append(faults, line.at.Errorf("a command begins with its program"))
		}
		for i, word := range line.argv {
			if err := checkWord(word, line.placeholders); err != nil {
				faults = append(faults, line.at.Index(i).Errorf("%v", err))
			}
		}
	}
	return errors.Join(faults...)
}

func (f *file) checkSettings() error {
	var faults []error
	if strings.TrimSpace(f.Name) == "" {
		faults = append(faults, f.at.At("name").Errorf(`"name" is empty`))
	}
	for _, name := range slices.Sorted(maps.Keys(f.Env)) {
		at := f.at.At("env", name)
		if name == "" || strings.ContainsAny(name, "=\x00") {
			faults = append(faults, at.Errorf("%q is not a valid name for an environment variable", name))
		} else if name == "KUBECONFIG" || slices.Contains(homes, name) {
			faults = append(faults, at.Errorf("%s is set by applysim, which keeps the command from real clusters", name))
		}
	}
	for i, entry := range f.Bookkeeping {
		if _, err := parseBookkeeping(entry); err != nil {
			faults = append(faults, f.at.At("bookkeeping").Index(i).Errorf("%v", err))
		}
	}
	tooFew := func(set []option) bool { return len(set) < 2 }
	for _, r := range f.recipes() {
		if slices.ContainsFunc(r.Incompatible, tooFew) {
			return errors.Join(append(faults, f.at.At("incompatible").Errorf(`each item of "incompatible" lists two or more options, as in [[recreate, prune]]`))...)
		}
	}
	return errors.Join(faults...)
}

// open makes a subject of a checked file, in which it replaces each program by its path.
func (f *file) open(ctx context.Context, folder string, find func(program string) (string, error)) (Subject, error) {
	tool := &command{
		launcher: launcher{env: f.Env, context: f.Context, timeout: time.Duration(f.Timeout)}, folder: folder, recipes: f.recipes(),
		workspace: workspace{folder: folder, files: f.Files, labels: f.Labels, manifest: cmp.Or(f.Manifest, manifestName), split: f.Split},
		name:      f.Name, wholeSet: f.WholeSet, wait: f.Wait, waitDeleted: f.WaitDeleted,
	}
	for i, name := range f.Files {
		if _, err := os.Stat(filepath.Join(folder, name)); err != nil {
			return Subject{}, f.at.At("files").Index(i).Errorf("cannot copy %q: %v", name, errors.Unwrap(err))
		}
	}
	for _, line := range f.commandLines() {
		if line.continues {
			continue
		}
		program := line.argv[:1].expand(values{"folder": {folder}})[0]
		found, err := find(program)
		if err != nil {
			return Subject{}, line.at.Errorf("cannot run %q: %v", program, err)
		}
		line.argv[0] = literal(found)
	}
	made := Subject{Name: f.Name, FieldManager: f.FieldManager, Features: f.features(), Bookkeeping: matching(f.Bookkeeping...), BookkeepingPath: matchingPaths(f.Bookkeeping)}
	if len(tool.recipes) > 0 {
		made.Applier = tool
	}
	if f.Wait != nil || f.WaitDeleted != nil {
		made.Waiter = tool
	}
	if f.VersionCommand != nil {
		var err error
		if made.Version, err = tool.version(ctx, f.VersionCommand.expand(values{"folder": {folder}})); err != nil {
			return Subject{}, cmp.Or(ctx.Err(), f.at.At("versionCommand").Errorf("asking %s for its version: %v", f.Name, err))
		}
	}
	return made, nil
}

// recipes gives each strategy its commands. An option that is listed as a feature needs no arguments.
func (f *file) recipes() map[scenario.Strategy]recipe {
	recipes := map[scenario.Strategy]recipe{}
	for _, feature := range f.Features {
		if isStrategy(feature) {
			recipes[scenario.Strategy(feature)] = recipe{Apply: f.Apply, Options: f.Options}
		}
	}
	maps.Copy(recipes, f.Strategies)
	for strategy, r := range recipes {
		options := map[option]argv{allowDataLoss: nil}
		for _, name := range allOptions {
			if slices.Contains(f.Features, scenario.Feature(name)) {
				options[name] = nil
			}
		}
		maps.Copy(options, r.Options)
		recipes[strategy] = recipe{r.Apply, r.Create, options, slices.Concat(f.Incompatible, r.Incompatible)}
	}
	return recipes
}

// features are those that the file lists, and those that its commands imply.
func (f *file) features() []scenario.Feature {
	features := slices.Clone(f.Features)
	for strategy, r := range f.recipes() {
		features = append(features, scenario.Feature(strategy))
		for name := range r.Options {
			if name != allowDataLoss {
				features = append(features, scenario.Feature(name))
			}
		}
	}
	if f.WaitDeleted != nil {
		features = append(features, scenario.FeatureWaitDeleted)
	}
	slices.Sort(features)
	return slices.Compact(features)
}
