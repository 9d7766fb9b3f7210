// Package record holds what happened in one step of a scenario. A record is plain
// data: package run makes it, package judge reads it, and nobody changes it.
package record

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// A Step is what was asked, of whom, and all that came of it.
type Step struct {
	scenario.Step
	Scenario *scenario.Scenario
	Subject  subject.Subject
	// Strategy is the step's own, or else the case's.
	Strategy scenario.Strategy
	Secrets  *content.Secrets
	// IsRepeat marks the second run of an apply that succeeded.
	IsRepeat bool
	// OnlyOperated marks a step whose Apply is an empty one, which stands for an operator's answer to another verb.
	OnlyOperated bool

	// Objects are those that the step names, its manifests first, and those that anyone wrote in it.
	Objects []*Object
	// Named finds an object by its name in the step, and Expected the state that "objects" expects things of.
	Named    map[string]*Object
	Expected map[string]State
	// Listed is all that selections choose from after the step, and ListedGaps what is not modelled of each such kind.
	Listed     map[object.ID]State
	ListedGaps map[schema.GroupKind][]*controllers.Gap
	// Moments hold every state of what "always" is about.
	Moments []Moment
	// Warnings are the server's, to the subject or to the step's own edits.
	Warnings []string

	// Call is nil if the subject did not run.
	Call   *Call
	Waited *Wait
	Merged *Merge
	// Deployed is set by an apply whose subject promises to wait or to roll back.
	Deployed *Deploy
	// Edits are those by other managers that the server refused.
	Edits []RefusedEdit
	// Faults were armed for the call.
	Faults []Fault
	// ServerGaps describe the replies, to anyone, that a real cluster may not have given.
	ServerGaps []string

	// DryRuns are the harness's own, made after the step, out of the subject's sight.
	DryRuns map[DryRun]Answer
	// Applies are the server-side applies that reached a real server.
	Applies []ServerSideApply
}

// A State is an object in one API version, or nil.
type State struct {
	Live   *unstructured.Unstructured
	Schema *fieldmanager.Schema
}

// A Moment holds what has changed since the one before. The first is the start of the step.
type Moment struct {
	At      time.Duration
	Changed map[object.ID]State
}

// A Call is the subject's run in a step, and its runs after any fault that killed it.
type Call struct {
	// Err is what the subject returned. Misconduct is set instead if it gave no answer.
	Err        error
	Misconduct string
	// Reported are the outcomes that it reported.
	Reported map[object.ID]scenario.Outcome
	Requests []journal.Entry
	// Output is all that its commands printed. It is kept only in a scenario that has Secrets.
	Output  string
	Elapsed time.Duration
	// Ending is the end of what its last command printed.
	Ending string
	// Expired names the command of its script that ran out of time, and FailedCommand the last that failed.
	Expired, FailedCommand string
	// ClockUnseen says that time was moved while it waited by a clock of its own, and GivenUpOn that the harness then ended an apply.
	ClockUnseen, GivenUpOn bool
}

// A Wait is what was really so when a waiter answered.
type Wait struct {
	Truth controllers.State
	// Reason says why the truth is not ready, and Since when it became what it is.
	Reason string
	Since  time.Duration
	// Decided is when the objects became ready or failed, if they did. It may be after the answer.
	Decided *time.Duration
	// Rollouts has one for each object, with no name for one that is no workload.
	Rollouts []reports.Rollout
}

// A Merge is a merger's result, and its inputs once that result was emptied.
type Merge struct{ Result, Recorded, Desired, Live scenario.Content }

// A RefusedEdit is another manager's write that the server refused.
type RefusedEdit struct {
	scenario.Edit
	Target  *Object
	Refusal metav1.Status
	// Arranged says that it is not this step's own, but that of the earlier step on Line.
	Arranged bool
	Line     int
}

// A Fault is one that was armed, and how many requests it matched.
type Fault struct {
	*scenario.Fault
	Line, Matched int
}

// Injected says whether the fault was injected into a request.
func (f Fault) Injected() bool { return f.Matched > f.Skip }

// A Name is one that a scenario gives an object.
type Name struct {
	Text string
	Line int
}

// A DelayedEdit is still some time away.
type DelayedEdit struct {
	Line int
	In   time.Duration
}

// A DryRunVerb is a way to try an object on the server.
type DryRunVerb int

// The ways.
const (
	// Create is refused as AlreadyExists only if it is valid.
	Create DryRunVerb = iota
	// CreateAnother uses another name, to show what the server makes of the object where nothing exists.
	CreateAnother
	Replace
	Apply
	ForceApply
)

// A DryRun is a question to the server. Body is the object as JSON.
type DryRun struct {
	Object object.ID
	Verb   DryRunVerb
	Body   string
}

// An Answer holds either what the server would store or its refusal.
type Answer struct {
	Stored  *unstructured.Unstructured
	Refusal *metav1.Status
}

// A ServerSideApply is a request with its reply, and the object that it met.
type ServerSideApply struct {
	Object object.ID
	State
	journal.Entry
}
