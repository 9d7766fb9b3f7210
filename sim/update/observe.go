package update

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// A run is all that was seen of one strategy.
type run struct {
	replay.Case
	results []reports.Result
	manager string
	// objects are those of the authority among the backends, after each step.
	objects map[int][]replay.Inspected
	// merged holds the subject's answer to each merge, by its inputs. Both are JSON.
	merged sync.Map
	hider  *strings.Replacer
}

func observe(ctx context.Context, scn *scenario.Scenario, options replay.Options) (runs []*run) {
	for _, c := range replay.Cases(scn) {
		r := &run{Case: c, manager: options.Subject.Manager(), objects: map[int][]replay.Inspected{}}
		own := options
		own.KeepGoing = true
		own.Inspect = func(_ context.Context, seen replay.Inspection) {
			if seen.Result.Backend == options.Backends[len(options.Backends)-1].Name() {
				r.objects[seen.Step] = seen.Objects
			}
		}
		if merger := options.Subject.Merger; merger != nil {
			own.Subject.Merger = subject.MergerFunc(func(request subject.MergeRequest) (scenario.Content, error) {
				inputs := mergeInputs(request.Recorded, request.Desired, request.Live)
				result, err := merger.Merge(request)
				if err == nil {
					r.merged.Store(inputs, content.Render(result))
				}
				return result, err
			})
		}
		r.results = replay.Run(ctx, c, own)
		r.hider = content.Hider(r.secrets())
		runs = append(runs, r)
	}
	return runs
}

func mergeInputs(recorded, desired, live scenario.Content) string {
	return content.Render([]any{recorded, desired, live})
}

func resultsOf(runs []*run) (results []reports.Result) {
	for _, each := range runs {
		results = append(results, each.results...)
	}
	return results
}

func (r *run) secrets() (secrets []scenario.Content) {
	objects := r.Scenario.Written()
	for _, step := range r.objects {
		for _, object := range step {
			objects = append(objects, object.After)
		}
	}
	for _, object := range objects {
		if object != nil && content.IsSecret(object) {
			secrets = append(secrets, object.Object)
		}
	}
	return secrets
}

// expectationChecks are the checks whose mismatches an update may approve. Any other, known or not, is a fault of the subject or of a backend.
var expectationChecks = []string{
	"outcomes", "error", "error.class", "error.fields", "error.conflicts", "verdict", "elapsed", "reason", "result",
	"exists", "match", "absent", "owners", "cel",
}

// authorsChecks are expectations that cannot be worked out from what happened.
var authorsChecks = []string{"error.code", "error.reason", "error.message", "selected", "always", "warnings", "maxWrites", "checks"}

func (r *run) unapprovable() (faults []error) {
	for _, result := range r.results {
		if result.Status != reports.Passed && result.Status != reports.Failed || result.Reason != "" {
			faults = append(faults, r.errorf(0, "with %s the scenario did not run to its end: %s", r.Strategy, result.Reason))
		}
		for _, step := range result.Steps {
			for _, mismatch := range step.Mismatches {
				if slices.Contains(authorsChecks, mismatch.Check) {
					faults = append(faults, r.errorf(mismatch.Line, "%q does not hold, and only the scenario's author knows what it should be; change this by hand", mismatch.Check))
				} else if !slices.Contains(expectationChecks, mismatch.Check) {
					faults = append(faults, r.errorf(mismatch.Line, "the check %q failed, which --update never accepts", mismatch.Check))
				}
			}
		}
	}
	return faults
}

func (r *run) errorf(line int, format string, args ...any) error {
	return &scenario.Error{File: r.Scenario.File(), Line: line, Cause: fmt.Sprintf(format, args...)}
}

// A moment is one step of a run.
type moment struct {
	*run
	step   scenario.Step
	record reports.Step
	seen   []replay.Inspected
}

func (r *run) at(step int) moment {
	return moment{r, r.Scenario.Steps[step], r.results[len(r.results)-1].Steps[step], r.objects[step]}
}

func (m moment) object(name string) replay.Inspected {
	ref, _ := m.Scenario.Ref(name)
	for _, each := range m.seen {
		if sameObject(each.Ref, ref) {
			return each
		}
	}
	return replay.Inspected{}
}

// spelling is how the scenario must write a name from a report, which leaves out some groups.
func (m moment) spelling(reported string) (name string, ok bool) {
	if _, err := m.Scenario.Ref(reported); err == nil {
		return reported, true
	}
	var candidates []string
	for _, each := range m.seen {
		if name := m.Scenario.NameOf(each.Ref); each.Ref.String() == reported && m.record.Outcomes[name] == "" {
			candidates = append(candidates, name)
		}
	}
	if len(candidates) != 1 {
		return reported, false
	}
	return candidates[0], true
}

// sameObject takes one reference from the cluster, whose namespace is empty only if its kind has none.
func sameObject(stored, named scenario.Ref) bool {
	return stored.GroupKind() == named.GroupKind() && stored.Name == named.Name &&
		(stored.Namespace == "" || stored.Namespace == cmp.Or(named.Namespace, scenario.DefaultNamespace))
}

func (m moment) shape(object *unstructured.Unstructured) fieldmanager.Shape {
	kind := object.GroupVersionKind()
	schema, err := fieldmanager.SchemaFor(kind)
	if crd := m.Scenario.CRD(kind.GroupKind()); err != nil && crd != nil {
		schema, err = fieldmanager.SchemaFromCRD(crd, kind.Version)
	}
	if err != nil {
		schema = fieldmanager.Schemaless(kind)
	}
	return schema.Root()
}

// mergeResult is nil if the merge failed. It is not safe if it holds a Secret's value.
func (m moment) mergeResult() (result scenario.Content, safe bool) {
	merge := m.step.Merge
	stored, _ := m.merged.Load(mergeInputs(merge.Recorded, merge.Desired, merge.Live))
	encoded, _ := stored.(string)
	if len(m.record.Errors) == 0 {
		result, _ = decoded(encoded).(scenario.Content)
	}
	return result, merge.Desired["kind"] != "Secret" && m.hider.Replace(encoded) == encoded
}

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// reveals says whether writing a value of an object, given as JSON, would write a Secret's.
func (m moment) reveals(object *unstructured.Unstructured, path, value string) bool {
	return m.hider.Replace(value) != value ||
		content.IsSecret(object) && (strings.HasPrefix(path, ".data") || strings.Contains(path+value, lastApplied))
}

func (m moment) shown(manager string) string {
	if manager == m.manager {
		return scenario.SubjectManager
	}
	return manager
}

func decoded(encoded string) (value any) {
	_ = kubejson.Unmarshal([]byte(encoded), &value) // What is not JSON stays nil.
	return value
}
