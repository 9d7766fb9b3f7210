package replay

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/reports"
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
	// Objects are all that a step has named, or the subject has written, so far. They must not be changed.
	Objects []Inspected
}

// Inspected is an object before and after a step, and nil where it did not exist.
// Its namespace is empty only if its kind has none, or is unknown.
type Inspected struct {
	Ref           scenario.Ref
	Before, After *unstructured.Unstructured
}

func (s *stage) inspection(step int, result reports.Result) Inspection {
	seen := Inspection{Case: s.Case, Step: step, Result: result, Entries: s.current.entries}
	if s.cluster == nil {
		return seen
	}
	seen.Cluster = s.config()
	for _, object := range sortedIDs(s.world.objects) {
		if !s.world.background[object] {
			seen.Objects = append(seen.Objects, Inspected{object.ref(s.world.versions[object]), s.current.began[object], s.world.objects[object]})
		}
	}
	return seen
}
