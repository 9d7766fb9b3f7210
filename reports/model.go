// Package reports holds the result of a run, and writes it for people and for
// machines.
package reports

import "cmp"

// Version is the version of the JSON report format.
const Version = 1

// A Run is everything that one invocation found out. Whoever builds it masks
// Secret values first, so no format can leak one.
type Run struct {
	Version int `json:"version"`
	// Kubernetes is the release of the API server, such as "v1.37.2".
	Kubernetes string  `json:"kubernetes,omitempty"`
	Summary    Summary `json:"summary"`
	// Shard is set when the run covered one part of a suite.
	Shard *Shard `json:"shard,omitempty"`
	// Interrupted says that Results holds only what had finished.
	Interrupted bool     `json:"interrupted,omitempty"`
	WallSeconds float64  `json:"wallSeconds"`
	Results     []Result `json:"results"`
}

// Summary counts results by status.
type Summary struct {
	Passed      int `json:"passed"`
	Failed      int `json:"failed"`
	Unsupported int `json:"unsupported"`
	Errored     int `json:"errored"`
}

// NewRun returns a run of the current version over the given results.
func NewRun(results []Result) Run {
	run := Run{Version: Version, Results: append([]Result{}, results...)}
	for _, result := range results {
		// Of several backends the real server is the last.
		run.Kubernetes = cmp.Or(result.Kubernetes, run.Kubernetes)
		switch result.Status {
		case Passed:
			run.Summary.Passed++
		case Failed:
			run.Summary.Failed++
		case Unsupported:
			run.Summary.Unsupported++
		default:
			run.Summary.Errored++
		}
	}
	return run
}

// A Shard is part Index, counted from 1, of Count.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// Suite is a digest of the whole suite, equal in all of its shards.
	Suite string `json:"suite"`
}

// Status is how a scenario or one of its steps ended.
type Status string

// Only Passed is a pass.
const (
	Passed Status = "passed"
	// Failed means that an expectation or an invariant did not hold.
	Failed Status = "failed"
	// Unsupported means that the subject lacks a feature the scenario needs, or that a step rests on what is not modelled.
	Unsupported Status = "unsupported"
	// Errored means a fault of the harness, which says nothing of the subject.
	Errored Status = "errored"
	// NotRun marks the steps after the one that ended a scenario.
	NotRun Status = "not-run"
)

// A Result is one scenario, replayed with one strategy on one backend.
type Result struct {
	Scenario string `json:"scenario"`
	Strategy string `json:"strategy"`
	Backend  string `json:"backend"`
	Subject  string `json:"subject"`
	Status   Status `json:"status"`
	// Reason explains Unsupported and Errored.
	Reason string `json:"reason,omitempty"`
	// NeedsLaterKubernetes marks a scenario that is unsupported because the server is too old for it. No gate counts it.
	NeedsLaterKubernetes bool `json:"needsLaterKubernetes,omitempty"`
	// Kubernetes is the version that the server gave, if a step needed one. A report has it once, for the run.
	Kubernetes string `json:"-"`
	// TimeoutUnchecked says that the subject waited by a clock that the harness could not see, so it may give up sooner or later than it did here.
	TimeoutUnchecked bool `json:"timeoutUnchecked,omitempty"`
	// Standing is set by [Baseline.Mark], for reports to show. It never changes Status.
	Standing Standing `json:"standing,omitempty"`

	SubjectVersion string `json:"subjectVersion,omitempty"`
	About          string `json:"about,omitempty"`
	File           string `json:"file,omitempty"`
	// Optional marks a convenience or a policy, as opposed to a matter of safety.
	Optional bool     `json:"optional,omitempty"`
	Tags     []string `json:"tags,omitempty"`
	// Incidents are links to public reports of what the scenario replays.
	Incidents []string `json:"incidents,omitempty"`
	// Example is a small scenario, in YAML, that fails as a large one did.
	Example string `json:"example,omitempty"`
	// Repeat is the command that replays this result alone, one word each.
	Repeat      []string `json:"repeat,omitempty"`
	WallSeconds float64  `json:"wallSeconds"`
	Steps       []Step   `json:"steps"`
}

// isOwed says whether a gate wants the scenario to be supported.
func (r Result) isOwed() bool { return !r.Optional && !r.NeedsLaterKubernetes }

// A Step is what happened in one step of a scenario.
type Step struct {
	// Name is the author's, and may be empty.
	Name       string     `json:"name,omitempty"`
	Verb       string     `json:"verb"`
	Line       int        `json:"line"`
	Status     Status     `json:"status"`
	Mismatches []Mismatch `json:"mismatches,omitempty"`
	// Outcomes maps objects to created, configured, unchanged and so on.
	Outcomes map[string]string `json:"outcomes,omitempty"`
	// Errors are the refusals that the step met, expected or not.
	Errors   []Refusal `json:"errors,omitempty"`
	Changes  []Change  `json:"changes,omitempty"`
	Requests []Request `json:"requests,omitempty"`
	// EventsHeldBack counts those that a fault kept from an operator's cache for a while.
	EventsHeldBack int   `json:"eventsHeldBack,omitempty"`
	Wait           *Wait `json:"wait,omitempty"`
	// Output is the end of what the subject's command printed, in a step that failed.
	Output string `json:"output,omitempty"`
}

// A Mismatch is one check that did not hold.
type Mismatch struct {
	// Check names the expectation or the invariant, such as "match" or "owners".
	Check string `json:"check"`
	// Line is that of the expected value in the scenario file, or of the step.
	Line     int    `json:"line"`
	Object   string `json:"object,omitempty"`
	Path     string `json:"path,omitempty"`
	Expected string `json:"expected"`
	Actual   string `json:"actual"`
}

// A Refusal is an error, classified from the server's replies.
type Refusal struct {
	Object    string     `json:"object,omitempty"`
	Class     string     `json:"class"`
	Fields    []string   `json:"fields,omitempty"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
	Message   string     `json:"message"`
	// Leftover marks a valid manifest that is invalid only once merged with what is stored.
	Leftover bool `json:"leftover,omitempty"`
}

// A Conflict is a field that another manager holds.
type Conflict struct {
	Field   string `json:"field"`
	Manager string `json:"manager"`
}

// A Change is what a step did to one object.
type Change struct {
	Object string        `json:"object"`
	Fields []FieldChange `json:"fields,omitempty"`
	// Owners is who holds each field after the step.
	Owners []FieldOwners `json:"owners,omitempty"`
}

// A FieldChange holds JSON values; an empty one means that the field is absent.
type FieldChange struct {
	Path   string `json:"path"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// FieldOwners are the managers of one field.
type FieldOwners struct {
	Path     string   `json:"path"`
	Managers []string `json:"managers"`
}

// A Request is one of the subject's, or Count equal ones in a row.
type Request struct {
	// Verb is the API's, with "apply" for a server-side apply.
	Verb   string `json:"verb"`
	Path   string `json:"path"`
	DryRun bool   `json:"dryRun,omitempty"`
	// Code is the HTTP status, or 0 if no reply arrived.
	Code int `json:"code"`
	// Fault names what was injected into the request.
	Fault string `json:"fault,omitempty"`
	Count int    `json:"count"`
}

// A Wait compares what a waiter reported with the actual state. Times are virtual seconds
// from the start of the wait.
type Wait struct {
	// Verdict is the waiter's: ready, failed or timeout.
	Verdict string  `json:"verdict"`
	Reason  string  `json:"reason,omitempty"`
	Seconds float64 `json:"seconds"`
	// Truth is ready, failed or progressing, when the waiter answered.
	Truth string `json:"truth"`
	// TruthSeconds is when the objects became ready or failed, if they did.
	TruthSeconds *float64 `json:"truthSeconds,omitempty"`
	// Grade is right, early, late, hung, blind or false-alarm.
	Grade    string    `json:"grade"`
	Rollouts []Rollout `json:"rollouts,omitempty"`
}

// A Rollout is a workload's pod counts over time, sampled at each change.
type Rollout struct {
	Object  string   `json:"object"`
	Samples []Sample `json:"samples"`
}

// A Sample counts the pods that really exist, whatever the status says.
type Sample struct {
	Seconds float64 `json:"seconds"`
	Desired int     `json:"desired"`
	Total   int     `json:"total"`
	Updated int     `json:"updated"`
	Ready   int     `json:"ready"`
}
