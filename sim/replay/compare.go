package replay

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
)

// A view is a backend's state after a step, without the values that servers generate.
type view struct {
	objects map[string]objectView
	// facts are the step's outcomes, errors and verdict.
	facts map[string]fact
}

type objectView struct {
	content map[string]any
	owners  map[string]string
	shape   fieldmanager.Shape
}

var (
	uidPattern  = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	timePattern = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| \+0000 UTC)`)
	// allocatedPattern is a cluster IP, a node port, or a resourceVersion, in an error's message.
	allocatedPattern = regexp.MustCompile(`\b(10\.0\.0\.\d+|3[0-2]\d{3}|(?i:resourceVersion)[^\d]{1,30}\d+)\b`)
)

// generated names each UID by its object.
type generated map[string]string

func generatedIn(objects snapshot) generated {
	names := generated{}
	// A volume is named after its claim's UID, so names that hold one come second.
	for _, holdsUID := range []bool{false, true} {
		for object, live := range objects {
			if live != nil && uidPattern.MatchString(object.Name) == holdsUID {
				names[string(live.GetUID())] = "(UID of " + names.text(object.String()) + ")"
			}
		}
	}
	return names
}

// text replaces generated values with what they stand for.
func (g generated) text(text string) string {
	text = uidPattern.ReplaceAllStringFunc(text, func(uid string) string { return cmp.Or(g[uid], "(a UID)") })
	return timePattern.ReplaceAllString(text, "(a time)")
}

func (s *stage) view(record reports.Step) view {
	seen := view{objects: map[string]objectView{}, facts: map[string]fact{}}
	if s.world == nil {
		return seen
	}
	values := generatedIn(s.world.objects)
	for _, object := range sortedIDs(s.world.objects) {
		live, name := s.world.objects[object], values.text(object.String())
		if _, taken := seen.objects[name]; taken {
			name += " of " + object.Group
		}
		if live != nil && !s.isBookkeeping(object) {
			seen.objects[name] = s.objectView(live, values)
		}
	}
	for object, outcome := range record.Outcomes {
		seen.facts["outcome of "+object] = fact{outcome, outcome}
	}
	for _, refusal := range record.Errors {
		// Validation walks maps, so one server lists the same causes in any order.
		words := strings.FieldsFunc(allocatedPattern.ReplaceAllString(values.text(refusal.Message), "(allocated)"), func(r rune) bool { return strings.ContainsRune(" \n,[]", r) })
		slices.Sort(words)
		seen.facts["error of "+cmp.Or(refusal.Object, "the step")] = fact{
			fmt.Sprint(refusal.Class, refusal.Fields, refusal.Conflicts, words), fmt.Sprintf("%s %s: %s", refusal.Class, refusal.Fields, refusal.Message),
		}
	}
	if record.Wait != nil {
		verdict := record.Wait.Verdict + ", graded " + record.Wait.Grade
		seen.facts["verdict"] = fact{verdict, verdict}
	}
	return seen
}

// A fact is compared by its key, and shown by its text.
type fact struct{ key, text string }

func (s *stage) objectView(live *unstructured.Unstructured, values generated) objectView {
	seen := objectView{owners: map[string]string{}, shape: s.world.shapeOf(live)}
	fields, err := fieldmanager.Ownership(live)
	s.keep(err)
	for _, field := range fields {
		// A time changes hands only if it differs from the one before, which is for the clock to say.
		value, _ := field.Path.Lookup(live.Object)
		if text, _ := value.(string); !timePattern.MatchString(text) || timePattern.FindString(text) != text {
			seen.owners[values.text(field.Path.String())] = listOf(field.Managers)
		}
	}
	live = live.DeepCopy()
	live.SetResourceVersion("")
	live.SetManagedFields(nil)
	s.blankAllocated(live)
	s.keep(kubejson.Unmarshal([]byte(values.text(content.Render(live.Object))), &seen.content))
	return seen
}

// blankAllocated blanks the addresses and ports that the server chose for a Service.
func (s *stage) blankAllocated(service *unstructured.Unstructured) {
	if service.GetAPIVersion() != "v1" || service.GetKind() != "Service" {
		return
	}
	var asked strings.Builder
	for _, manifest := range s.Scenario.Written() {
		if manifest.GetKind() == "Service" && manifest.GetName() == service.GetName() {
			asked.WriteString(content.Render(manifest.Object["spec"]))
		}
	}
	eachNodePort(service, func(fields map[string]any, key string, port int64) {
		if !strings.Contains(asked.String(), fmt.Sprintf(`%q:%d`, key, port)) {
			fields[key] = "(allocated)"
		}
	})
	spec, _ := service.Object["spec"].(map[string]any)
	if address, _ := spec["clusterIP"].(string); address != "" && !strings.Contains(asked.String(), `"`+address+`"`) && address != "None" {
		spec["clusterIP"], spec["clusterIPs"] = "(allocated)", "(allocated)"
	}
}

// compareBackends fails a result at the first step after which its backend differed from the authority.
func compareBackends(result *reports.Result, own []view, authority string, theirs []view) {
	for i := range min(len(own), len(theirs)) {
		found := differences(theirs[i], own[i])
		for _, mismatch := range found {
			mismatch.Check, mismatch.Line = "same on "+authority, result.Steps[i].Line
			result.Steps[i].Mismatches = append(result.Steps[i].Mismatches, mismatch)
		}
		if len(found) > 0 {
			result.Status, result.Steps[i].Status = reports.Failed, reports.Failed
			return
		}
	}
}

func differences(expected, actual view) []reports.Mismatch {
	var found []reports.Mismatch
	for _, name := range unionOfKeys(expected.facts, actual.facts) {
		want, got := expected.facts[name], actual.facts[name]
		if want.key != got.key {
			found = append(found, reports.Mismatch{Path: name, Expected: cmp.Or(want.text, "none"), Actual: cmp.Or(got.text, "none")})
		}
	}
	for _, object := range unionOfKeys(expected.objects, actual.objects) {
		want, wanted := expected.objects[object]
		got, exists := actual.objects[object]
		if wanted != exists {
			found = append(found, reports.Mismatch{Object: object, Expected: existence(wanted), Actual: existence(exists)})
			continue
		}
		for _, each := range content.Diff(want.content, got.content, want.shape) {
			found = append(found, reports.Mismatch{Object: object, Path: each.Path, Expected: each.Expected, Actual: each.Actual})
		}
		found = append(found, ownerDifferences(object, want.owners, got.owners)...)
	}
	return found
}

func ownerDifferences(object string, expected, actual map[string]string) []reports.Mismatch {
	var found []reports.Mismatch
	for _, path := range unionOfKeys(expected, actual) {
		if expected[path] != actual[path] {
			found = append(found, reports.Mismatch{
				Object: object, Path: path, Expected: "owned by " + cmp.Or(expected[path], "nobody"), Actual: "owned by " + cmp.Or(actual[path], "nobody"),
			})
		}
	}
	return found
}

func unionOfKeys[Value any](a, b map[string]Value) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(sortedKeys(a), sortedKeys(b)...))))
}
