// Matrix replays the catalogue against our own subject and its peers, and writes the conformance page.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/applysim/applysim/cases/peers"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

type settings struct {
	backend, subject, name  string
	failedIn, page, results string
	from                    string
	parallel                int
}

func main() {
	var s settings
	flag.StringVar(&s.backend, "backend", "memory", "memory or envtest")
	flag.StringVar(&s.subject, "subject", "*", "only the subjects that match this `pattern`")
	flag.StringVar(&s.name, "name", "*", "only the scenarios that match this `pattern`")
	flag.StringVar(&s.failedIn, "failed-in", "", "only the cases that failed in this `file` of results, to confirm them on another backend")
	flag.StringVar(&s.from, "from", "", "replay nothing, and take the results from this `file`")
	flag.StringVar(&s.page, "page", "", "write the conformance page to this `file`")
	flag.StringVar(&s.results, "json", "", "write every result, with its journal, to this `file`")
	// Twice the processors, because a paced wait is mostly idle.
	flag.IntVar(&s.parallel, "parallel", min(2*runtime.GOMAXPROCS(0), 8), "how many scenarios to replay at once")
	flag.Parse()
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := s.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func (s settings) run(ctx context.Context) error {
	if s.page != "" && (s.subject != "*" || s.name != "*" || s.failedIn != "") {
		return errors.New("the page is of every subject and scenario: leave out -page, or -subject, -name and -failed-in")
	}
	for _, file := range []string{s.page, s.results} {
		if err := (reports.Target{Format: reports.JSON, Path: file}).Check(); file != "" && err != nil {
			return err
		}
	}
	catalogue, err := scenarios.Catalogue()
	if err != nil {
		return err
	}
	results, err := s.replay(ctx, catalogue)
	if err != nil {
		return err
	}
	run := reports.NewRun(results)
	if s.results != "" {
		if err := (reports.Target{Format: reports.JSON, Path: s.results}).Write(run); err != nil {
			return err
		}
	}
	for _, result := range results {
		if result.Status == reports.Errored {
			return fmt.Errorf("%d results are faults of the harness. The first:\n%s", run.Summary.Errored, reports.Explain(result))
		}
	}
	if s.page == "" {
		return nil
	}
	page, err := pageOf(run, catalogue, findings)
	if err != nil {
		return err
	}
	return os.WriteFile(s.page, page, 0o644)
}

func (s settings) replay(ctx context.Context, catalogue []*scenario.Scenario) ([]reports.Result, error) {
	if s.from != "" {
		saved, err := reports.Read(s.from)
		return saved.Results, err
	}
	cases := slices.DeleteFunc(replay.Cases(catalogue...), func(c replay.Case) bool { return !matches(s.name, c.Scenario.Name) })
	all, err := subjects(ctx)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(each subject.Subject) bool { return !matches(s.subject, each.Name) })
	if len(cases) == 0 || len(all) == 0 {
		return nil, errors.New("-subject and -name leave nothing to replay")
	}
	var earlier reports.Run
	if s.failedIn != "" {
		if earlier, err = reports.Read(s.failedIn); err != nil {
			return nil, err
		}
	}
	on, err := openBackend(s.backend)
	if err != nil {
		return nil, err
	}
	var results []reports.Result
	for _, each := range all {
		began := time.Now()
		chosen := slices.DeleteFunc(slices.Clone(cases), func(c replay.Case) bool { return s.failedIn != "" && !failed(earlier, each, c) })
		own := s.replayOne(ctx, each, chosen, on)
		fmt.Printf("%s %s: %+v in %s\n", each.Name, each.Version, reports.NewRun(own).Summary, time.Since(began).Round(time.Second))
		results = append(results, own...)
	}
	return results, errors.Join(ctx.Err(), on.Close())
}

// replayOne gives each case to the form of the subject that can take part in it.
func (s settings) replayOne(ctx context.Context, who subject.Subject, cases []replay.Case, on backend.Backend) (results []reports.Result) {
	// An applier that cannot set the stage for a wait is taken away, so that the harness does it and the waiter is still tried.
	waiter, deployer := who, who
	waiter.Applier = nil
	if strings.HasPrefix(who.Name, "helm") {
		deployer = subject.HelmAtomic(who)
		deployer.Name = who.Name
	}
	var whole, waits, deploys []replay.Case
	for _, c := range cases {
		switch {
		case scenarios.ProfileOf(c.Scenario, c.Strategy) == scenarios.DeployScript:
			deploys = append(deploys, c)
		case who.Applier != nil && c.Strategy == scenario.ServerSide && !who.Has(scenario.Feature(c.Strategy)):
			waits = append(waits, c)
		default:
			whole = append(whole, c)
		}
	}
	run := func(as subject.Subject, these []replay.Case) []reports.Result {
		return replay.RunAll(ctx, these, s.parallel, replay.Options{Subject: as, Backends: []backend.Backend{on}}, replay.Progress{})
	}
	return slices.Concat(run(who, whole), run(waiter, waits), run(deployer, deploys))
}

func failed(run reports.Run, who subject.Subject, c replay.Case) bool {
	return slices.ContainsFunc(run.Results, func(result reports.Result) bool {
		return result.Status == reports.Failed && result.Subject == who.Name && result.Scenario == c.Scenario.Name && result.Strategy == string(c.Strategy)
	})
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}

func openBackend(name string) (backend.Backend, error) {
	switch name {
	case "memory":
		return memory.New(), nil
	case "envtest":
		return envtest.New(envtest.Options{})
	}
	return nil, fmt.Errorf("-backend %q is not memory or envtest", name)
}

// subjects takes the Helm 3 in PATH, and then the kubectl and the Helm 4 that "applysim setup" pins, whichever others are installed.
func subjects(ctx context.Context) ([]subject.Subject, error) {
	helm3, err := subject.Helm3(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"kubectl", "helm"} {
		program, err := envtest.Binary(name)
		if err != nil {
			return nil, err
		}
		if err := os.Setenv("PATH", filepath.Dir(program)+string(filepath.ListSeparator)+os.Getenv("PATH")); err != nil {
			return nil, err
		}
	}
	kubectl, err := subject.Kubectl(ctx)
	if err != nil {
		return nil, err
	}
	helm, err := subject.Helm(ctx)
	return []subject.Subject{subject.Builtin(), kubectl, helm, helm3, peers.Flux(), peers.CLIUtils(), peers.Kstatus()}, err
}
