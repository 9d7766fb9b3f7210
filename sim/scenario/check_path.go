package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

var secretKind = schema.GroupKind{Kind: "Secret"}

// samples is all content of a kind that the scenario writes, patches or expects to match.
// A schema knows no map keys and no items, so these are what a path's are held against.
func (c *completion) samples(kind schema.GroupKind) []Content {
	if c.sampled != nil {
		return c.sampled[kind]
	}
	c.sampled = map[schema.GroupKind][]Content{}
	add := func(kind schema.GroupKind, sample Content) {
		if c.sampled[kind] = append(c.sampled[kind], sample); kind == secretKind {
			c.sampled[kind] = append(c.sampled[kind], Content{"data": sample["stringData"]})
		}
	}
	addNamed := func(name string, sample Content) {
		if ref, err := c.Ref(name); err == nil && sample != nil {
			add(ref.GroupKind(), sample)
		}
	}
	seen := map[any]bool{}
	for _, written := range c.Written() {
		if !seen[written] {
			seen[written] = true
			add(written.GroupVersionKind().GroupKind(), written.Object)
		}
	}
	for _, step := range c.Steps {
		for _, edit := range step.Edits() {
			addNamed(edit.Object, edit.Patch)
		}
		if step.Status != nil {
			for _, moment := range step.Status.Script {
				addNamed(step.Status.Of, Content{"status": moment.Status})
			}
		}
		if step.Expect != nil {
			for name, expected := range step.Expect.Objects {
				addNamed(name, expected.Match)
			}
		}
	}
	return c.sampled[kind]
}

// trace resolves a path with the first of the kind's schemas that it fits, and follows it through the samples.
func (c *completion) trace(kind schema.GroupVersionKind, text string) (gap fieldmanager.Gap, err error) {
	for _, candidate := range c.kinds.schemas(kind) {
		var path fieldmanager.Path
		if path, err = candidate.ParsePath(text); err == nil {
			return candidate.Trace(path, c.samples(kind.GroupKind())...)
		}
	}
	return gap, err
}

// starIsAValue lists the API groups in whose objects "*" is an ordinary value, as among a Role's verbs.
var starIsAValue = []string{"rbac.authorization.k8s.io", "admissionregistration.k8s.io", "flowcontrol.apiserver.k8s.io", "networking.k8s.io"}

// checkNothingThere is for a path at which finding nothing is a pass, as it would be for any mistake in the path.
func (c *completion) checkNothingThere(kind schema.GroupVersionKind, text string) error {
	gap, err := c.trace(kind, text)
	if err != nil {
		return err
	}
	for _, wanted := range gap.Wanted {
		for _, held := range gap.Held {
			switch {
			case strings.Contains(wanted, "*") && slices.Contains(starIsAValue, kind.Group):
			case matchesAsPattern(wanted, held):
				return fmt.Errorf("path %s: no step writes %q there; a path has no wildcards, so name each key, such as %q", text, wanted, held)
			case isMistakeIn(gap.Parent, wanted, held):
				return fmt.Errorf("path %s: no step writes %q there; did you mean %q?", text, wanted, held)
			}
		}
	}
	return nil
}

// isMistakeIn says whether one key of a map or a list is most likely a mistake for another.
func isMistakeIn(parent, wanted, held string) bool {
	field := parent[strings.LastIndex(parent, ".")+1:]
	onlyPrefix := strings.HasPrefix(held, wanted+"/")
	noPrefix := field == "finalizers" && strings.HasSuffix(held, "/"+wanted)
	runTogether := strings.HasSuffix("."+wanted, "."+field+"."+held)
	return onlyPrefix || noPrefix || runTogether || yamlfile.IsTypo(wanted, held)
}

func matchesAsPattern(pattern, text string) bool {
	if !strings.ContainsAny(pattern, "*?|") {
		return false
	}
	wildcards := strings.NewReplacer(`\.\*`, ".*", `\*`, ".*", `\?`, ".", `\|`, "|")
	matched, _ := regexp.MatchString("^("+wildcards.Replace(regexp.QuoteMeta(pattern))+")$", text)
	return matched
}

var stringDataKey = regexp.MustCompile(`^(\.stringData|\["stringData"\])[.\[]`)

func (c *completion) checkAbsent(kind schema.GroupVersionKind, text string) error {
	if kind.GroupKind() == secretKind && stringDataKey.MatchString(text) {
		return fmt.Errorf("path %s: the server stores the keys of stringData under .data, so this one is always absent", text)
	}
	return c.checkNothingThere(kind, text)
}

func (c *completion) checkOwners(kind schema.GroupVersionKind, text string, managers []string) error {
	switch {
	case slices.ContainsFunc(managers, func(name string) bool { return strings.TrimSpace(name) == "" }):
		return fmt.Errorf("a manager of %s has no name; write [] for nobody", text)
	case len(managers) == 0:
		return c.checkNothingThere(kind, text)
	}
	_, err := c.Path(kind, text)
	return err
}

// writtenUnder lists every value that a manifest or a patch has under a key, at any depth.
func (c *completion) writtenUnder(key string) (values []any) {
	var walk func(value any)
	walk = func(value any) {
		switch value := value.(type) {
		case Content:
			if found, has := value[key]; has {
				values = append(values, found)
			}
			for _, name := range sortedKeys(value) {
				walk(value[name])
			}
		case []any:
			for _, item := range value {
				walk(item)
			}
		}
	}
	for _, written := range c.Written() {
		walk(written.Object)
	}
	for _, step := range c.Steps {
		for _, edit := range step.Edits() {
			walk(edit.Patch)
		}
	}
	return values
}
