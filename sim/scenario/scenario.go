// Package scenario is the scenario file format: its types, and how files are
// found, read and checked. docs/scenarios.md describes it for authors.
package scenario

import (
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// Version is the version of the format.
const Version = 1

// An Error is bad input: a file, a line and a cause. Functions that find
// several join them.
type Error = yamlfile.Error

// Content is unstructured Kubernetes content.
type Content = map[string]any

// A Scenario is a story about one cluster. Only one that comes from Load,
// Parse or New can be replayed, and it must not be changed afterwards.
type Scenario struct {
	Version    int                  `json:"version" doc:"The version of the format, which is 1."`
	Name       string               `json:"name" doc:"Names the scenario in reports, filters and baselines. Unique in a run."`
	About      string               `json:"about,omitempty" doc:"The one point that the scenario makes."`
	Level      Level                `json:"level,omitempty" doc:"required (the default) for a matter of safety; optional for a convenience, or a policy on which good tools differ."`
	Tags       []string             `json:"tags,omitempty" doc:"Words to filter by."`
	Incidents  []string             `json:"incidents,omitempty" doc:"Links to public reports of what the scenario replays. They are never fetched."`
	Strategies []Strategy           `json:"strategies,omitempty" doc:"The scenario runs once for each, on a clean cluster. Default: client-side and server-side."`
	Needs      []Feature            `json:"needs,omitempty" doc:"Features that the subject must have, beyond those that the steps imply."`
	Waive      map[Invariant]string `json:"waive,omitempty" doc:"Invariants that do not apply here, each with the reason."`
	Steps      []Step               `json:"steps" doc:"What happens, in order."`

	at     yamlfile.Node
	kinds  *kinds
	onDisk bool
}

// File is the path that the scenario was read from.
func (s *Scenario) File() string { return s.at.File() }

// OnDisk says whether File can be passed to Load.
func (s *Scenario) OnDisk() bool { return s.onDisk }

// Files lists what was read from disk: File, and the manifest files that it names.
func (s *Scenario) Files() []string {
	if !s.onDisk {
		return nil
	}
	files := []string{s.File()}
	for _, step := range s.Steps {
		if step.Apply != nil {
			for _, name := range step.Apply.Files {
				files = append(files, beside(s.File(), name))
			}
		}
	}
	return files
}

// A Step has exactly one verb, and may expect something of its result.
type Step struct {
	Name    string    `json:"name,omitempty" doc:"What happens in this step, for reports."`
	Apply   *Apply    `json:"apply,omitempty" doc:"The subject applies manifests."`
	Edit    *Edit     `json:"edit,omitempty" doc:"Another manager writes."`
	Pods    *Pods     `json:"pods,omitempty" doc:"Sets how the new pods of a workload behave, replacing all earlier settings for it."`
	Status  *Status   `json:"status,omitempty" doc:"Scripts a custom resource's status over time."`
	Load    *Demand   `json:"load,omitempty" doc:"Sets the load that an autoscaler measures from now on."`
	Wait    *Wait     `json:"wait,omitempty" doc:"The subject waits for objects."`
	Advance *Duration `json:"advance,omitempty" doc:"Moves the virtual clock."`
	Merge   *Merge    `json:"merge,omitempty" doc:"The subject does a three-way merge, with no cluster."`
	Fault   *Fault    `json:"fault,omitempty" doc:"Disturbs chosen requests of the next apply or wait."`
	Expect  *Expect   `json:"expect,omitempty" doc:"What must be so after the step."`

	at yamlfile.Node
}

// Verb is the key of the step's verb, such as "apply".
func (s Step) Verb() string {
	if verbs := s.verbs(); len(verbs) > 0 {
		return verbs[0]
	}
	return ""
}

func (s Step) verbs() []string {
	return given(map[string]bool{
		"apply": s.Apply != nil, "edit": s.Edit != nil, "pods": s.Pods != nil, "status": s.Status != nil, "load": s.Load != nil,
		"wait": s.Wait != nil, "advance": s.Advance != nil, "merge": s.Merge != nil, "fault": s.Fault != nil,
	})
}

// Line is the line of the step or, given keys and list indexes, of a value inside it.
func (s Step) Line(keys ...string) int { return s.at.At(keys...).Line() }

// Text is a single value inside the step, as the file spells it.
func (s Step) Text(keys ...string) string { return s.at.At(keys...).Text() }

// Apply has the subject apply manifests.
type Apply struct {
	Files           []string           `json:"files,omitempty" doc:"Manifest files, relative to the scenario file."`
	Objects         []Content          `json:"objects,omitempty" doc:"Manifests written in place, applied after the files. An empty list applies nothing, which lets a step prune everything."`
	Overlay         map[string]Content `json:"overlay,omitempty" doc:"A JSON merge patch for each named object, applied to its manifest first."`
	Without         []string           `json:"without,omitempty" doc:"Objects of the files to leave out."`
	Strategy        Strategy           `json:"strategy,omitempty" doc:"Overrides the scenario's strategy for this step."`
	Force           bool               `json:"force,omitempty" doc:"Take conflicting fields from their managers, and nothing more."`
	OnImmutable     OnImmutable        `json:"onImmutable,omitempty" doc:"What to do about a change to an immutable field: fail (the default) or recreate."`
	AllowDataLoss   bool               `json:"allowDataLoss,omitempty" doc:"Also allow deleting a PersistentVolumeClaim, PersistentVolume, Namespace or CustomResourceDefinition."`
	Prune           bool               `json:"prune,omitempty" doc:"Delete what earlier steps applied and this one does not."`
	DryRun          bool               `json:"dryRun,omitempty" doc:"Check everything and store nothing."`
	CreateNamespace bool               `json:"createNamespace,omitempty" doc:"Create the namespaces that the manifests assume."`

	manifests []Manifest
}

// Manifests returns what the step applies: files and objects, after the overlay.
func (a *Apply) Manifests() []Manifest { return a.manifests }

// Edit is a write by someone other than the subject.
type Edit struct {
	Manager     string      `json:"manager,omitempty" doc:"The field manager that writes. Default: editor."`
	Object      string      `json:"object,omitempty" doc:"The object to patch or delete."`
	Patch       Content     `json:"patch,omitempty" doc:"A strategic merge patch for a built-in kind, or else a JSON merge patch."`
	Subresource string      `json:"subresource,omitempty" doc:"Sends the patch or apply to a subresource, such as scale or status."`
	Apply       Content     `json:"apply,omitempty" doc:"A manifest to apply on the server side."`
	Force       bool        `json:"force,omitempty" doc:"Lets the apply take conflicting fields."`
	Create      Content     `json:"create,omitempty" doc:"A manifest to create."`
	Delete      string      `json:"delete,omitempty" doc:"The object to delete, or true to delete the one under object."`
	Propagation Propagation `json:"propagation,omitempty" doc:"What a delete does to dependents. Default: Background."`
	After       Duration    `json:"after,omitempty" doc:"Puts the write off by this much virtual time, so that it happens during a later step."`

	target Ref
}

// Target is the object that the edit writes.
func (e *Edit) Target() Ref { return e.target }

// Pods says how a workload's new pods behave.
type Pods struct {
	Of             string   `json:"of" doc:"A workload or Pod, which need not exist yet. For a PersistentVolumeClaim, a LoadBalancer Service or an Ingress, readyAfter and stuck govern its binding or its address."`
	ReadyAfter     Duration `json:"readyAfter,omitempty" doc:"How long a pod takes to become ready. Default: no time."`
	Stuck          string   `json:"stuck,omitempty" doc:"Pods never become ready, for this reason, such as ImagePullBackOff."`
	ControllerLag  Duration `json:"controllerLag,omitempty" doc:"How long the controller takes to notice each new generation."`
	RunFor         Duration `json:"runFor,omitempty" doc:"How long a Job's pod runs."`
	ExitCode       int32    `json:"exitCode,omitempty" doc:"How a Job's pod ends. Default: 0."`
	TerminateAfter Duration `json:"terminateAfter,omitempty" doc:"How long a deleted pod takes to go."`
}

// A Demand is the load on an autoscaler, in replicas.
type Demand struct {
	Of       string `json:"of" doc:"A HorizontalPodAutoscaler, which need not exist yet."`
	Replicas int32  `json:"replicas" doc:"How many replicas it takes to meet its targets."`
}

// Status plays the controller of a custom resource.
type Status struct {
	Of     string     `json:"of" doc:"The custom resource."`
	Script []StatusAt `json:"script" doc:"Its statuses, in order of time."`
}

// StatusAt is one moment of a Status script.
type StatusAt struct {
	After    Duration `json:"after,omitempty" doc:"Virtual time since the step."`
	Status   Content  `json:"status" doc:"The whole status to write."`
	Observed bool     `json:"observed,omitempty" doc:"Also set status.observedGeneration to the object's generation."`
	Truth    Truth    `json:"truth" doc:"What is really so from then on. Waiters are graded against it."`
}

// Wait has the subject wait.
type Wait struct {
	Objects []string        `json:"objects" doc:"The objects to wait for."`
	Timeout Duration        `json:"timeout,omitempty" doc:"The most virtual time to wait. Default: 5m."`
	Deleted bool            `json:"deleted,omitempty" doc:"Wait until the objects are gone, instead of ready."`
	Rules   map[string]Rule `json:"rules,omitempty" doc:"How to judge readiness, for each named kind."`
}

// A Rule judges readiness by CEL expressions, which see the object as self.
type Rule struct {
	Ready  string `json:"ready" doc:"A CEL expression that is true when the object, self, is ready."`
	Failed string `json:"failed,omitempty" doc:"True when it never will be."`
}

// Merge has the subject do a three-way merge.
type Merge struct {
	Recorded        Content `json:"recorded,omitempty" doc:"What was last applied. Default: nothing."`
	Desired         Content `json:"desired" doc:"What is being applied."`
	Live            Content `json:"live" doc:"What the cluster holds."`
	CRD             Content `json:"crd,omitempty" doc:"The definition of the kind, if it is a custom one."`
	DetectConflicts bool    `json:"detectConflicts,omitempty" doc:"Refuse to overwrite what someone else changed."`
}

// Fault disturbs requests of the subject's next apply or wait. It has exactly one effect.
type Fault struct {
	Verb     RequestVerb `json:"verb,omitempty" doc:"The requests to disturb. read and write stand for all such verbs. Default: any."`
	Object   string      `json:"object,omitempty" doc:"Only requests about this object. Lists and watches of its kind count."`
	DryRuns  bool        `json:"dryRuns,omitempty" doc:"Count dry runs too."`
	Skip     int         `json:"skip,omitempty" doc:"How many matching requests to let through first."`
	Times    int         `json:"times,omitempty" doc:"How many requests to disturb. Default: 1."`
	Optional bool        `json:"optional,omitempty" doc:"Do not fail the step if no request matched."`

	Status     int      `json:"status,omitempty" doc:"Answer with this HTTP error, such as 409, 429 or 500, and store nothing."`
	RetryAfter Duration `json:"retryAfter,omitempty" doc:"The pause that a 429 or 5xx answer asks for. It passes in virtual time."`
	Delay      Duration `json:"delay,omitempty" doc:"Hold the request for this much virtual time."`
	LoseReply  bool     `json:"loseReply,omitempty" doc:"Serve the request, then break the connection."`
	DropWatch  bool     `json:"dropWatch,omitempty" doc:"End a watch as soon as it opens."`
	Before     []Edit   `json:"before,omitempty" doc:"Writes by others, made just before the request."`
	Kill       bool     `json:"kill,omitempty" doc:"End the subject before the request is served, then run it again."`
}

// Expect is what must be so after a step.
type Expect struct {
	Outcomes map[string]Outcome        `json:"outcomes,omitempty" doc:"What an apply did to each named object."`
	Error    *ExpectedError            `json:"error,omitempty" doc:"The step must fail so. Without it, any error fails the step."`
	Errors   map[string]ExpectedError  `json:"errors,omitempty" doc:"As error, for an apply whose objects fail in different ways. Exactly these must fail."`
	MayFail  bool                      `json:"mayFail,omitempty" doc:"Accept the step whether it fails or not. The invariants and the other expectations still hold."`
	Objects  map[string]ExpectedObject `json:"objects,omitempty" doc:"The state of each named object."`
	Verdict  Verdicts                  `json:"verdict,omitempty" doc:"How a wait ends, or a list of the ways that it may. Default: ready."`
	Reason   string                    `json:"reason,omitempty" doc:"Text that the waiter's explanation, or the applier's error, must hold."`
	Elapsed  *Elapsed                  `json:"elapsed,omitempty" doc:"Bounds on the virtual time that a wait or an apply takes."`
	Result   Content                   `json:"result,omitempty" doc:"The exact result of a merge."`
}

// ExpectedError describes a failure. Lists that are given are exact sets.
type ExpectedError struct {
	Class     Class      `json:"class,omitempty" doc:"The kind of failure, as the server's replies show it."`
	Fields    []string   `json:"fields,omitempty" doc:"Exactly the fields at fault."`
	Conflicts []Conflict `json:"conflicts,omitempty" doc:"Exactly the fields that other managers hold."`
}

// A Conflict is a field that another manager holds.
type Conflict struct {
	Field   string `json:"field" doc:"The field's path."`
	Manager string `json:"manager" doc:"Who holds it."`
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
