package scenario

import (
	"slices"
)

// Expect is what must be so after a step.
type Expect struct {
	Outcomes  map[string]Outcome        `json:"outcomes,omitempty" doc:"What an apply did to each named object."`
	Error     *ExpectedError            `json:"error,omitempty" doc:"The step must fail with this error. Without it, any error fails the step."`
	Errors    map[string]ExpectedError  `json:"errors,omitempty" doc:"As error, for an apply whose objects fail in different ways. Exactly these must fail."`
	MayFail   bool                      `json:"mayFail,omitempty" doc:"Accept the step whether it fails or not. The invariants and the other expectations still hold."`
	Objects   map[string]ExpectedObject `json:"objects,omitempty" doc:"The state of each named object."`
	Selected  []Selection               `json:"selected,omitempty" doc:"How many objects a selector finds, and their state."`
	Always    *Always                   `json:"always,omitempty" doc:"What must be true at every moment of the step."`
	Warnings  []string                  `json:"warnings,omitzero" doc:"All the warnings that the server must return in this step, each as a substring. An empty list means none."`
	MaxWrites *int                      `json:"maxWrites,omitempty" doc:"The most writes that the subject may send, apart from dry runs and its bookkeeping."`
	Checks    []string                  `json:"checks,omitempty" doc:"Names of checks written in Go. Where one is not given, the scenario is unsupported."`
	Verdict   Verdicts                  `json:"verdict,omitempty" doc:"How a wait ends, or a list of the ways that it may. Default: ready."`
	Reason    string                    `json:"reason,omitempty" doc:"Text that the waiter's explanation, or the applier's error, must contain."`
	Elapsed   *Elapsed                  `json:"elapsed,omitempty" doc:"Bounds on the virtual time that a wait or an apply takes."`
	Result    Content                   `json:"result,omitempty" doc:"The exact result of a merge."`
}

// Always holds from a step's start to its end, after each write by anyone.
type Always struct {
	Objects  map[string]ExpectedObject `json:"objects,omitempty" doc:"The state of each named object, at every moment."`
	Selected []Selection               `json:"selected,omitempty" doc:"How many objects a selector finds, and their state, at every moment."`
}

// ExpectedError describes a failure. Lists that are given are exact sets.
type ExpectedError struct {
	Class     Class        `json:"class,omitempty" doc:"The kind of failure, as the server's replies show it."`
	Code      int          `json:"code,omitempty" doc:"The HTTP status of the server's refusal, such as 403."`
	Reason    StatusReason `json:"reason,omitempty" doc:"The reason in the server's refusal, such as Forbidden."`
	Message   string       `json:"message,omitempty" doc:"Text that the server's message must contain."`
	Fields    []string     `json:"fields,omitempty" doc:"Exactly the fields that cause the error."`
	Conflicts []Conflict   `json:"conflicts,omitempty" doc:"Exactly the conflicting fields, which other field managers own."`
}

// A Conflict is a field that another manager holds.
type Conflict struct {
	Field   string `json:"field" doc:"The field's path."`
	Manager string `json:"manager" doc:"The field manager that owns it."`
}

// ExpectedObject describes an object in the cluster.
type ExpectedObject struct {
	Exists *bool               `json:"exists,omitempty" doc:"Whether the object exists. Every other check implies that it does."`
	Match  Content             `json:"match,omitempty" doc:"A subset of the object. Keyed lists match by key; other lists, and empty values, exactly."`
	Absent []string            `json:"absent,omitempty" doc:"Paths that the object must not have."`
	Owners map[string][]string `json:"owners,omitempty" doc:"Exactly the managers of each path. subject stands for the subject's."`
	CEL    []string            `json:"cel,omitempty" doc:"Expressions that must be true of object. before is the object before the step, or null."`
}

// Elapsed bounds virtual time, inclusively.
type Elapsed struct {
	Min *Duration `json:"min,omitempty" doc:"At least this long."`
	Max *Duration `json:"max,omitempty" doc:"At most this long."`
}

// Checks lists the names of the checks written in Go that the steps expect to hold.
func (s *Scenario) Checks() (names []string) {
	for _, step := range s.Steps {
		if step.Expect != nil {
			names = append(names, step.Expect.Checks...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
