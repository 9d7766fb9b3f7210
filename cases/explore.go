package cases

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/explore"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/upgrade"
)

// An Exploration is what "applysim explore" does, from a Go test and in memory.
type Exploration struct {
	Subject subject.Subject
	// Manifests are files, folders or kustomizations to generate scenarios over. An operator needs its CRD and a resource.
	Manifests []string
	// Seed and Count say which scenarios to generate. Default: the first 100 of seed 1.
	Seed  uint64
	Count int
	// Paths, if set, are scenarios to replay with each fault at each request, in place of generated ones.
	Paths []string
	// Folder is where the first failure is saved, as a scenario. Default: findings.
	Folder string
}

// Explore fails the test with the first failure that it finds, or if nothing passed.
func Explore(t testing.TB, e Exploration) {
	t.Helper()
	clusters := memory.New()
	found, err := e.run(t, explore.Options{
		Subject: e.Subject, Backends: []backend.Backend{clusters}, Parallel: runtime.GOMAXPROCS(0),
		MaxFindings: 1, Shrinks: explore.DefaultShrinks, Folder: cmp.Or(e.Folder, "findings"),
	})
	if err := errors.Join(err, clusters.Close()); err != nil {
		t.Fatal(err)
	}
	verdict := reports.Judge(reports.NewRun(found.Results), nil)
	for _, result := range slices.Concat(verdict.Errors, verdict.Failures, verdict.Unsupported) {
		t.Error(reports.Explain(result))
	}
	if verdict.Passed == 0 && !t.Failed() {
		t.Error(verdict)
	}
	t.Log(found.Tally)
}

func (e Exploration) run(t testing.TB, options explore.Options) (explore.Outcome, error) {
	if len(e.Paths) > 0 {
		if len(e.Manifests) > 0 || e.Seed != 0 || e.Count != 0 {
			return explore.Outcome{}, errors.New("an Exploration with Paths generates nothing, so it takes no Manifests, Seed or Count")
		}
		loaded, err := scenario.Load(e.Paths...)
		if err != nil {
			return explore.Outcome{}, err
		}
		return explore.Systematic(t.Context(), replay.Cases(loaded...), options)
	}
	generation := explore.Generation{Seed: cmp.Or(e.Seed, 1), Count: cmp.Or(e.Count, 100)}
	for _, path := range e.Manifests {
		manifests, err := upgrade.Read(path, nil)
		if err != nil {
			return explore.Outcome{}, err
		}
		generation.Manifests = append(generation.Manifests, manifests...)
	}
	return explore.Random(t.Context(), generation, options)
}
