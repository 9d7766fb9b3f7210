// Package selfcheck holds the harness to the real server: the memory backend, and the
// fake field manager. A difference is a fault of the harness, and says nothing of the subject.
package selfcheck

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// A View is a backend's state after a step, without the values that servers generate.
type View struct {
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

func generatedIn(objects map[object.ID]record.State) generated {
	names := generated{}
	// A volume is named after its claim's UID, so names that hold one come second.
	for _, holdsUID := range []bool{false, true} {
		for id, state := range objects {
			if uidPattern.MatchString(id.Name) == holdsUID {
				names[string(state.Live.GetUID())] = "(UID of " + names.text(id.String()) + ")"
			}
		}
	}
	return names
}

// tokenVolumePattern matches the name that ServiceAccount admission gives a pod's token volume.
var tokenVolumePattern = regexp.MustCompile(`kube-api-access-[a-z0-9]{5}\b`)

// text replaces generated values with what they stand for.
func (g generated) text(text string) string {
	text = uidPattern.ReplaceAllStringFunc(text, func(uid string) string { return cmp.Or(g[uid], "(a UID)") })
	text = tokenVolumePattern.ReplaceAllString(text, "kube-api-access-(generated)")
	return timePattern.ReplaceAllString(text, "(a time)")
}

// ViewOf takes a step's report before its Secret values are hidden, and the objects after that step.
func ViewOf(made *record.Step, reported reports.Step, objects map[object.ID]record.State) (seen View, err error) {
	seen = View{objects: map[string]objectView{}, facts: map[string]fact{}}
	values := generatedIn(objects)
	for _, id := range slices.SortedFunc(maps.Keys(objects), object.ID.Compare) {
		state, name := objects[id], values.text(id.String())
		if _, taken := seen.objects[name]; taken {
			name += " of " + id.Group
		}
		if isBookkeeping := made.Subject.Bookkeeping; isBookkeeping == nil || !isBookkeeping(scenario.Manifest{Object: state.Live}.Ref()) {
			if seen.objects[name], err = viewOf(state, values, made.Scenario); err != nil {
				return seen, err
			}
		}
	}
	for name, outcome := range reported.Outcomes {
		seen.facts["outcome of "+name] = fact{outcome, outcome}
	}
	for _, refusal := range reported.Errors {
		// Validation walks maps, so one server lists the same causes in any order.
		words := strings.FieldsFunc(allocatedPattern.ReplaceAllString(values.text(refusal.Message), "(allocated)"), func(r rune) bool { return strings.ContainsRune(" \n,[]", r) })
		slices.Sort(words)
		if backend.CurrentRelease() != backend.Latest && refusal.Class != string(scenario.ClassOther) {
			words = nil // An older server words the same refusal in its own way, and prints its own Go types in it.
		}
		seen.facts["error of "+cmp.Or(refusal.Object, "the step")] = fact{
			fmt.Sprint(refusal.Class, refusal.Fields, refusal.Conflicts, words), fmt.Sprintf("%s %s: %s", refusal.Class, refusal.Fields, refusal.Message),
		}
	}
	if reported.Wait != nil {
		verdict := reported.Wait.Verdict + ", graded " + reported.Wait.Grade
		seen.facts["verdict"] = fact{verdict, verdict}
	}
	return seen, nil
}

// A fact is compared by its key, and shown by its text.
type fact struct{ key, text string }

func viewOf(state record.State, values generated, scn *scenario.Scenario) (objectView, error) {
	seen, live := objectView{owners: map[string]string{}, shape: state.Schema.Root()}, state.Live.DeepCopy()
	fields, err := fieldmanager.Ownership(live)
	for _, field := range fields {
		// A time changes hands only if it differs from the one before, which is for the clock to say.
		value, _ := field.Path.Lookup(live.Object)
		if text, _ := value.(string); !timePattern.MatchString(text) || timePattern.FindString(text) != text {
			seen.owners[values.text(field.Path.String())] = content.Set(field.Managers)
		}
	}
	live.SetResourceVersion("")
	live.SetManagedFields(nil)
	blankAllocated(live, scn)
	switch live.GetKind() {
	case "CertificateSigningRequest":
		unstructured.RemoveNestedField(live.Object, "spec", "extra") // It holds the fingerprint of envtest's certificate.
	case "CustomResourceDefinition":
		sortConditions(live) // The real server's controllers race to add theirs.
	}
	return seen, cmp.Or(err, kubejson.Unmarshal([]byte(values.text(content.Render(live.Object))), &seen.content))
}

func sortConditions(of *unstructured.Unstructured) {
	status, _ := of.Object["status"].(map[string]any)
	conditions, _ := status["conditions"].([]any)
	typeOf := func(condition any) string {
		fields, _ := condition.(map[string]any)
		return fmt.Sprint(fields["type"])
	}
	slices.SortStableFunc(conditions, func(a, b any) int { return cmp.Compare(typeOf(a), typeOf(b)) })
}

// blankAllocated blanks the addresses and ports that the server chose for a Service.
func blankAllocated(service *unstructured.Unstructured, scn *scenario.Scenario) {
	if service.GetAPIVersion() != "v1" || service.GetKind() != "Service" {
		return
	}
	var asked strings.Builder
	for _, manifest := range scn.Written() {
		if manifest.GetKind() == "Service" && manifest.GetName() == service.GetName() {
			asked.WriteString(content.Render(manifest.Object["spec"]))
		}
	}
	content.EachNodePort(service, func(fields map[string]any, key string, port int64) {
		if !strings.Contains(asked.String(), fmt.Sprintf(`%q:%d`, key, port)) {
			fields[key] = "(allocated)"
		}
	})
	spec, _ := service.Object["spec"].(map[string]any)
	if address, _ := spec["clusterIP"].(string); address != "" && !strings.Contains(asked.String(), `"`+address+`"`) && address != "None" {
		spec["clusterIP"], spec["clusterIPs"] = "(allocated)", "(allocated)"
	}
}

// Differences has the authority as expected.
func Differences(expected, actual View) []reports.Mismatch {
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
			found = append(found, reports.Mismatch{Object: object, Expected: content.Existence(wanted), Actual: content.Existence(exists)})
			continue
		}
		for _, each := range content.Diff(want.content, got.content, want.shape) {
			found = append(found, reports.Mismatch{Object: object, Path: each.Path.String(), Expected: each.Expected, Actual: each.Actual})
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
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}
