package controllers_test

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	testingclock "k8s.io/utils/clock/testing"
	"k8s.io/utils/ptr"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/memory"
)

// An ordered StatefulSet takes six minutes to start, and nobody waits for it.
func Example() {
	ctx, start := context.Background(), time.Now()
	clock := testingclock.NewFakeClock(start)
	cluster := must(memory.New().Start(ctx, backend.Options{Clock: clock}))
	defer cluster.Close()

	set := must(controllers.New(cluster.Config(), clock))
	db := controllers.Ref{Group: "apps", Kind: "StatefulSet", Namespace: "default", Name: "db"}
	set.SetPods(db, controllers.PodBehaviour{ReadyAfter: 2 * time.Minute})

	client := kubernetes.NewForConfigOrDie(set.Observe(cluster.Config()))
	must(client.AppsV1().StatefulSets("default").Create(ctx, &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: "db"},
		Spec:       appsv1.StatefulSetSpec{Replicas: ptr.To[int32](3), Selector: selector, Template: podTemplate},
	}, metav1.CreateOptions{}))

	for {
		truth := must(set.Truth(ctx, db))
		fmt.Println(clock.Since(start), truth.State, truth.Ready)
		next, due := set.Next()
		if !due {
			break
		}
		clock.SetTime(next)
	}
	// Output:
	// 0s progressing 0
	// 2m0s progressing 1
	// 4m0s progressing 2
	// 6m0s ready 3
}

var (
	selector    = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "shop"}}
	podTemplate = corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "registry.example/app:1"}}},
	}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
