package generate

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/applysim/applysim/sim/explore/internal/mutate"
	"github.com/applysim/applysim/sim/scenario"
)

const finalizer = "backup.example/copy"

func (s *builder) write(edit scenario.Edit) { s.add(scenario.Step{Edit: &edit}) }

func (s *builder) manager() string { return mutate.Pick(s.Dice, "editor", "injector", "operator") }

// edit has someone else write to a member, or beside it.
func (s *builder) edit(m *member) {
	s.Choose(
		when(true, 60, func() { s.write(s.change(m)) }),
		when(m.scales(), 25, func() { s.write(s.scale(m)) }),
		when(true, 8, func() {
			s.write(scenario.Edit{Manager: s.manager(), Apply: s.valid(m, mutate.Change), Force: s.Chance(40)})
		}),
		when(true, 7, func() {
			s.write(scenario.Edit{Delete: m.name, Propagation: mutate.Pick[scenario.Propagation](s.Dice, "", "", "Foreground", "Orphan")})
		}),
		when(true, 3, func() { s.holdAndDelete(m) }),
		when(true, 3, func() {
			s.write(scenario.Edit{Delete: m.name})
			s.predecessor(m)
		}),
		when(true, 8, func() {
			s.write(scenario.Edit{Manager: s.manager(), Create: with(m.desired, "their-own", "metadata", "name")})
		}),
	)
}

// predecessor has someone else create a member first, perhaps as a controller's child.
func (s *builder) predecessor(m *member) {
	theirs := s.valid(m, s.ordinaryMove())
	if s.strategy == scenario.Reconcile && s.Chance(50) {
		theirs = with(theirs, []any{scenario.Content{
			"apiVersion": "other.example/v1", "kind": "Site", "name": "main", "uid": "0b0e8a52-7c1d-4f0e-9f53-2a6c1d7e4b10", "controller": true,
		}}, "metadata", "ownerReferences")
	}
	s.write(scenario.Edit{Manager: s.manager(), Create: theirs})
}

// holdAndDelete leaves a member terminating for a while.
func (s *builder) holdAndDelete(m *member) {
	finalizers := func(value any) scenario.Edit {
		return scenario.Edit{Manager: "backup", Object: m.name, Patch: with(scenario.Content{}, value, "metadata", "finalizers")}
	}
	s.write(finalizers([]any{finalizer}))
	s.write(scenario.Edit{Delete: m.name})
	release := finalizers(nil)
	release.After = s.seconds(10, 40)
	s.write(release)
}

func (m *member) scales() bool {
	ref := m.Ref()
	return ref.Group == "apps" && slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet"}, ref.Kind)
}

func (s *builder) scale(m *member) scenario.Edit {
	return scenario.Edit{
		Manager: "autoscaler", Object: m.name, Subresource: "scale",
		Patch: with(scenario.Content{}, s.Int64N(5), "spec", "replicas"),
	}
}

// change is a patch or a server-side apply that names only what it changes.
func (s *builder) change(m *member) scenario.Edit {
	changed := s.valid(m, mutate.Pick(s.Dice, mutate.Add, mutate.Add, mutate.Change, mutate.Change, s.ordinaryMove()))
	if reflect.DeepEqual(changed, m.desired) {
		changed = with(changed, "amber", "metadata", "annotations", "note")
	}
	if s.Chance(35) {
		partial, _ := difference(m.desired, changed, m.shape, false).(scenario.Content)
		partial["apiVersion"], partial["kind"] = m.Object.GetAPIVersion(), m.Object.GetKind()
		if partial = with(partial, m.Object.GetName(), "metadata", "name"); m.Object.GetNamespace() != "" {
			partial = with(partial, m.Object.GetNamespace(), "metadata", "namespace")
		}
		return scenario.Edit{Manager: s.manager(), Apply: partial, Force: s.Chance(60)}
	}
	patch, _ := difference(m.desired, changed, m.shape, true).(scenario.Content)
	if m.crd != nil {
		patch = mergePatch(m.desired, changed)
	}
	if len(patch) == 0 {
		patch = with(patch, "amber", "metadata", "annotations", "note")
	}
	return scenario.Edit{Manager: s.manager(), Object: m.name, Patch: patch}
}

// difference is what after has and before has not, with the keys of the list items around it.
// With nulls, it also names the fields that are gone.
func difference(before, after any, shape mutate.Shape, nulls bool) any {
	switch after := after.(type) {
	case scenario.Content:
		was, _ := before.(scenario.Content)
		changed := scenario.Content{}
		for name, value := range after {
			if !reflect.DeepEqual(was[name], value) {
				changed[name] = difference(was[name], value, shape.Field(name), nulls)
			}
		}
		for name := range maps.Keys(was) {
			if _, kept := after[name]; !kept && nulls {
				changed[name] = nil
			}
		}
		return changed
	case []any:
		if len(shape.Keys()) == 0 {
			break
		}
		was, _ := before.([]any)
		changed := []any{}
		for _, item := range after {
			var old any
			if i := slices.IndexFunc(was, func(other any) bool { return shape.KeyOf(other) == shape.KeyOf(item) }); i >= 0 {
				old = was[i]
			}
			if fields, isMap := item.(scenario.Content); isMap && !reflect.DeepEqual(old, item) {
				partial, _ := difference(old, item, shape.Item(), nulls).(scenario.Content)
				for _, key := range shape.Keys() {
					if fields[key] != nil {
						partial[key] = fields[key]
					}
				}
				changed = append(changed, partial)
			}
		}
		return changed
	}
	return after
}

// mergePatch cannot fail on content, which always encodes.
func mergePatch(before, after scenario.Content) (patch scenario.Content) {
	was, _ := json.Marshal(before)
	is, _ := json.Marshal(after)
	text, _ := jsonpatch.CreateMergePatch(was, is)
	_ = kubejson.Unmarshal(text, &patch)
	return patch
}
