package sim_test

import (
	"context"
	"fmt"
	"log"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsv1apply "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/applysim/applysim/sim"
	"github.com/applysim/applysim/sim/controllers"
)

// A whole suite can share one cluster, which TestMain or BeforeSuite starts.
func ExampleNew() {
	cluster, err := sim.New(context.Background(), sim.WithCRDs("testdata/crds"))
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	cfg := cluster.Config()

	resources, err := discovery.NewDiscoveryClientForConfigOrDie(cfg).ServerResourcesForGroupVersion("example.com/v1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(resources.APIResources[0].Kind)
	// Output: Widget
}

// Pods that take five minutes to get ready cost a test no time.
func ExampleCluster_Advance() {
	ctx := context.Background()
	cluster, err := sim.New(ctx, sim.WithClock(testingclock.NewFakeClock(time.Now())))
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	cluster.Controllers().SetPods(
		controllers.Ref{Group: "apps", Kind: "Deployment", Namespace: "default", Name: "web"},
		controllers.PodBehaviour{ReadyAfter: 5 * time.Minute})

	deployments := kubernetes.NewForConfigOrDie(cluster.Config()).AppsV1().Deployments("default")
	if _, err := deployments.Apply(ctx, web("web:1"), metav1.ApplyOptions{FieldManager: "example"}); err != nil {
		log.Fatal(err)
	}
	for _, step := range []time.Duration{4 * time.Minute, time.Minute} {
		if err := cluster.Advance(ctx, step); err != nil {
			log.Fatal(err)
		}
		deployment, err := deployments.Get(ctx, "web", metav1.GetOptions{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d of %d ready\n", deployment.Status.ReadyReplicas, deployment.Status.Replicas)
	}
	// Output:
	// 0 of 3 ready
	// 3 of 3 ready
}

func web(image string) *appsv1apply.DeploymentApplyConfiguration {
	labels := map[string]string{"app": "web"}
	return appsv1apply.Deployment("web", "default").WithSpec(appsv1apply.DeploymentSpec().
		WithReplicas(3).
		WithSelector(metav1apply.LabelSelector().WithMatchLabels(labels)).
		WithTemplate(corev1apply.PodTemplateSpec().WithLabels(labels).WithSpec(corev1apply.PodSpec().
			WithContainers(corev1apply.Container().WithName("app").WithImage(image)))))
}
