// Package webhook is what both backends know of webhooks: where a server may call them, when it has
// loaded them, and which of those that a write matches nothing answers.
package webhook

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/namespace"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/object"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/utils/ptr"
)

const notCalled = " was not called: its server is not modelled by applysim"

// Stored is what a cluster holds that decides which webhooks a write matches.
type Stored struct {
	Mutating   []*admissionv1.MutatingWebhookConfiguration
	Validating []*admissionv1.ValidatingWebhookConfiguration
	Namespaces namespace.Matcher
}

// Warnings has one for each webhook, but those of the in-process handler, whose rules and selectors match a write. The
// equivalents are the other resources that hold the same objects. Match conditions
// are not evaluated, and a selector that cannot be counts as a match.
func (s Stored) Warnings(a admission.Attributes, equivalents []schema.GroupVersionResource) []string {
	if rules.IsExemptAdmissionConfigurationResource(a) {
		return nil
	}
	var warnings []string
	for _, hook := range s.hooks() {
		if !isHandlers(hook) && matchesRules(hook, a, equivalents) && s.matchesSelectors(hook, a) {
			warnings = append(warnings, fmt.Sprintf("admission webhook %q of %q%s", hook.GetName(), hook.GetConfigurationName(), notCalled))
		}
	}
	return warnings
}

// Unanswered describes each webhook that a reply says was matched and not called.
func Unanswered(reply http.Header) []string {
	var hooks []string
	warnings, _ := utilnet.ParseWarningHeaders(reply.Values("Warning"))
	for _, warning := range warnings {
		if hook, found := strings.CutSuffix(warning.Text, notCalled); found {
			hooks = append(hooks, hook)
		}
	}
	return hooks
}

func isHandlers(hook webhook.WebhookAccessor) bool {
	return strings.HasPrefix(ptr.Deref(hook.GetClientConfig().URL, ""), "https://"+handlerHost+"/")
}

func (s Stored) hooks() []webhook.WebhookAccessor {
	var hooks []webhook.WebhookAccessor
	for _, configuration := range s.Mutating {
		for i := range configuration.Webhooks {
			hooks = append(hooks, webhook.NewMutatingWebhookAccessor("", configuration.Name, &configuration.Webhooks[i]))
		}
	}
	for _, configuration := range s.Validating {
		for i := range configuration.Webhooks {
			hooks = append(hooks, webhook.NewValidatingWebhookAccessor("", configuration.Name, &configuration.Webhooks[i]))
		}
	}
	return hooks
}

func (s Stored) matchesSelectors(hook webhook.WebhookAccessor, a admission.Attributes) bool {
	if matched, err := s.Namespaces.MatchNamespaceSelector(hook, a); err == nil && !matched {
		return false
	}
	matched, err := (&object.Matcher{}).MatchObjectSelector(hook, a)
	return matched || err != nil
}

func matchesRules(hook webhook.WebhookAccessor, a admission.Attributes, equivalents []schema.GroupVersionResource) bool {
	resources := []schema.GroupVersionResource{a.GetResource()}
	if ptr.Deref(hook.GetMatchPolicy(), admissionv1.Equivalent) == admissionv1.Equivalent {
		resources = append(resources, equivalents...)
	}
	return slices.ContainsFunc(hook.GetRules(), func(rule admissionv1.RuleWithOperations) bool {
		return slices.ContainsFunc(resources, func(resource schema.GroupVersionResource) bool {
			return (&rules.Matcher{Rule: rule, Attr: asResource{a, resource}}).Matches()
		})
	})
}

type asResource struct {
	admission.Attributes
	resource schema.GroupVersionResource
}

func (a asResource) GetResource() schema.GroupVersionResource { return a.resource }
