// Package predicate evaluates the CEL expressions of scenario files.
package predicate

import (
	"errors"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
)

// maxCost is the API server's own limit for one validation rule.
const maxCost = 1_000_000

var (
	forExpectations = environment("object", "before")
	forRules        = environment("self")
)

func environment(variables ...string) func() (*cel.Env, error) {
	return sync.OnceValues(func() (*cel.Env, error) {
		options := []cel.EnvOption{cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Encoders(), ext.Sets()}
		for _, name := range variables {
			options = append(options, cel.Variable(name, cel.DynType))
		}
		return cel.NewEnv(options...)
	})
}

// A Predicate is a compiled expression over "object" and "before".
type Predicate struct {
	program cel.Program
	syntax  *cel.Ast
}

// Compile checks an expectation.
func Compile(expression string) (Predicate, error) { return compile(forExpectations, expression) }

// CheckRule checks a readiness rule, which is over "self" and is for a waiter to evaluate.
func CheckRule(expression string) error {
	_, err := compile(forRules, expression)
	return err
}

func compile(environment func() (*cel.Env, error), expression string) (Predicate, error) {
	env, err := environment()
	if err != nil {
		return Predicate{}, err
	}
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return Predicate{}, fmt.Errorf("invalid CEL at column %d: %s", first.Location.Column()+1, first.Message)
	}
	if kind := checked.OutputType().Kind(); kind != types.BoolKind && kind != types.DynKind {
		return Predicate{}, fmt.Errorf("the CEL expression gives %s, not true or false", checked.OutputType())
	}
	program, err := env.Program(checked, cel.CostLimit(maxCost))
	return Predicate{program, checked}, err
}

// Holds evaluates the predicate. before may be nil.
func (p Predicate) Holds(object, before map[string]any) (bool, error) {
	variables := map[string]any{"object": object, "before": nil}
	if before != nil {
		variables["before"] = before
	}
	value, _, err := p.program.Eval(variables)
	if cancelled, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && cancelled.Cause == interpreter.CostLimitExceeded {
		return false, fmt.Errorf("the expression is over the cost limit of %d", maxCost)
	}
	if err != nil {
		return false, err
	}
	holds, ok := value.Value().(bool)
	if !ok {
		return false, fmt.Errorf("the expression gives %s, not true or false", value.Type().TypeName())
	}
	return holds, nil
}
