package memory_test

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsv1 "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1 "k8s.io/client-go/applyconfigurations/core/v1"
	meta "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
)

func Example() {
	ctx := context.Background()
	clusters := memory.New()
	defer clusters.Close()
	cluster, err := clusters.Start(ctx, backend.Options{})
	if err != nil {
		log.Fatal(err)
	}
	deployments := kubernetes.NewForConfigOrDie(cluster.Config()).AppsV1().Deployments("default")

	applied, err := deployments.Apply(ctx, web("v1"), metav1.ApplyOptions{FieldManager: "example"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(applied.Spec.Strategy.Type, applied.Generation)

	_, err = deployments.Apply(ctx, web("v2"), metav1.ApplyOptions{FieldManager: "example"})
	fmt.Println(err)
	// Output:
	// RollingUpdate 1
	// Deployment.apps "web" is invalid: spec.selector: Invalid value: {"matchLabels":{"track":"v2"}}: field is immutable
}

func web(track string) *appsv1.DeploymentApplyConfiguration {
	labels := map[string]string{"track": track}
	return appsv1.Deployment("web", "default").WithSpec(appsv1.DeploymentSpec().
		WithSelector(meta.LabelSelector().WithMatchLabels(labels)).
		WithTemplate(corev1.PodTemplateSpec().WithLabels(labels).
			WithSpec(corev1.PodSpec().WithContainers(corev1.Container().WithName("app").WithImage("nginx")))))
}
