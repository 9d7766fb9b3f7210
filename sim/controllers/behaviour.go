package controllers

import "time"

// Ref names an object. Group is empty for the core group, and Namespace for a
// cluster-scoped object.
type Ref struct{ Group, Kind, Namespace, Name string }

// String gives Kind/namespace/name, or Kind/name for a cluster-scoped object.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + "/" + r.Name
	}
	return r.Kind + "/" + r.Namespace + "/" + r.Name
}

// PodBehaviour says how pods fare. The zero value is a pod that is ready at
// once and stops at once; if its restart policy lets it end, it succeeds at once.
type PodBehaviour struct {
	// Image, if set, limits the rest to pods that have a container of this image.
	Image string
	// ReadyAfter is the time until a pod runs and is ready, from when it has a node and its ConfigMaps and Secrets.
	// For a claim, a LoadBalancer Service or an Ingress it delays the binding or the address.
	ReadyAfter time.Duration
	// Stuck keeps a pod from ever being ready, for a reason such as
	// ImagePullBackOff, CrashLoopBackOff, Unschedulable, or ContainersNotReady
	// for one that runs and fails its readiness probe. For a claim, a
	// LoadBalancer Service or an Ingress it prevents the binding or the address.
	Stuck string
	// ControllerLag is how long the workload's controller ignores each new
	// generation, leaving the old status in place.
	ControllerLag time.Duration
	// RunFor is how long a pod that runs to an end, as a Job's does, stays ready.
	RunFor time.Duration
	// ExitCode is what the containers of such a pod end with. If it is not zero,
	// a pod whose restart policy is Always or OnFailure crashes after RunFor.
	ExitCode int32
	// TerminateAfter is how long a deleted pod takes to stop, up to its grace period.
	// It stays ready meanwhile.
	TerminateAfter time.Duration
}

// StatusAt is one step in the life of a custom resource.
type StatusAt struct {
	// After is counted from the call to [Set.ScriptStatus].
	After time.Duration
	// Status replaces the object's status. Nil leaves the status as it is.
	Status map[string]any
	// Observed also sets status.observedGeneration to the generation at that moment.
	Observed bool
	// State is the truth from then on. Empty leaves the truth as it is.
	State State
}

// State is how far an object has come.
type State string

// The states that [Set.Truth] reports.
const (
	Progressing State = "progressing"
	Ready       State = "ready"
	Failed      State = "failed"
	Absent      State = "absent"
	Paused      State = "paused"
)

// Truth is what is really so about an object, whatever its status says.
type Truth struct {
	State State
	// Reason explains any state but Ready, down to a pod's reason where there is one.
	Reason string
	// Refusal is why the server refuses a workload's pods, or its claims, if it does.
	Refusal string
	// Desired, Total, Updated and Ready count pods: those wanted, those alive,
	// those alive that run the current template, and those alive that are ready.
	Desired, Total, Updated, Ready int
	// Workload is whether the object runs pods, so that the counts mean something.
	Workload bool
	// Finished is Ready or Failed for a Job that ended so and is being deleted, or
	// is gone, because its time to live ran out.
	Finished State
}
