package scenario

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// A Webhook stands in for an admission webhook. It has exactly one effect.
type Webhook struct {
	Name          string        `json:"name,omitempty" doc:"Names it in the server's messages. It replaces an earlier one of that name. Default: webhook.example.com."`
	Kinds         []string      `json:"kinds,omitempty" doc:"The kinds whose writes it sees, by anyone and in any version."`
	Operations    []Operation   `json:"operations,omitempty" doc:"The writes that it sees. Default: CREATE and UPDATE."`
	When          string        `json:"when,omitempty" doc:"A match condition: it sees only writes for which this CEL expression over object, oldObject and request is true."`
	FailurePolicy FailurePolicy `json:"failurePolicy,omitempty" doc:"What the server does when the call or the condition fails. Default: Fail."`
	For           Duration      `json:"for,omitempty" doc:"After this much virtual time it allows everything. Default: no end."`
	Optional      bool          `json:"optional,omitempty" doc:"Do not fail the scenario if it never sees a write."`

	Deny   string  `json:"deny,omitempty" doc:"Refuse the write with this message."`
	Status int     `json:"status,omitempty" doc:"The HTTP status of that refusal. Default: 403."`
	Patch  Content `json:"patch,omitempty" doc:"Change the object: a strategic merge patch for a built-in kind, or else a JSON merge patch."`
	Down   bool    `json:"down,omitempty" doc:"Fail every call."`
	Remove bool    `json:"remove,omitempty" doc:"Remove the earlier webhook of this name."`
}

// Operation is a kind of write, as admission spells it.
type Operation string

// Choices lists the valid values.
func (Operation) Choices() []string { return []string{"CREATE", "UPDATE", "DELETE"} }

// FailurePolicy is a webhook's, as Kubernetes spells it.
type FailurePolicy string

// Choices lists the valid values.
func (FailurePolicy) Choices() []string { return []string{"Fail", "Ignore"} }

func (hook *Webhook) check(c *completion, at yamlfile.Node) {
	effects := given(map[string]bool{"deny": hook.Deny != "", "patch": hook.Patch != nil, "down": hook.Down, "remove": hook.Remove})
	if !c.exactlyOne(at, "a webhook", effects, "deny, patch, down or remove") {
		return
	}
	hook.Name = cmp.Or(hook.Name, "webhook.example.com")
	if len(validation.IsDNS1123Subdomain(hook.Name)) > 0 || strings.Count(hook.Name, ".") < 2 {
		c.refuse(at.At("name"), "%q is not a webhook's name: that is a domain of three parts or more, such as policy.example.com", hook.Name)
	}
	for _, key := range given(map[string]bool{
		"status": hook.Status != 0 && hook.Deny == "", "kinds": hook.Remove && hook.Kinds != nil, "operations": hook.Remove && hook.Operations != nil,
		"when": hook.Remove && hook.When != "", "failurePolicy": hook.Remove && hook.FailurePolicy != "", "for": hook.Remove && hook.For != 0,
		"optional": hook.Remove && hook.Optional,
	}) {
		c.refuse(at.At(key), "%q means nothing beside %q", key, effects[0])
	}
	if hook.Remove {
		if !c.hasWebhook(hook.Name) {
			c.refuse(at, "there is no webhook %s to remove", hook.Name)
		}
		return
	}
	c.checkWebhookMatch(at, hook)
	if hook.Patch != nil && len(hook.Patch) == 0 {
		c.refuse(at.At("patch"), "the patch is empty")
	}
	if hook.Patch != nil && slices.Contains(hook.Operations, "DELETE") {
		c.refuse(at.At("operations"), "a DELETE has no object to patch")
	}
	if hook.Status != 0 && (hook.Status < http.StatusBadRequest || http.StatusText(hook.Status) == "") {
		c.refuse(at.At("status"), "%d is not an HTTP error such as 400, 403 or 422", hook.Status)
	}
	if hook.For == 0 && !at.At("for").IsNull() {
		c.refuse(at.At("for"), `"for" must be above 0s`)
	}
}

// hasWebhook says whether the steps checked so far leave a webhook of that name.
func (c *completion) hasWebhook(name string) (present bool) {
	for _, step := range c.Steps[:c.checked] {
		if step.Webhook != nil && step.Webhook.Name == name {
			present = !step.Webhook.Remove
		}
	}
	return present
}

var conditions = sync.OnceValue(func() cel.Compiler {
	return cel.NewCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
})

func (c *completion) checkWebhookMatch(at yamlfile.Node, hook *Webhook) {
	if len(hook.Kinds) == 0 {
		c.refuse(at, `a webhook needs "kinds", such as [Deployment]`)
	}
	for i, text := range hook.Kinds {
		if kind, err := c.Kind(text); err != nil {
			c.refuse(at.At("kinds").Index(i), "%v", err)
		} else if kind.Group == "admissionregistration.k8s.io" {
			c.refuse(at.At("kinds").Index(i), "the server calls no webhook for a %s", kind.Kind)
		}
	}
	if hook.Operations != nil && len(hook.Operations) == 0 {
		c.refuse(at.At("operations"), "with no operation the webhook would see nothing")
	}
	if hook.When != "" {
		condition := &matchconditions.MatchCondition{Expression: hook.When}
		if compiled := conditions().CompileCELExpression(condition, cel.OptionalVariableDeclarations{HasAuthorizer: true}, environment.NewExpressions); compiled.Error != nil {
			cause, _, _ := strings.Cut(compiled.Error.Error(), "\n") // The other lines draw the expression.
			c.refuse(at.At("when"), "%s", cause)
		}
	}
}
