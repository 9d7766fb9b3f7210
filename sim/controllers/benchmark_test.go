package controllers_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	testingclock "k8s.io/utils/clock/testing"
	"k8s.io/utils/ptr"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/memory"
)

// A rolloutCost adds up what rolling updates took, in the story and on this machine.
type rolloutCost struct {
	virtual, wall time.Duration
	allocated     uint64
}

// add rolls a running Deployment to a new template, a tenth at a time, with pods that start in a minute.
func (c *rolloutCost) add(b *testing.B, replicas int32) {
	strategy := appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{
		MaxSurge: ptr.To(intstr.FromString("10%")), MaxUnavailable: ptr.To(intstr.FromInt32(0)),
	}}
	ctx, clock := context.Background(), testingclock.NewFakeClock(epoch)
	cluster := must(memory.New().Start(ctx, backend.Options{Clock: clock}))
	defer cluster.Close()
	set := must(controllers.New(cluster.Config(), clock))
	ref := controllers.Ref{Group: "apps", Kind: "Deployment", Namespace: "default", Name: "web"}
	deployments := kubernetes.NewForConfigOrDie(set.Observe(cluster.Config())).AppsV1().Deployments(ref.Namespace)
	must(deployments.Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: ref.Name},
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: podTemplate, Strategy: strategy},
	}, metav1.CreateOptions{}))
	must(set.Truth(ctx, ref))
	set.SetPods(ref, controllers.PodBehaviour{ReadyAfter: time.Minute})

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	patch := `{"spec":{"template":{"metadata":{"annotations":{"release":"2"}}}}}`
	must(deployments.Patch(ctx, ref.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
	for must(set.Truth(ctx, ref)).State != controllers.Ready {
		next, due := set.Next()
		if !due {
			b.Fatal("the rollout stalled")
		}
		clock.SetTime(next)
	}
	c.wall += time.Since(start)
	runtime.ReadMemStats(&after)
	c.virtual += clock.Since(epoch)
	c.allocated += after.TotalAlloc - before.TotalAlloc
}

// BenchmarkTenMinuteRollout aims at 2,000 times real time.
func BenchmarkTenMinuteRollout(b *testing.B) {
	var cost rolloutCost
	for b.Loop() {
		cost.add(b, 10)
	}
	b.ReportMetric(float64(cost.wall.Milliseconds())/float64(b.N), "ms/rollout")
	b.ReportMetric(cost.virtual.Minutes()/float64(b.N), "virtual-min")
	b.ReportMetric(float64(cost.virtual)/float64(cost.wall), "x-real-time")
}

// BenchmarkThousandReplicas aims at no more than 12 times the cost of a hundred.
func BenchmarkThousandReplicas(b *testing.B) {
	const times = 10 // The small rollout is repeated so that both meet as much noise.
	var hundred, thousand rolloutCost
	for b.Loop() {
		for range times {
			hundred.add(b, 100)
		}
		thousand.add(b, 1000)
	}
	b.ReportMetric(float64(thousand.wall.Milliseconds())/float64(b.N), "ms/rollout")
	b.ReportMetric(times*float64(thousand.wall)/float64(hundred.wall), "x-time-of-100")
	b.ReportMetric(times*float64(thousand.allocated)/float64(hundred.allocated), "x-memory-of-100")
}
