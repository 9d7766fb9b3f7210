package cases_test

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/waiter"
	"github.com/applysim/applysim/sim/subject"
)

var soundWait = subject.Builtin().Waiter.Wait

// misdirected is the sound waiter, sent after other objects than the step's.
func misdirected(change func([]subject.Target) []subject.Target) subject.WaiterFunc {
	return func(ctx context.Context, request subject.WaitRequest) error {
		if request.Objects = change(slices.Clone(request.Objects)); len(request.Objects) == 0 {
			return nil
		}
		return soundWait(ctx, request)
	}
}

func ignoring(kind string) subject.WaiterFunc {
	return misdirected(func(targets []subject.Target) []subject.Target {
		return slices.DeleteFunc(targets, func(target subject.Target) bool { return target.Kind == kind })
	})
}

// polling is a plain loop over a judgement of one object. Any failed read ends it.
func polling(judge func(*unstructured.Unstructured) waiter.State) subject.WaiterFunc {
	return func(ctx context.Context, request subject.WaitRequest) error {
		cluster, err := client.New(request.Config, client.Options{})
		if err != nil {
			return err
		}
		for began := request.Clock.Now(); request.Clock.Since(began) <= request.Timeout; request.Clock.Sleep(2 * time.Second) {
			var states []waiter.State
			for _, target := range request.Objects {
				live := &unstructured.Unstructured{}
				live.SetGroupVersionKind(target.GroupVersionKind)
				if err := cluster.Get(ctx, client.ObjectKey{Namespace: target.Namespace, Name: target.Name}, live); err != nil {
					return err
				}
				states = append(states, judge(live))
			}
			if slices.Contains(states, waiter.Failed) {
				return errors.New("failed")
			}
			if !slices.Contains(states, waiter.Pending) {
				return nil
			}
		}
		return subject.ErrTimeout
	}
}

func soundState(object *unstructured.Unstructured) waiter.State { return waiter.Check(object).State }

// overlooking judges soundly, once part of the object has been hidden from it.
func overlooking(hide func(*unstructured.Unstructured)) subject.WaiterFunc {
	return polling(func(object *unstructured.Unstructured) waiter.State {
		hide(object)
		return soundState(object)
	})
}

// miscounting judges one kind by its own sum.
func miscounting(kind string, ready func(count func(fields ...string) int64) bool) subject.WaiterFunc {
	return polling(func(object *unstructured.Unstructured) waiter.State {
		count := func(fields ...string) int64 {
			value, _, _ := unstructured.NestedInt64(object.Object, fields...)
			return value
		}
		switch {
		case object.GetKind() != kind:
			return soundState(object)
		case ready(count):
			return waiter.Ready
		}
		return waiter.Pending
	})
}

const early = "no-early-ready"

var faultyWaiters = []flaw{{
	name: "a waiter that passes over pods", caughtBy: "bare-pod-is-awaited", check: early, waiter: ignoring("Pod"),
}, {
	name: "a waiter that passes over Jobs", caughtBy: "running-job-is-not-done", check: early, waiter: ignoring("Job"),
}, {
	name: "a waiter that goes by kind and not by group", caughtBy: "same-kind-in-another-group", check: early,
	waiter: misdirected(func(targets []subject.Target) []subject.Target {
		for i := range targets {
			if targets[i].Kind == "Deployment" {
				targets[i].Group, targets[i].UID = "apps", ""
			}
		}
		return targets
	}),
}, {
	name: "a waiter that watches only the first object", caughtBy: "slowest-object-decides", check: early,
	waiter: misdirected(func(targets []subject.Target) []subject.Target { return targets[:1] }),
}, {
	name: "a waiter that trusts a stale status", caughtBy: "stateful-set-status-goes-stale", check: early, handMade: true,
	waiter: overlooking(func(object *unstructured.Unstructured) {
		if observed, found, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration"); found {
			object.SetGeneration(observed)
		}
	}),
}, {
	name: "a waiter that overlooks a deletion", caughtBy: "terminating-workload-is-not-ready", check: early, handMade: true,
	waiter: polling(func(object *unstructured.Unstructured) waiter.State {
		if ready, _, _ := unstructured.NestedInt64(object.Object, "status", "readyReplicas"); ready > 0 && object.GetDeletionTimestamp() != nil {
			return waiter.Ready
		}
		return soundState(object)
	}),
}, {
	name: "a waiter that counts ready pods and not available ones", caughtBy: "min-ready-seconds-count", check: early, handMade: true,
	waiter: miscounting("Deployment", func(count func(...string) int64) bool {
		return count("status", "readyReplicas") >= count("spec", "replicas")
	}),
}, {
	name: "a waiter that is content with updated pods", caughtBy: "updated-but-crashing-is-not-ready", check: early, handMade: true,
	waiter: miscounting("StatefulSet", func(count func(...string) int64) bool {
		return count("status", "updatedReplicas") == count("status", "replicas")
	}),
}, {
	name: "a waiter that wants exactly the pods above the partition", caughtBy: "partition-of-all-replicas-is-done", check: "verdict", handMade: true,
	waiter: miscounting("StatefulSet", func(count func(...string) int64) bool {
		return count("status", "updatedReplicas") == count("spec", "replicas")-count("spec", "updateStrategy", "rollingUpdate", "partition")
	}),
}, {
	name: "a waiter that wants a DaemonSet to have a pod", caughtBy: "daemon-set-for-no-node-is-done", check: "verdict", handMade: true,
	waiter: miscounting("DaemonSet", func(count func(...string) int64) bool { return count("status", "numberReady") > 0 }),
}, {
	name: "a waiter that is blind to failure", caughtBy: "progress-deadline-ends-the-wait", check: "verdict", handMade: true,
	waiter: overlooking(func(object *unstructured.Unstructured) {
		unstructured.RemoveNestedField(object.Object, "status", "conditions")
	}),
}, {
	name: "a waiter that gives up at one failed read", caughtBy: "waiter-rides-out-errors", check: "verdict",
	waiter: polling(soundState),
}, {
	name: "a waiter that names no blocker", caughtBy: "timeout-names-the-blocker", check: "reason",
	waiter: func(ctx context.Context, request subject.WaitRequest) error {
		err := soundWait(ctx, request)
		if errors.Is(err, subject.ErrTimeout) {
			return subject.ErrTimeout
		}
		return err
	},
}}
