package merge_test

import (
	"errors"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/applysim/applysim/deploy/merge"
)

type generator = *rapid.Generator[any]

func oneOf(values ...any) generator { return rapid.SampledFrom(values) }

// A vocabulary draws Deployments from few enough words that three of them overlap.
type vocabulary struct {
	// plain avoids the documented differences from strategicpatch.
	plain bool
	nulls bool
}

func (v vocabulary) object(always, sometimes map[string]generator) generator {
	return rapid.Custom(func(t *rapid.T) any {
		content := object{}
		for _, name := range slices.Sorted(maps.Keys(always)) {
			content[name] = always[name].Draw(t, name)
		}
		for _, name := range slices.Sorted(maps.Keys(sometimes)) {
			if !rapid.Bool().Draw(t, "omit") {
				content[name] = sometimes[name].Draw(t, name)
			} else if v.nulls && rapid.IntRange(0, 3).Draw(t, "null") == 3 {
				content[name] = nil
			}
		}
		return content
	})
}

// holder is an object with shared maps or lists, which a plain one never omits.
func (v vocabulary) holder(always, shared, sometimes map[string]generator) generator {
	if v.plain {
		maps.Copy(always, shared)
	} else {
		maps.Copy(sometimes, shared)
	}
	return v.object(always, sometimes)
}

func listOf(item generator, keys ...string) generator {
	return rapid.SliceOfNDistinct(item, 0, 3, func(item any) (id [2]any) {
		id[0] = item
		for i, key := range keys {
			id[i] = item.(object)[key]
		}
		return id
	}).AsAny()
}

func (v vocabulary) deployment() generator {
	type fields = map[string]generator
	word, number := oneOf("a", "b", "c", "d"), oneOf(int64(1), int64(2), int64(3))
	labels := v.object(nil, fields{"a": word, "b": word, "c": word})
	port := v.object(fields{"containerPort": number, "protocol": oneOf("TCP")}, fields{"hostPort": number})
	env := v.object(fields{"name": word}, fields{"value": word})
	probe := v.object(fields{"periodSeconds": number}, fields{"timeoutSeconds": number})
	cpu, finalizers := oneOf("1", "2"), rapid.Map(listOf(word), func(list any) any {
		slices.SortFunc(list.([]any), func(a, b any) int { return strings.Compare(a.(string), b.(string)) })
		return list
	})
	if !v.plain {
		port = v.object(fields{"containerPort": number, "protocol": oneOf("TCP", "UDP")}, fields{"name": word})
		handler := v.object(fields{"port": number}, nil)
		probe = rapid.OneOf(v.object(fields{"httpGet": handler}, fields{"periodSeconds": number}), v.object(fields{"tcpSocket": handler}, nil))
		cpu, finalizers = oneOf("1", "1000m", "2"), listOf(word)
	}
	container := v.holder(fields{"name": word},
		fields{"env": listOf(env, "name"), "ports": listOf(port, "containerPort", "protocol"), "resources": v.object(fields{"limits": v.object(nil, fields{"cpu": cpu})}, nil)},
		fields{"image": word, "args": listOf(word), "livenessProbe": probe})
	volume := rapid.OneOf(
		v.object(fields{"name": word, "emptyDir": v.object(nil, fields{"medium": word})}, nil),
		v.object(fields{"name": word, "hostPath": v.object(fields{"path": word}, fields{"type": word})}, nil))
	podSpec := v.holder(fields{}, fields{"containers": listOf(container, "name"), "volumes": listOf(volume, "name"), "nodeSelector": labels},
		fields{"tolerations": listOf(v.object(fields{"key": word}, nil), "key")})
	strategy := v.object(fields{"type": oneOf("Recreate", "RollingUpdate")},
		fields{"rollingUpdate": v.object(nil, fields{"maxSurge": oneOf(int64(1), "25%"), "maxUnavailable": number})})
	return v.object(fields{
		"apiVersion": oneOf("apps/v1"), "kind": oneOf("Deployment"),
		"metadata": v.holder(fields{}, fields{"labels": labels, "finalizers": finalizers}, fields{}),
		"spec":     v.object(fields{"template": v.object(fields{"spec": podSpec}, nil)}, fields{"replicas": number, "strategy": strategy}),
	}, nil)
}

type trial struct {
	recorded, desired, live object
	options                 merge.Options
}

func (t trial) merge() (object, error) {
	return merge.ThreeWay(schemaOf(t.desired), t.recorded, t.desired, t.live, t.options)
}

func (t trial) mustMerge() object {
	GinkgoHelper()
	result, err := t.merge()
	Expect(err).NotTo(HaveOccurred())
	return result
}

// forAll tries a property on the same seeds in every run.
func forAll(plain bool, property func(trial)) {
	const seeds = 1000
	stored, written := vocabulary{plain: plain}.deployment(), vocabulary{plain: plain, nulls: true}.deployment()
	recorded := written
	if plain {
		recorded = stored
	}
	trials := rapid.Custom(func(t *rapid.T) trial {
		return trial{
			recorded.Draw(t, "recorded").(object), written.Draw(t, "desired").(object), stored.Draw(t, "live").(object),
			merge.Options{KeepLivePositions: rapid.Bool().Draw(t, "positions")},
		}
	})
	for seed := range seeds {
		t := trials.Example(seed)
		if err := InterceptGomegaFailure(func() { property(t) }); err != nil {
			Expect(err.Error()).To(BeEmpty(), "seed %d\nrecorded %s\ndesired  %s\nlive     %s", seed, encode(t.recorded), encode(t.desired), encode(t.live))
		}
	}
}

// deface overwrites every entry of every map and list.
func deface(value any) {
	switch value := value.(type) {
	case object:
		for name := range value {
			deface(value[name])
			value[name] = "defaced"
		}
		value["added"] = true
	case []any:
		for i := range value {
			deface(value[i])
			value[i] = "defaced"
		}
	}
}

var _ = Describe("for any three Deployments", func() {
	It("leaves the inputs untouched, even when the caller edits the result", func() {
		forAll(false, func(t trial) {
			before := trial{runtime.DeepCopyJSON(t.recorded), runtime.DeepCopyJSON(t.desired), runtime.DeepCopyJSON(t.live), t.options}
			deface(t.mustMerge())
			Expect(t).To(Equal(before))
		})
	})

	It("changes nothing and finds no conflict the second time", func() {
		forAll(false, func(t trial) {
			t.live = t.mustMerge()
			Expect(encode(t.mustMerge())).To(MatchJSON(encode(t.live)), "with the old baseline")
			t.recorded, t.options.DetectConflicts = t.desired, true
			Expect(encode(t.mustMerge())).To(MatchJSON(encode(t.live)), "with the new baseline")
		})
	})

	It("yields the manifest, without conflict, when nobody else wrote", func() {
		forAll(false, func(t trial) {
			t.recorded, t.options.DetectConflicts = t.live, true
			result := t.mustMerge()
			t.recorded, t.live = nil, result // Only the spelling of quantities may differ.
			Expect(t.mustMerge()).To(Equal(result))
			Expect(countValues(result)).To(Equal(countValues(t.desired)))
		})
	})

	It("lets conflict detection refuse a merge but never alter it", func() {
		forAll(false, func(t trial) {
			expected := t.mustMerge()
			t.options.DetectConflicts = true
			if result, err := t.merge(); !errors.As(err, new(*merge.ConflictError)) {
				Expect(result).To(Equal(expected))
			}
		})
	})

	It("equals strategicpatch outside the documented differences", func() {
		forAll(true, func(t trial) {
			t.options.KeepLivePositions = false
			theirs, err := strategicMerge(t.recorded, t.desired, t.live)
			Expect(err).NotTo(HaveOccurred())
			Expect(t.mustMerge()).To(BeComparableTo(desiredFirst(t.desired, withoutResidue(theirs))))
		})
	})

	// After a deletion, strategicpatch places new items by a list that it has overwritten.
	It("orders lists as strategicpatch does, on request, when no item is withdrawn", func() {
		forAll(true, func(t trial) {
			t.recorded, t.options.KeepLivePositions = object{}, true
			theirs, err := strategicMerge(t.recorded, t.desired, t.live)
			Expect(err).NotTo(HaveOccurred())
			Expect(t.mustMerge()).To(BeComparableTo(withoutResidue(theirs)))
		})
	})
})

// withoutResidue removes the nulls and directives that strategicpatch leaves
// in the subtrees that it adds.
func withoutResidue(value any) any {
	switch value := value.(type) {
	case object:
		for name, entry := range value {
			if value[name] = withoutResidue(entry); entry == nil || strings.HasPrefix(name, "$") {
				delete(value, name)
			}
		}
	case []any:
		items := []any{}
		for _, item := range value {
			if fields, _ := item.(object); fields["$patch"] != "delete" {
				items = append(items, withoutResidue(item))
			}
		}
		return items
	}
	return value
}

// desiredFirst moves the items that desired does not name to the end of their lists.
func desiredFirst(desired, merged any) any {
	identity := func(item any) any {
		if fields, isObject := item.(object); isObject {
			return [3]any{fields["name"], fields["containerPort"], fields["key"]}
		}
		return item
	}
	switch merged := merged.(type) {
	case object:
		fields, _ := desired.(object)
		for name := range fields {
			if merged[name] != nil {
				merged[name] = desiredFirst(fields[name], merged[name])
			}
		}
	case []any:
		items, _ := desired.([]any)
		named, others := []any{}, []any{}
		for _, item := range merged {
			if i := slices.IndexFunc(items, func(wanted any) bool { return identity(wanted) == identity(item) }); i >= 0 {
				named = append(named, desiredFirst(items[i], item))
			} else {
				others = append(others, item)
			}
		}
		return append(named, others...)
	}
	return merged
}

// countValues counts everything but nulls.
func countValues(value any) int {
	count := 1
	switch value := value.(type) {
	case nil:
		return 0
	case object:
		for _, entry := range value {
			count += countValues(entry)
		}
	case []any:
		for _, item := range value {
			count += countValues(item)
		}
	}
	return count
}
