// Mutants measures the catalogue against flaws that are drawn at random, and lists those that it misses.
// Run it in the root of the repository. docs/catalogue.md has the method and the score.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
)

type settings struct {
	seed   uint64
	count  int
	byPath bool
	ledger string
}

func main() {
	s := settings{ledger: "scenarios/round-trip/coverage.tsv"}
	flag.Uint64Var(&s.seed, "seed", 1, "the same seed draws the same mutants")
	flag.IntVar(&s.count, "count", 500, "how many mutants to draw")
	flag.BoolVar(&s.byPath, "by-path", false, "confine each mutant to one path of one kind, instead of one field of a type")
	flag.Parse()
	klog.SetLogger(logr.Discard())
	if err := s.run(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func (s settings) run(ctx context.Context, out io.Writer) error {
	catalogue, err := scenarios.Catalogue()
	if err != nil {
		return err
	}
	ledger, err := os.ReadFile(s.ledger)
	if err != nil {
		return err
	}
	clusters := memory.New()
	defer clusters.Close()
	cluster, err := clusters.Start(ctx, backend.Options{})
	if err != nil {
		return err
	}
	kinds, err := apischema.Read(cluster.Config())
	if err != nil {
		return err
	}
	g := newGenerator(s.seed, kinds, string(ledger), catalogue)
	g.byPath = s.byPath
	t := newTrial(clusters, catalogue)
	drawn, caught := map[string]int{}, map[string]int{}
	for range s.count {
		m := g.next()
		fate, err := t.fateOf(ctx, m)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		way, _, _ := strings.Cut(m.name, " ")
		for _, row := range []string{way, "total"} {
			if drawn[row]++; fate == wasCaught {
				caught[row]++
			}
		}
		if fate != wasCaught {
			fmt.Fprintf(out, "%s: %s\n", fate, m.name)
		}
	}
	for _, row := range slices.Sorted(maps.Keys(drawn)) {
		fmt.Fprintf(out, "%-6s %d of %d caught (%.1f%%)\n", row, caught[row], drawn[row], 100*float64(caught[row])/float64(drawn[row]))
	}
	return nil
}

type fate string

const (
	wasCaught fate = "caught"
	survived  fate = "survived"
	// unreached is a survivor that changes no manifest of the catalogue.
	unreached fate = "survived, changing nothing"
)

// A trial replays mutants until one scenario fails.
type trial struct {
	clusters backend.Backend
	cases    []replay.Case
}

// newTrial takes the server-side runs, the smallest first, which keeps the score a lower bound and quick to find.
// It leaves out scenarios with faults, which a mutant might fail merely by making other requests.
func newTrial(clusters backend.Backend, catalogue []*scenario.Scenario) trial {
	cases := slices.DeleteFunc(replay.Cases(catalogue...), func(c replay.Case) bool {
		return c.Strategy != scenario.ServerSide || slices.ContainsFunc(c.Scenario.Steps, func(step scenario.Step) bool { return step.Fault != nil })
	})
	slices.SortStableFunc(cases, func(a, b replay.Case) int { return cmp.Compare(len(a.Scenario.Written()), len(b.Scenario.Written())) })
	return trial{clusters, cases}
}

func (t trial) fateOf(ctx context.Context, m mutant) (fate, error) {
	end := unreached
	for _, c := range t.cases {
		if !m.affects(c.Scenario) {
			continue
		}
		switch result := replay.Run(ctx, c, replay.Options{Subject: m.subject(), Backends: []backend.Backend{t.clusters}})[0]; result.Status {
		case reports.Failed:
			return wasCaught, nil
		case reports.Errored:
			return "", fmt.Errorf("a fault of the harness: %s", reports.Explain(result))
		}
		end = survived
	}
	return end, nil
}
