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
	"sync"
	"time"

	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/reduce"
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
	// Kubernetes is a version from "1.34" to "1.37". One process answers for one. Default: $APPLYSIM_KUBERNETES, or else the latest.
	Kubernetes string
	// Profiles, if set, keep only the cases that are in one of them.
	Profiles []scenarios.Profile
	// Select, if set, keeps only the cases for which it is true.
	Select func(replay.Case) bool
	// Baseline is a file of known failures, which are skipped instead of failed.
	Baseline string
	// SaveBaseline is a file in which to record the suite's failures when it ends. With no Baseline, they are skipped at once.
	SaveBaseline string
	// Reports are written when the suite ends. Each is FORMAT=FILE, as in "junit=report.xml".
	Reports []string
	// Reactors is called before each run of the subject, and may prepend reactors to its journal.
	Reactors func(*clienttesting.Fake)
	// Checks are expectations written in Go, which steps name under "checks". Each must be named.
	Checks map[string]replay.Check
}

// A runner is a suite whose files have been read.
type runner struct {
	Suite
	cases    []replay.Case
	targets  []reports.Target
	baseline *reports.Baseline
	options  replay.Options
	// noServer is why the real server cannot be used, if it cannot.
	noServer error
	began    time.Time

	mutex sync.Mutex
	// results are those of each case that has run.
	results map[replay.Case][]reports.Result
}

func (s Suite) load() (*runner, error) {
	r := &runner{Suite: s, began: time.Now(), results: map[replay.Case][]reports.Result{}, options: replay.Options{Subject: s.Subject, Reactors: s.Reactors, Checks: s.Checks}}
	r.Backend = cmp.Or(s.Backend, Memory)
	if !slices.Contains([]Backend{Memory, Envtest, Both}, r.Backend) {
		return nil, fmt.Errorf("backend %q is not memory, envtest or both", s.Backend)
	}
	if s.Kubernetes != "" {
		release, err := backend.ParseRelease(s.Kubernetes)
		if err == nil {
			_, err = backend.Ask(release)
		}
		if err != nil {
			return nil, err
		}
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
	if r.cases, err = s.choose(replay.Cases(loaded...)); err != nil {
		return nil, err
	}
	if err := r.openFiles(loaded); err != nil {
		return nil, err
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

func (s Suite) choose(all []replay.Case) ([]replay.Case, error) {
	profileOf := func(c replay.Case) scenarios.Profile { return scenarios.ProfileOf(c.Scenario, c.Strategy) }
	chosen := slices.DeleteFunc(all, func(c replay.Case) bool {
		return len(s.Profiles) > 0 && !slices.Contains(s.Profiles, profileOf(c)) || s.Select != nil && !s.Select(c)
	})
	for _, profile := range s.Profiles {
		if err := profile.Check(); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(chosen, func(c replay.Case) bool { return profileOf(c) == profile }) {
			return nil, fmt.Errorf("the suite selects no case of the profile %s", profile)
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("the suite selects no case")
	}
	return chosen, nil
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
	baseline, explanation := r.baselineFor(run), ""
	for i := range run.Results {
		if i == 0 && reduce.Applies(baseline.Mark(run.Results[i])) {
			run.Results[i].Example = reduce.Example(ctx, c.Scenario, run.Results[i], r.options)
		}
		if r.options.Subject.Name == subject.Builtin().Name {
			run.Results[i].Repeat = c.Command(string(r.Backend))
		}
		explanation += reports.Explain(run.Results[i])
	}
	r.mutex.Lock()
	r.results[c] = run.Results
	r.mutex.Unlock()
	switch verdict := reports.Judge(run, baseline); {
	case len(verdict.Failures)+len(verdict.Unsupported)+run.Summary.Errored > 0:
		t.Fatalf("%s", explanation)
	case verdict.Passed < len(run.Results):
		t.Skipf("%s", explanation)
	case len(verdict.Fixed) > 0:
		t.Logf("%s passes now; take it out of %s", c.Scenario.Name, r.Baseline)
	}
}

func (r *runner) close() error {
	var faults []error
	for _, each := range r.options.Backends {
		faults = append(faults, each.Close())
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var results []reports.Result
	anyPassed := false
	for _, c := range r.cases {
		own := r.results[c]
		results, anyPassed = append(results, own...), anyPassed || len(own) > 0 && reports.NewRun(own).Summary.Passed == len(own)
	}
	if len(r.results) == len(r.cases) && !anyPassed {
		faults = append(faults, errors.New("no case of the suite passed"))
	}
	return errors.Join(append(faults, r.writeFiles(results))...)
}
