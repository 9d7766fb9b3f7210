package replay

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/judge"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// An Inspection is the state of a replay after a step. Only Result has its Secret values masked.
type Inspection struct {
	Case Case
	// Step indexes the steps of the scenario and of the result.
	Step   int
	Result reports.Result
	// Cluster leads past the journal and the controllers. It is nil if no step has needed a cluster yet.
	Cluster *rest.Config
	// Entries are the subject's requests in the step.
	Entries []journal.Entry
	// Objects are those that the step named or changed. They must not be changed.
	Objects []Inspected
	// Breach is the law that the step broke, with Options.Laws.
	Breach *judge.Breach
}

// Inspected is an object before and after a step, and nil where it did not exist.
// Its namespace is empty only if its kind has none, or is unknown.
type Inspected struct {
	Ref           scenario.Ref
	Before, After *unstructured.Unstructured
}

func inspection(c Case, step int, result reports.Result, cluster *rest.Config, made *record.Step, verdict judge.Verdict) Inspection {
	seen := checked(made, cluster)
	return Inspection{Case: c, Step: step, Result: result, Cluster: cluster, Entries: seen.Entries, Objects: seen.Objects, Breach: verdict.Breach}
}
