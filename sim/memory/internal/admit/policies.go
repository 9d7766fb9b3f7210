package admit

import (
	"context"
	"fmt"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/apiserver/pkg/features"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubernetes/pkg/kubeapiserver/admission/exclusion"
)

// policies runs a kind of admission policy on upstream's dispatcher.
// Upstream's plugins would load a policy up to a second late, and log.
type policies struct {
	*admission.Handler
	cluster Cluster
}

type mutatingPolicies struct {
	policies
	compiled compiled[*mutating.Policy, mutating.PolicyEvaluator]
}

type validatingPolicies struct {
	policies
	compiled compiled[*validating.Policy, validating.Validator]
}

func newMutatingPolicies(cluster Cluster) (admission.Interface, error) {
	p := &mutatingPolicies{policies: policies{admission.NewHandler(admission.Create, admission.Update), cluster}}
	p.compiled.compile = compileMutating
	return p, nil
}

func newValidatingPolicies(cluster Cluster) (admission.Interface, error) {
	p := &validatingPolicies{policies: policies{admission.NewHandler(admission.Create, admission.Update, admission.Delete), cluster}}
	p.compiled.compile = compileValidating
	return p, nil
}

func exempt(a admission.Attributes) bool {
	resource := a.GetResource().GroupResource()
	isWebhook := resource.Resource == "mutatingwebhookconfigurations" || resource.Resource == "validatingwebhookconfigurations"
	return rules.IsExemptAdmissionConfigurationResource(a) && !isWebhook || slices.Contains(exclusion.Excluded(), resource)
}

func (p policies) matcher() *matching.Matcher {
	return matching.NewMatcher(p.cluster.Informers().Core().V1().Namespaces().Lister(), p.cluster.Client())
}

func (p *mutatingPolicies) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	informers := p.cluster.Informers().Admissionregistration().V1()
	bindings, err := informers.MutatingAdmissionPolicyBindings().Lister().List(labels.Everything())
	if err != nil || len(bindings) == 0 || exempt(a) || !feature.DefaultFeatureGate.Enabled(features.MutatingAdmissionPolicy) {
		return err
	}
	all, err := informers.MutatingAdmissionPolicies().Lister().List(labels.Everything())
	if err != nil {
		return err
	}
	hooks := bind(p.cluster, &p.compiled, all, bindings, mutating.NewMutatingAdmissionPolicyAccessor, mutating.NewMutatingAdmissionPolicyBindingAccessor)
	return mutating.NewDispatcher(p.cluster.Authorizer(), p.matcher(), typeConverters{p.cluster}).Dispatch(ctx, a, o, hooks)
}

func (p *validatingPolicies) Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	informers := p.cluster.Informers().Admissionregistration().V1()
	bindings, err := informers.ValidatingAdmissionPolicyBindings().Lister().List(labels.Everything())
	if err != nil || len(bindings) == 0 || exempt(a) {
		return err
	}
	all, err := informers.ValidatingAdmissionPolicies().Lister().List(labels.Everything())
	if err != nil {
		return err
	}
	hooks := bind(p.cluster, &p.compiled, all, bindings, validating.NewValidatingAdmissionPolicyAccessor, validating.NewValidatingAdmissionPolicyBindingAccessor)
	return validating.NewDispatcher(p.cluster.Authorizer(), generic.NewPolicyMatcher(p.matcher())).Dispatch(ctx, a, o, hooks)
}

type policy interface {
	comparable
	runtime.Object
	metav1.Object
}

// bind pairs each policy with its bindings, its evaluator and its parameters.
func bind[P policy, B runtime.Object, E generic.Evaluator](cluster Cluster, evaluators *compiled[P, E], all []P, bindings []B,
	readPolicy func(P) generic.PolicyAccessor, readBinding func(B) generic.BindingAccessor,
) []generic.PolicyHook[P, B, E] {
	var hooks []generic.PolicyHook[P, B, E]
	for _, each := range all {
		hook := generic.PolicyHook[P, B, E]{Policy: each}
		for _, binding := range bindings {
			if readBinding(binding).GetPolicyName().Name == each.GetName() {
				hook.Bindings = append(hook.Bindings, binding)
			}
		}
		if len(hook.Bindings) == 0 {
			continue
		}
		hook.Evaluator = evaluators.of(each)
		if param := readPolicy(each).GetParamKind(); param != nil {
			if mapping, ok := cluster.Mapping(kindOf(param)); ok {
				hook.ParamScope, hook.ParamInformer = mapping.Scope, liveParams{client: cluster.Dynamic().Resource(mapping.Resource)}
			} else {
				hook.ConfigurationError = fmt.Errorf("failed to find resource referenced by paramKind: '%v'", kindOf(param))
			}
		}
		hooks = append(hooks, hook)
	}
	return hooks
}

func kindOf(param *admissionv1.ParamKind) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(param.APIVersion, param.Kind)
}

// compiled keeps the evaluator of each policy's latest revision.
type compiled[P policy, E any] struct {
	compile func(P) E

	mu     sync.Mutex
	byName map[string]compilation[P, E]
}

type compilation[P policy, E any] struct {
	source    P
	evaluator E
}

func (c *compiled[P, E]) of(source P) E {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string]compilation[P, E]{}
	}
	if c.byName[source.GetName()].source != source {
		c.byName[source.GetName()] = compilation[P, E]{source, c.compile(source)}
	}
	return c.byName[source.GetName()].evaluator
}

type typeConverters struct{ cluster Cluster }

func (typeConverters) Run(context.Context) {}

func (t typeConverters) GetTypeConverter(kind schema.GroupVersionKind) managedfields.TypeConverter {
	return t.cluster.TypeConverter(kind)
}
