package predicate

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
)

// A Read is a place in the object that an expression reads.
type Read struct {
	// Before says that it is read from the object as it was before the step.
	Before bool
	Steps  []Step
	// Optional marks a read that is no error if nothing is there, such as has(object.a) or object.?a.
	Optional bool
	// These hold the literals that the value is compared with, and that are looked for among its members and in its text.
	Equals, Contains, Substrings []any
}

// A Step is a field or a map key, or else an item: one at an index, or each in turn.
type Step struct {
	Name   string
	IsItem bool
}

// Reads lists what the expression reads by literal names.
func (p Predicate) Reads() []Read {
	var found reads
	found.visit(p.syntax.NativeRep().Expr(), scope{"object": {}, "before": {Before: true}})
	return found
}

// Places gives the fields whose values the expression uses, each by its names down to the first list.
func (p Predicate) Places() (places [][]string) {
	all := p.Reads()
	for i, read := range all {
		// A selection comes straight after what it selects from.
		if i+1 < len(all) && len(all[i+1].Steps) == len(read.Steps)+1 && slices.Equal(all[i+1].Steps[:len(read.Steps)], read.Steps) {
			continue
		}
		var names []string
		for _, step := range read.Steps {
			if step.IsItem {
				break
			}
			names = append(names, step.Name)
		}
		places = append(places, names)
	}
	return places
}

// ComparesWithItself reports whether some comparison has the same selection on both sides.
func (p Predicate) ComparesWithItself() bool {
	root := ast.NavigateAST(p.syntax.NativeRep())
	return slices.ContainsFunc(ast.MatchDescendants(root, ast.FunctionMatcher(operators.Equals)), func(call ast.NavigableExpr) bool {
		sides := call.AsCall().Args()
		left, known := selection(sides[0])
		right, _ := selection(sides[1])
		return known && left == right
	})
}

func selection(e ast.Expr) (string, bool) {
	switch {
	case e.Kind() == ast.IdentKind:
		return e.AsIdent(), true
	case e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly():
		operand, known := selection(e.AsSelect().Operand())
		return operand + "." + e.AsSelect().FieldName(), known
	}
	return "", false
}

// A scope holds the variables that stand for a part of the object.
type scope map[string]Read

type reads []Read

func (r Read) then(step Step, optional bool) Read {
	return Read{Before: r.Before, Steps: append(slices.Clip(r.Steps), step), Optional: r.Optional || optional}
}

// visit notes the reads in an expression, and returns the one that it stands for as a whole, if any.
func (found *reads) visit(e ast.Expr, variables scope) (read Read, isRead bool) {
	switch e.Kind() {
	case ast.IdentKind:
		read, isRead = variables[e.AsIdent()]
	case ast.SelectKind:
		if read, isRead = found.visit(e.AsSelect().Operand(), variables); isRead {
			read = read.then(Step{Name: e.AsSelect().FieldName()}, e.AsSelect().IsTestOnly())
		}
		if isRead && e.AsSelect().IsTestOnly() {
			*found = append(*found, read)
			return Read{}, false
		}
	case ast.CallKind:
		read, isRead = found.visitCall(e.AsCall(), variables)
	case ast.ComprehensionKind:
		loop, inner := e.AsComprehension(), maps.Clone(variables)
		delete(inner, loop.IterVar())
		if over, known := found.visit(loop.IterRange(), variables); known {
			over.Optional = false
			inner[loop.IterVar()] = over.then(Step{IsItem: true}, false)
		}
		for _, part := range []ast.Expr{loop.AccuInit(), loop.LoopStep(), loop.Result()} {
			found.visit(part, inner)
		}
	case ast.ListKind:
		for _, item := range e.AsList().Elements() {
			found.visit(item, variables)
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			found.visit(entry.AsMapEntry().Key(), variables)
			found.visit(entry.AsMapEntry().Value(), variables)
		}
	}
	if isRead {
		*found = append(*found, read)
	}
	return read, isRead
}

func (found *reads) visitCall(call ast.CallExpr, variables scope) (Read, bool) {
	args := call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	operands := map[int]Read{}
	for i, arg := range args {
		if read, isRead := found.visit(arg, variables); isRead {
			operands[i] = read
		}
	}
	for i := range args {
		read, isRead := operands[i]
		if !isRead || len(args) != 2 {
			continue
		}
		other, function := args[1-i], call.FunctionName()
		switch name, isName := literal(other).(string); {
		case function == operators.Equals || function == operators.NotEquals:
			read.Equals = literals(other)
		case function == operators.In && i == 1:
			read.Contains = literals(other)
		case function == operators.In && other.Kind() == ast.ListKind:
			read.Equals = literals(other.AsList().Elements()...)
		case slices.Contains([]string{overloads.Contains, overloads.StartsWith, overloads.EndsWith, overloads.Matches}, function) && i == 0:
			read.Substrings = literals(other)
		case function == "orValue" && i == 0:
			return read, true
		case i == 0 && literal(other) != nil && slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, function):
			return read.then(Step{Name: name, IsItem: !isName}, function != operators.Index), true
		}
		*found = append(*found, read)
	}
	return Read{}, false
}

// literal is nil for null, and for what is no literal.
func literal(e ast.Expr) any {
	if e.Kind() != ast.LiteralKind || e.AsLiteral() == types.NullValue {
		return nil
	}
	return e.AsLiteral().Value()
}

func literals(all ...ast.Expr) (values []any) {
	for _, e := range all {
		if value := literal(e); value != nil {
			values = append(values, value)
		}
	}
	return values
}
