package replay_test

import (
	"testing"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/subject"
)

// BenchmarkCatalogue is for profiling. The comparisons are in cases/bench.
func BenchmarkCatalogue(b *testing.B) {
	all, err := scenarios.Catalogue()
	if err != nil {
		b.Fatal(err)
	}
	options := replay.Options{Subject: subject.Builtin(), Backends: []backend.Backend{memory.New()}}
	for b.Loop() {
		run := reports.NewRun(replay.RunAll(b.Context(), replay.Cases(all...), 1, options, replay.Progress{}))
		if run.Summary.Passed != len(run.Results) {
			b.Fatalf("%+v", run.Summary)
		}
	}
}
