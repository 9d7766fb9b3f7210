// Package cases runs scenario files under go test, as Ginkgo specs or as plain
// subtests, and offers Gomega matchers for ownership, conflicts and readiness.
package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// Backend says where a suite runs.
type Backend string

// The backends. Where the real server's binaries are missing, its cases are
// skipped, or fail if APPLYSIM_REQUIRE_ENVTEST is 1.
const (
	Memory  Backend = "memory"
	Envtest Backend = "envtest"
	// Both also fails a case on any difference between the two.
	Both Backend = "both"
)

// A Suite is scenarios and what to run them against. The zero value is the
// catalogue, against the built-in subject, in memory.
//
// It is judged as "applysim run" judges: an unsupported scenario is skipped if
// it is optional and fails if it is required, and a suite in which nothing can pass fails.
type Suite struct {
	// Paths are scenario files, and folders to search for them. Default: the catalogue.
	Paths   []string
	Subject subject.Subject
	Backend Backend
	// Select, if set, keeps only the cases for which it is true.
	Select func(replay.Case) bool
	// Baseline is a file of known failures, which are skipped instead of failed.
	Baseline string
	// Reactors is called before each run of the subject, and may prepend reactors to its journal.
	Reactors func(*clienttesting.Fake)
	// Checks are expectations written in Go, which steps name under "checks". Each must be named.
	Checks map[string]replay.Check
}

// A runner is a suite whose files have been read.
type runner struct {
	Suite
	cases    []replay.Case
	baseline *reports.Baseline
	options  replay.Options
	// noServer is why the real server cannot be used, if it cannot.
	noServer error
	// judged counts the cases that have run, and passed those that passed.
	judged, passed atomic.Int64
}

func (s Suite) load() (*runner, error) {
	r := &runner{Suite: s, options: replay.Options{Subject: s.Subject, Reactors: s.Reactors, Checks: s.Checks}}
	r.Backend = cmp.Or(s.Backend, Memory)
	if !slices.Contains([]Backend{Memory, Envtest, Both}, r.Backend) {
		return nil, fmt.Errorf("backend %q is not memory, envtest or both", s.Backend)
	}
	if who := s.Subject; who.Name == "" && who.Applier == nil && who.Merger == nil && who.Waiter == nil {
		r.options.Subject = subject.Builtin()
	} else if who.Name == "" {
		return nil, errors.New("the subject needs a Name")
	}
	load := scenarios.Catalogue
	if len(s.Paths) > 0 {
		load = func() ([]*scenario.Scenario, error) { return scenario.Load(s.Paths...) }
	}
	loaded, err := load()
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Checks)) {
		if !slices.ContainsFunc(loaded, func(each *scenario.Scenario) bool { return slices.Contains(each.Checks(), name) }) {
			return nil, fmt.Errorf("the check %q would never run: no step names it under \"checks\"", name)
		}
	}
	r.cases = slices.DeleteFunc(replay.Cases(loaded...), func(c replay.Case) bool { return s.Select != nil && !s.Select(c) })
	if len(r.cases) == 0 {
		return nil, errors.New("the suite selects no case")
	}
	if s.Baseline != "" {
		if r.baseline, err = reports.ReadBaseline(s.Baseline); err != nil {
			return nil, err
		}
	}
	if r.Backend != Envtest {
		r.options.Backends = append(r.options.Backends, memory.New())
	}
	if r.Backend != Memory {
		var server backend.Backend
		if server, r.noServer = envtest.New(envtest.Options{}); r.noServer == nil {
			r.options.Backends = append(r.options.Backends, server)
		}
	}
	return r, nil
}

// test is what testing.T and GinkgoT() have in common.
type test interface {
	envtest.T
	Logf(format string, args ...any)
}

func (r *runner) replay(ctx context.Context, t test, c replay.Case) {
	t.Helper()
	if r.noServer != nil {
		envtest.Require(t)
		t.Fatalf("%v", r.noServer)
	}
	run := reports.NewRun(replay.Run(ctx, c, r.options))
	explanation := ""
	for i := range run.Results {
		if r.options.Subject.Name == subject.Builtin().Name {
			run.Results[i].Repeat = c.Command(string(r.Backend))
		}
		explanation += reports.Explain(run.Results[i])
	}
	r.judged.Add(1)
	switch verdict := reports.Judge(run, r.baseline); {
	case len(verdict.Failures)+len(verdict.Unsupported)+run.Summary.Errored > 0:
		t.Fatalf("%s", explanation)
	case verdict.Passed < len(run.Results):
		t.Skipf("%s", explanation)
	case len(verdict.Mended) > 0:
		t.Logf("%s passes now; take it out of %s", c.Scenario.Name, r.Baseline)
	}
	r.passed.Add(1)
}

func (r *runner) close() error {
	var faults []error
	for _, each := range r.options.Backends {
		faults = append(faults, each.Close())
	}
	if r.judged.Load() == int64(len(r.cases)) && r.passed.Load() == 0 {
		faults = append(faults, errors.New("no case of the suite passed"))
	}
	return errors.Join(faults...)
}
