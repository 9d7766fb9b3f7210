// Package endstate says where an operator's run ended, as the expectations that another run must meet.
package endstate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/explore/internal/generate"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

// notBootstrapped leaves out the roles and bindings that every cluster has.
const notBootstrapped = "!kubernetes.io/bootstrapping"

// A State is how many objects there are of some kinds, and what those with a fixed name hold.
type State struct {
	counts  map[string]scenario.Selection
	objects map[string]scenario.ExpectedObject
}

// Read takes the kinds that the scenario can name. Of the operator's own it keeps the phase and the conditions, and of others what they ask for.
func Read(ctx context.Context, cluster *rest.Config, scn *scenario.Scenario, own schema.GroupKind, kinds []schema.GroupKind) (State, error) {
	state := State{map[string]scenario.Selection{}, map[string]scenario.ExpectedObject{}}
	mapper, err := object.NewMapper(cluster)
	if err != nil {
		return state, err
	}
	for _, kind := range kinds {
		name := generate.KindName(kind)
		resource, served := mapper.Served(kind)
		_, unknown := scn.Kind(name)
		if _, done := state.counts[name]; done || !served || unknown != nil {
			continue
		}
		list, err := mapper.Client(resource, metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: notBootstrapped})
		if err != nil {
			return state, err
		}
		counted := scenario.Selection{Kind: name, Count: new(len(list.Items))}
		if resource.Namespaced {
			counted.Namespace = scenario.AllNamespaces
		}
		if kind.Group == rbacv1.GroupName {
			counted.Selector = notBootstrapped
		}
		state.counts[name] = counted
		for _, item := range list.Items {
			if item.GetGenerateName() == "" && !strings.HasPrefix(item.GetNamespace(), "kube-") {
				state.objects[generate.Name(scenario.Manifest{Object: &item}.Ref(), true)] = expectationOf(&item, kind == own)
			}
		}
	}
	return state, mapper.Err()
}

func expectationOf(live *unstructured.Unstructured, isOwn bool) scenario.ExpectedObject {
	expected := scenario.ExpectedObject{Exists: new(true), Match: scenario.Content{}}
	if !isOwn {
		for _, part := range []string{"spec", "data", "rules", "subjects"} {
			if value := steady(live.Object[part]); value != nil && !content.IsSecret(live) {
				expected.Match[part] = value
			}
		}
		return expected
	}
	if phase := object.Text(live, "status", "phase"); phase != "" {
		expected.Match["status"] = scenario.Content{"phase": phase}
	}
	conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
	for _, each := range conditions {
		// One that a fault leaves false, such as Degraded, need not be there without it.
		if condition, _ := each.(scenario.Content); condition["status"] == "True" {
			expected.CEL = append(expected.CEL, fmt.Sprintf(`object.status.conditions.exists(c, c.type == %q && c.status == "True")`, fmt.Sprint(condition["type"])))
		}
	}
	return expected
}

// chosen matches what depends on when and in which order things were made: times, UIDs, addresses and node ports.
var chosen = regexp.MustCompile(`\d{4}-\d\d-\d\d|[0-9a-f]{8}-[0-9a-f]{4}-|"(10\.\d+\.\d+\.\d+|3[0-2]\d{3})"|\b3[0-2]\d{3}\b`)

// steady is nil for a value that a fault may rightly change. A list goes as a whole.
func steady(value any) any {
	fields, isMap := value.(scenario.Content)
	if !isMap {
		if value == nil || chosen.MatchString(content.Render(value)) {
			return nil
		}
		return value
	}
	return pruned(fields, func(_ string, inner any) any { return steady(inner) })
}

func pruned(fields scenario.Content, keep func(name string, value any) any) any {
	kept := scenario.Content{}
	for name, value := range fields {
		if value := keep(name, value); value != nil {
			kept[name] = value
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return kept
}

// Common keeps what two runs agree on.
func (s State) Common(other State) State {
	both := State{maps.Clone(s.counts), map[string]scenario.ExpectedObject{}}
	maps.DeleteFunc(both.counts, func(kind string, counted scenario.Selection) bool {
		return !reflect.DeepEqual(other.counts[kind], counted)
	})
	for name, expected := range s.objects {
		if again, exists := other.objects[name]; exists {
			expected.Match, _ = common(expected.Match, again.Match).(scenario.Content)
			expected.CEL = slices.DeleteFunc(slices.Clone(expected.CEL), func(text string) bool { return !slices.Contains(again.CEL, text) })
			both.objects[name] = expected
		}
	}
	return both
}

func common(one, other any) any {
	fields, isMap := one.(scenario.Content)
	others, _ := other.(scenario.Content)
	switch {
	case isMap:
		return pruned(fields, func(name string, value any) any { return common(value, others[name]) })
	case content.Equal(one, other):
		return one
	}
	return nil
}

// Only keeps what the mismatches are about.
func (s State) Only(mismatches []reports.Mismatch) State {
	isAbout := func(name string, counted bool) bool {
		kind, _, _ := strings.Cut(strings.Split(name, "/")[0], ".")
		return slices.ContainsFunc(mismatches, func(m reports.Mismatch) bool {
			if counted {
				return m.Check == "selected" && strings.HasPrefix(m.Object, kind)
			}
			return strings.HasPrefix(m.Object, kind) && strings.HasSuffix(m.Object, name[strings.LastIndex(name, "/"):])
		})
	}
	only := State{maps.Clone(s.counts), maps.Clone(s.objects)}
	maps.DeleteFunc(only.counts, func(kind string, _ scenario.Selection) bool { return !isAbout(kind, true) })
	maps.DeleteFunc(only.objects, func(name string, _ scenario.ExpectedObject) bool { return !isAbout(name, false) })
	return only
}

// Expect adds the state to what a step expects already, which may be nothing.
func (s State) Expect(already *scenario.Expect) *scenario.Expect {
	if len(s.counts)+len(s.objects) == 0 {
		return already
	}
	expect := *cmp.Or(already, &scenario.Expect{})
	if len(s.objects) > 0 {
		expect.Objects = map[string]scenario.ExpectedObject{}
	}
	for name, expected := range s.objects {
		if len(expected.Match) == 0 {
			expected.Match = nil
		}
		expect.Objects[name] = expected
	}
	for _, kind := range slices.Sorted(maps.Keys(s.counts)) {
		expect.Selected = append(expect.Selected, s.counts[kind])
	}
	return &expect
}
