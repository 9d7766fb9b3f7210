package replay

import (
	"context"
	"fmt"
	"strconv"

	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
)

// A Check is an expectation written in Go, which a step names under "checks". An error fails the step.
// Scenarios and backends that run in parallel call it from several goroutines.
type Check func(ctx context.Context, step Checked) error

// Checked is what a step came to.
type Checked struct {
	// Cluster is an administrator's, and is for reading: nothing records or follows its writes.
	Cluster *rest.Config
	// Entries are the subject's requests in the step.
	Entries []journal.Entry
	// Objects are those that the step named or changed. They must not be changed.
	Objects []Inspected
}

// missingChecks lists those that a case names and the options lack.
func missingChecks(c Case, checks map[string]Check) (missing []string) {
	for _, name := range c.Scenario.Checks() {
		if checks[name] == nil {
			missing = append(missing, strconv.Quote(name))
		}
	}
	return missing
}

func runChecks(ctx context.Context, checks map[string]Check, made *record.Step, cluster *rest.Config) (mismatches []reports.Mismatch) {
	if made.Expect == nil {
		return nil
	}
	for i, name := range made.Expect.Checks {
		if err := checks[name].call(ctx, checked(made, cluster)); err != nil {
			mismatches = append(mismatches, reports.Mismatch{Check: "checks", Line: made.Line("expect", "checks", strconv.Itoa(i)), Expected: name, Actual: err.Error()})
		}
	}
	return mismatches
}

// call takes a panic for a failure, since that is how assertion libraries end a check.
func (c Check) call(ctx context.Context, step Checked) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("it panicked: %v", value)
		}
	}()
	return c(ctx, step)
}

func checked(made *record.Step, cluster *rest.Config) Checked {
	step := Checked{Cluster: cluster}
	if made.Call != nil {
		step.Entries = made.Call.Requests
	}
	for _, each := range made.Objects {
		step.Objects = append(step.Objects, Inspected{each.Ref(), each.Began, each.After})
	}
	return step
}
