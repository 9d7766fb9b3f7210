package admit

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"
)

// A compiler compiles one policy's expressions, with its variables in scope.
type compiler struct {
	*cel.CompositedCompiler
	scope cel.OptionalVariableDeclarations
}

func newCompiler(param *admissionv1.ParamKind, variables []admissionv1.Variable) (compiler, error) {
	composited, err := cel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		return compiler{}, err
	}
	c := compiler{composited, cel.OptionalVariableDeclarations{HasParams: param != nil, HasAuthorizer: true}}
	for _, variable := range variables {
		c.CompileAndStoreVariable(&validating.Variable{Name: variable.Name, Expression: variable.Expression}, c.scope, environment.StoredExpressions)
	}
	return c, nil
}

func conditions[T any](c compiler, sources []T, expression func(T) cel.ExpressionAccessor) cel.ConditionEvaluator {
	expressions := make([]cel.ExpressionAccessor, len(sources))
	for i, source := range sources {
		expressions[i] = expression(source)
	}
	return c.CompileCondition(expressions, c.scope, environment.StoredExpressions)
}

func (c compiler) matcher(name string, sources []admissionv1.MatchCondition, onFailure *admissionv1.FailurePolicyType) matchconditions.Matcher {
	if len(sources) == 0 {
		return nil
	}
	return matchconditions.NewMatcher(conditions(c, sources, func(source admissionv1.MatchCondition) cel.ExpressionAccessor {
		return (*matchconditions.MatchCondition)(&source)
	}), onFailure, "policy", "validate", name)
}

func compileValidating(source *validating.Policy) validating.Validator {
	spec := source.Spec
	c, err := newCompiler(spec.ParamKind, spec.Variables)
	if err != nil {
		return validating.NewValidator(nil, nil, nil, nil, spec.FailurePolicy, err)
	}
	matcher := c.matcher(source.Name, spec.MatchConditions, spec.FailurePolicy)
	checks := conditions(c, spec.Validations, func(v admissionv1.Validation) cel.ExpressionAccessor {
		return &validating.ValidationCondition{Expression: v.Expression, Message: v.Message, Reason: v.Reason}
	})
	annotations := conditions(c, spec.AuditAnnotations, func(a admissionv1.AuditAnnotation) cel.ExpressionAccessor {
		return &validating.AuditAnnotationCondition{Key: a.Key, ValueExpression: a.ValueExpression}
	})
	c.scope.HasAuthorizer = false
	messages := conditions(c, spec.Validations, func(v admissionv1.Validation) cel.ExpressionAccessor {
		if v.MessageExpression == "" {
			return nil
		}
		return &validating.MessageExpressionCondition{MessageExpression: v.MessageExpression}
	})
	return validating.NewValidator(checks, matcher, annotations, messages, spec.FailurePolicy, nil)
}

func compileMutating(source *mutating.Policy) mutating.PolicyEvaluator {
	spec := source.Spec
	c, err := newCompiler(spec.ParamKind, spec.Variables)
	if err != nil {
		return mutating.PolicyEvaluator{Error: err}
	}
	evaluator := mutating.PolicyEvaluator{CompositedCompiler: c.CompositedCompiler, Matcher: c.matcher(source.Name, spec.MatchConditions, spec.FailurePolicy)}
	c.scope.HasPatchTypes = true
	add := func(patcher func(cel.MutatingEvaluator) patch.Patcher, expression cel.ExpressionAccessor) {
		evaluator.Mutators = append(evaluator.Mutators, patcher(c.CompileMutatingEvaluator(expression, c.scope, environment.StoredExpressions)))
	}
	// Validation has made sure that each mutation has exactly one of the two.
	for _, mutation := range spec.Mutations {
		if mutation.JSONPatch != nil {
			add(patch.NewJSONPatcher, &patch.JSONPatchCondition{Expression: mutation.JSONPatch.Expression})
		} else {
			add(patch.NewApplyConfigurationPatcher, &patch.ApplyConfigurationCondition{Expression: mutation.ApplyConfiguration.Expression})
		}
	}
	return evaluator
}
