package scenario

import (
	"reflect"
	"slices"
	"strings"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// A Step has exactly one verb, and may expect something of its result.
type Step struct {
	Name    string    `json:"name,omitempty" doc:"What happens in this step, for reports."`
	Apply   *Apply    `json:"apply,omitempty" doc:"The subject applies manifests."`
	Setup   *Setup    `json:"setup,omitempty" doc:"Another field manager applies manifests, to set up the cluster."`
	Edit    *Edit     `json:"edit,omitempty" doc:"Another manager writes."`
	Pods    *Pods     `json:"pods,omitempty" doc:"Sets how the new pods of a workload behave, replacing all earlier settings for it."`
	Status  *Status   `json:"status,omitempty" doc:"Scripts a custom resource's status over time."`
	Load    *Demand   `json:"load,omitempty" doc:"Sets the load that an autoscaler measures from now on."`
	Wait    *Wait     `json:"wait,omitempty" doc:"The subject waits for objects."`
	Advance *Duration `json:"advance,omitempty" doc:"Moves the virtual clock."`
	Merge   *Merge    `json:"merge,omitempty" doc:"The subject does a three-way merge, with no cluster."`
	Fault   *Fault    `json:"fault,omitempty" doc:"Injects a fault into chosen requests of the next apply or wait."`
	Webhook *Webhook  `json:"webhook,omitempty" doc:"Adds, replaces or removes a simulated admission webhook."`
	Expect  *Expect   `json:"expect,omitempty" doc:"What must be true after the step."`

	at yamlfile.Node
}

// A verb is the value of one of a step's verbs. Each has a file of its own.
type verb interface {
	// check comes once every step's manifests are known. It may fill in defaults.
	check(c *completion, at yamlfile.Node)
}

// A writer is a verb with manifests, which are gathered first: a step may name a kind that a later one defines.
type writer interface {
	gather(c *completion, at yamlfile.Node)
}

var verbFields = slices.DeleteFunc(slices.Clone(yamlfile.Fields(reflect.TypeFor[Step]())), func(field yamlfile.Field) bool {
	return !field.Type.Implements(reflect.TypeFor[verb]())
})

func verbKeys() (keys []string) {
	for _, field := range verbFields {
		keys = append(keys, field.Key)
	}
	return keys
}

// verbs are those that the step has, by key.
func (s Step) verbs() map[string]verb {
	found := map[string]verb{}
	for _, field := range verbFields {
		if value := reflect.ValueOf(&s).Elem().FieldByIndex(field.Index); !value.IsNil() {
			found[field.Key] = value.Interface().(verb)
		}
	}
	return found
}

// Verb is the key of the step's verb, such as "apply".
func (s Step) Verb() string {
	for _, field := range verbFields {
		if !reflect.ValueOf(&s).Elem().FieldByIndex(field.Index).IsNil() {
			return field.Key
		}
	}
	return ""
}

// WakesOperator says whether an operator on a manager runs in the step, as it does in each that changes the cluster or the time.
func (s Step) WakesOperator() bool {
	return s.Apply != nil || s.Edit != nil && s.Edit.After == 0 || s.Setup != nil || s.Advance != nil || s.Load != nil
}

// detach gives the step a copy of its verb, for completion to fill in.
func (s *Step) detach() {
	for _, field := range verbFields {
		if value := reflect.ValueOf(s).Elem().FieldByIndex(field.Index); !value.IsNil() {
			own := reflect.New(field.Type.Elem())
			own.Elem().Set(value.Elem())
			value.Set(own)
		}
	}
}

// Any duration that can be read will do for "advance".
func (*Duration) check(*completion, yamlfile.Node) {}

func (c *completion) gatherManifests(step Step) {
	for _, key := range sortedKeys(step.verbs()) {
		if each, writes := step.verbs()[key].(writer); writes {
			each.gather(c, step.at.At(key))
		}
	}
}

func (c *completion) checkStep(step Step) {
	defer func() { c.checked++ }()
	keys := verbKeys()
	if !c.exactlyOne(step.at, "a step", sortedKeys(step.verbs()), strings.Join(keys[:len(keys)-1], ", ")+" or "+keys[len(keys)-1]) {
		return
	}
	step.verbs()[step.Verb()].check(c, step.at.At(step.Verb()))
	if step.Expect != nil {
		c.checkExpect(step)
	}
}

// Line is the line of the step or, given keys and list indexes, of a value inside it.
func (s Step) Line(keys ...string) int { return s.at.At(keys...).Line() }

// Text is a single value inside the step, as the file spells it.
func (s Step) Text(keys ...string) string { return s.at.At(keys...).Text() }

// Edits lists the writes by others that a step makes or arranges.
func (s Step) Edits() []Edit {
	switch {
	case s.Edit != nil:
		return []Edit{*s.Edit}
	case s.Setup != nil:
		return s.Setup.edits
	case s.Fault != nil:
		return s.Fault.Before
	}
	return nil
}
