package waiter

import (
	"errors"
	"fmt"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/deploy/internal/condition"
)

// A Rule judges a kind with CEL expressions. They see the object as self, and
// its apiVersion, kind, metadata, spec and status under those names. One that
// reads a missing field does not hold.
type Rule struct {
	// Ready holds once the object is ready. Empty means the built-in judgement.
	Ready string
	// Failed holds once waiting is pointless. It is optional, and outranks Ready.
	Failed string
}

// A Checker is a compiled [Rule]. It is safe for concurrent use.
type Checker struct {
	ready, failed *expression
}

type expression struct {
	source  string
	program cel.Program
}

// ruleCostLimit is the API server's own limit for one CEL expression.
const ruleCostLimit = 1_000_000

var (
	ruleFields = []string{"apiVersion", "kind", "metadata", "spec", "status"}
	errNotBool = errors.New("it does not yield a boolean")
)

// Compile checks the rule's syntax and types.
func (r Rule) Compile() (*Checker, error) {
	if r == (Rule{}) {
		return nil, errors.New("it needs a ready or a failed expression")
	}
	options := []cel.EnvOption{cel.Variable("self", cel.DynType), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings()}
	for _, name := range ruleFields {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, fmt.Errorf("set up CEL: %w", err)
	}
	var checker Checker
	if checker.ready, err = compileExpression(env, r.Ready); err != nil {
		return nil, fmt.Errorf("ready expression: %w", err)
	}
	if checker.failed, err = compileExpression(env, r.Failed); err != nil {
		return nil, fmt.Errorf("failed expression: %w", err)
	}
	return &checker, nil
}

func compileExpression(env *cel.Env, source string) (*expression, error) {
	if source == "" {
		return nil, nil
	}
	tree, issues := env.Compile(source)
	if err := issues.Err(); err != nil {
		return nil, err
	}
	if output := tree.OutputType(); !output.IsExactType(cel.BoolType) && !output.IsExactType(cel.DynType) {
		return nil, errNotBool
	}
	program, err := env.Program(tree, cel.CostLimit(ruleCostLimit))
	if err != nil {
		return nil, err
	}
	return &expression{source, program}, nil
}

func (e *expression) holds(object *unstructured.Unstructured) (bool, error) {
	variables := map[string]any{"self": object.Object}
	for _, name := range ruleFields {
		if variables[name] = object.Object[name]; variables[name] == nil {
			variables[name] = map[string]any{} // so that has(status.phase) works on a new object
		}
	}
	value, _, err := e.program.Eval(variables)
	if cancelled, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && cancelled.Cause == interpreter.CostLimitExceeded {
		return false, fmt.Errorf("it is over the cost limit of %d", ruleCostLimit)
	}
	if err != nil && object.GetKind() == "Secret" {
		return false, errors.New("it cannot be evaluated") // CEL's errors can quote values.
	}
	if err != nil {
		return false, err
	}
	holds, isBool := value.Value().(bool)
	if !isBool {
		return false, errNotBool
	}
	return holds, nil
}

// decide reports false where the rule leaves the object to the built-in judgement.
func (c *Checker) decide(object *unstructured.Unstructured) (Status, bool) {
	if c == nil {
		return Status{}, false
	}
	if status, stale := staleStatus(object); stale {
		return status, true
	}
	var headline string
	if c, found := headlineOf(condition.Of(object)); found {
		headline = "; " + c.String()
	}
	if c.failed != nil {
		if holds, err := c.failed.holds(object); holds {
			return failed("the failed rule holds: %s%s", c.failed.source, headline), true
		} else if errors.Is(err, errNotBool) {
			return failed("the failed rule is unusable: %s: %v", c.failed.source, err), true
		}
	}
	if c.ready == nil {
		return Status{}, false
	}
	switch holds, err := c.ready.holds(object); {
	case holds:
		return ready("the ready rule holds: %s", c.ready.source), true
	case errors.Is(err, errNotBool):
		return failed("the ready rule is unusable: %s: %v", c.ready.source, err), true
	case err != nil:
		return pending("the ready rule does not hold: %s: %v%s", c.ready.source, err, headline), true
	}
	return pending("the ready rule does not hold: %s%s", c.ready.source, headline), true
}
