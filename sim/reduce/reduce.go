// Package reduce cuts a failed round trip, of thousands of fields, down to a scenario that shows one of them.
package reduce

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

const (
	// mostCuts bounds the replays with the built-in subject. The subject under test, which may be slow, gets three at most.
	mostCuts = 80
	// longest is the size in bytes above which a scenario is no help.
	longest = 4000
)

// Applies says whether a result is a failure of a round trip that no baseline knows.
func Applies(result reports.Result) bool {
	return result.Status == reports.Failed && result.Standing != reports.Known && slices.Contains(result.Tags, "round-trip")
}

// Example is a scenario file with one object, cut down to one field that the subject got wrong and what the server
// requires beside it. The built-in subject passes it and this one fails it. It is empty if no such scenario was found.
func Example(ctx context.Context, scn *scenario.Scenario, failed reports.Result, options replay.Options) string {
	whole, found := draftOf(scn, failed)
	if !found {
		return ""
	}
	cluster := memory.New()
	defer cluster.Close()
	options.Backends, options.Inspect = []backend.Backend{cluster}, nil
	sound := replay.Options{Subject: subject.Builtin(), Backends: options.Backends}

	last := whole
	last.manifests = whole.manifests[len(whole.manifests)-1:]
	for _, start := range []draft{last, whole} {
		if !start.fails(ctx, options) {
			continue
		}
		small := start.cut(func(candidate draft) bool { return candidate.replay(ctx, sound).Status == reports.Passed })
		if !small.fails(ctx, options) {
			small = start
		}
		if text := small.String(); len(text) <= longest {
			return text
		}
		break
	}
	return ""
}

// A draft applies the manifests of one object in turn.
type draft struct {
	strategy string
	mismatch reports.Mismatch
	// needed are the object's namespace and CRD, if the scenario applies them.
	needed, manifests []scenario.Content
}

// draftOf is about the first mismatch in a field. A Secret's values are not to be shown, so it passes over those.
func draftOf(scn *scenario.Scenario, failed reports.Result) (draft, bool) {
	for i, step := range failed.Steps {
		for _, mismatch := range step.Mismatches {
			ref, err := scn.Ref(mismatch.Object)
			if err != nil || mismatch.Path == "" || ref.Kind == "Secret" {
				continue
			}
			d := draft{strategy: failed.Strategy, mismatch: mismatch}
			for _, earlier := range scn.Steps[:i+1] {
				if earlier.Apply != nil {
					d.take(ref, earlier.Apply.Manifests())
				}
			}
			d.manifests = d.manifests[max(len(d.manifests)-2, 0):]
			return d, len(d.manifests) > 0
		}
	}
	return draft{}, false
}

func (d *draft) take(wanted scenario.Ref, manifests []scenario.Manifest) {
	inDefault := func(namespace string) string { return strings.TrimPrefix(namespace, scenario.DefaultNamespace) }
	for _, manifest := range manifests {
		switch ref := manifest.Ref(); {
		case ref.GroupKind() == wanted.GroupKind() && ref.Name == wanted.Name && inDefault(ref.Namespace) == inDefault(wanted.Namespace):
			d.manifests = append(d.manifests, manifest.Object.Object)
		case ref.Kind == "Namespace" && ref.Name == wanted.Namespace:
			d.needed = []scenario.Content{manifest.Object.Object}
		case ref.Kind == "CustomResourceDefinition" && ref.Name[strings.Index(ref.Name, ".")+1:] == wanted.Group:
			d.needed = []scenario.Content{withoutSchemas(manifest.Object.Object)}
		}
	}
}

func withoutSchemas(crd scenario.Content) scenario.Content {
	crd = runtime.DeepCopyJSON(crd)
	spec, _ := crd["spec"].(scenario.Content)
	versions, _ := spec["versions"].([]any)
	for _, each := range versions {
		if version, ok := each.(scenario.Content); ok {
			delete(version, "subresources")
			version["schema"] = scenario.Content{"openAPIV3Schema": scenario.Content{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
		}
	}
	return crd
}

func (d draft) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "version: 1\nname: example\nstrategies: [%s]\nsteps:\n", d.strategy)
	for _, manifest := range slices.Concat(d.needed, d.manifests) {
		lines, _ := yaml.Marshal(manifest) // It came from YAML.
		fmt.Fprintf(&text, "  - apply:\n      objects:\n        - %s\n", strings.ReplaceAll(strings.TrimSuffix(string(lines), "\n"), "\n", "\n          "))
	}
	expected := "exists: true"
	if d.mismatch.Check == "absent" {
		expected = fmt.Sprintf("absent: [%q]", d.mismatch.Path)
	}
	fmt.Fprintf(&text, "    expect:\n      objects:\n        %q: {%s}\n", d.mismatch.Object, expected)
	return text.String()
}

func (d draft) replay(ctx context.Context, options replay.Options) reports.Result {
	scn, err := scenario.Parse("example.scenario.yaml", []byte(d.String()))
	if err != nil {
		return reports.Result{Status: reports.Errored}
	}
	return replay.Run(ctx, replay.Cases(scn)[0], options)[0]
}

// fails says whether the subject gets the same field wrong, in whichever item of a list.
func (d draft) fails(ctx context.Context, options replay.Options) bool {
	return slices.ContainsFunc(d.replay(ctx, options).Steps, func(step reports.Step) bool {
		return slices.ContainsFunc(step.Mismatches, func(m reports.Mismatch) bool {
			return m.Check == d.mismatch.Check && fieldsOf(m.Path) == fieldsOf(d.mismatch.Path)
		})
	})
}

var (
	quotedKey = regexp.MustCompile(`\["([^"]*)"\]`)
	selector  = regexp.MustCompile(`\[("(\\.|[^"])*"|[^\]"])*\]`)
)

// fieldsOf is a path without its choice of list items, and with a dot at its end.
func fieldsOf(path string) string {
	return selector.ReplaceAllString(quotedKey.ReplaceAllString(path, ".$1"), "") + "."
}

// cut removes all that it can, from the outside in, as long as the draft stays valid and keeps the field.
func (d draft) cut(valid func(draft) bool) draft {
	wanted, left := fieldsOf(d.mismatch.Path), mostCuts
	d.manifests = slices.Clone(d.manifests)
	for i := range d.manifests {
		manifest := runtime.DeepCopyJSON(d.manifests[i])
		d.manifests[i] = manifest
		had := holds(manifest, wanted)
		trim(manifest, ".", wanted, func() bool {
			left--
			return left >= 0 && holds(manifest, wanted) == had && valid(d)
		})
	}
	return d
}

// trim changes a mapping in place, and undoes each change that is not accepted. It first tries to remove all
// that is not on the way to the wanted field, and then one field at a time.
func trim(fields scenario.Content, at, wanted string, accepted func() bool) {
	if strings.HasPrefix(at, wanted) {
		return
	}
	try := func(change func()) bool {
		before := maps.Clone(fields)
		if change(); accepted() {
			return true
		}
		maps.Copy(fields, before)
		return false
	}
	spare := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool {
		return strings.HasPrefix(wanted, at+name+".") || slices.Contains([]string{".apiVersion", ".kind", ".metadata", ".metadata.name", ".metadata.namespace"}, at+name)
	})
	if len(spare) < 2 || !try(func() { maps.DeleteFunc(fields, func(name string, _ any) bool { return slices.Contains(spare, name) }) }) {
		for _, name := range spare {
			try(func() { delete(fields, name) })
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		inner := at + name + "."
		if items, isList := fields[name].([]any); isList && len(items) > 1 && inner != wanted {
			keep := slices.IndexFunc(items, func(item any) bool { return holds(item, "."+strings.TrimPrefix(wanted, inner)) })
			try(func() { fields[name] = items[max(keep, 0):][:1] })
		}
		items, _ := fields[name].([]any)
		for _, value := range append([]any{fields[name]}, items...) {
			if nested, ok := value.(scenario.Content); ok {
				trim(nested, inner, wanted, accepted)
			}
		}
	}
}

// holds says whether a value has the fields, in any item of the lists on the way.
func holds(value any, fields string) bool {
	switch value := value.(type) {
	case []any:
		return fields == "." || slices.ContainsFunc(value, func(item any) bool { return holds(item, fields) })
	case scenario.Content:
		for name, inner := range value {
			if rest, found := strings.CutPrefix(fields, "."+name+"."); found && holds(inner, "."+rest) {
				return true
			}
		}
	}
	return fields == "."
}
