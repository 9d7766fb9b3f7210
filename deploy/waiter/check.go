package waiter

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/applysim/applysim/deploy/internal/condition"
	"github.com/applysim/applysim/deploy/internal/kinds"
)

// State is where an object stands.
type State string

// The states of an object.
const (
	// Ready means that it has reached what its current spec asks for.
	Ready State = "ready"
	// Pending means that it may yet become ready.
	Pending State = "pending"
	// Failed means that it will not become ready unless someone acts.
	Failed State = "failed"
	// Unchecked means that it exists and has no readiness to judge, like a
	// ConfigMap. It does not hold up a wait.
	Unchecked State = "unchecked"
)

// Status is the judgement of one object.
type Status struct {
	State State
	// Reason says why, and is never empty.
	Reason string
	// Pods holds the distinct reasons for which a workload's pods are not ready, newest first.
	Pods []string

	hasPods     bool // its dependents can add to the reason
	provisional bool // its dependents can change the state
	silent      bool // unchecked, where a controller might yet speak
	// patience, if set, is how long the object may stay like this before it has failed.
	patience time.Duration
}

func (s Status) blocks() bool { return s.State == Pending || s.State == Failed }

func ready(format string, values ...any) Status   { return newStatus(Ready, format, values) }
func pending(format string, values ...any) Status { return newStatus(Pending, format, values) }
func failed(format string, values ...any) Status  { return newStatus(Failed, format, values) }

func newStatus(state State, format string, values []any) Status {
	return Status{State: state, Reason: fmt.Sprintf(format, values...)}
}

// Check judges an object as the server returned it. It does no I/O and changes nothing.
//
// dependents are optional: ReplicaSets and pods, of which those that the object
// controls count. They supply [Status.Pods], tell a Deployment's missed
// progress deadline from one that an earlier rollout left behind, and show the
// terminating pods that a StatefulSet's or DaemonSet's status counts as ready.
func Check(object *unstructured.Unstructured, dependents ...*unstructured.Unstructured) Status {
	return (*Checker)(nil).Check(object, dependents...)
}

// Check is like the function [Check], but follows the compiled rule. An object
// that is being deleted or whose status is stale never reaches the rule.
func (c *Checker) Check(object *unstructured.Unstructured, dependents ...*unstructured.Unstructured) Status {
	if object == nil {
		return pending("not found")
	}
	// A Job that is collected for having finished has still finished.
	if object.GetDeletionTimestamp() != nil && (!isFinishedJob(object) || !hasTimeToLive(object)) {
		return failed("%s", describeDeletion(object))
	}
	status, decided := c.decide(object)
	if !decided {
		status = checkKind(object, dependents)
	}
	if status.blocks() && len(dependentKinds(object)) > 0 {
		status.hasPods, status.Pods = true, explainPods(object, dependents)
	}
	return status
}

func checkKind(object *unstructured.Unstructured, dependents []*unstructured.Unstructured) Status {
	switch object.GroupVersionKind().GroupKind() {
	case kinds.Deployment:
		return as(object, deploymentCheck{controlledBy(object, kinds.ReplicaSet, dependents)}.check)
	case kinds.StatefulSet:
		return as(object, podsOf(object, dependents).checkStatefulSet)
	case kinds.DaemonSet:
		return as(object, podsOf(object, dependents).checkDaemonSet)
	case kinds.ReplicaSet:
		return as(object, checkReplicaSet)
	case kinds.ReplicationController:
		return as(object, checkReplicationController)
	case kinds.Job:
		return checkJob(object)
	case kinds.Pod:
		return as(object, checkPod)
	case kinds.PersistentVolumeClaim:
		return as(object, checkClaim)
	case kinds.Service:
		return checkService(object)
	case kinds.Ingress:
		return checkAddress(object)
	case kinds.Namespace:
		return as(object, checkNamespace)
	case kinds.CRD:
		return checkCRD(object)
	}
	return checkConditions(object)
}

func as[T any](object *unstructured.Unstructured, check func(*T) Status) Status {
	var typed T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return failed("is not a well-formed %s: %v", object.GetKind(), err)
	}
	return check(&typed)
}

func describeDeletion(object *unstructured.Unstructured) string {
	if object.GetDeletionTimestamp() == nil {
		return "still exists, and nobody has asked to delete it"
	}
	finalizers := object.GetFinalizers()
	var remaining []string
	if object.GroupVersionKind().GroupKind() == kinds.Namespace {
		own, _, _ := unstructured.NestedStringSlice(object.Object, "spec", "finalizers")
		finalizers = slices.Concat(finalizers, own)
		for _, c := range condition.Of(object) {
			if c.Status == "True" {
				remaining = append(remaining, c.String())
			}
		}
	}
	reason := "is terminating"
	if len(finalizers) > 0 {
		reason += ", held by finalizers " + strings.Join(finalizers, ", ")
	}
	return strings.Join(append([]string{reason}, remaining...), "; ")
}
