package waiter_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/deploy/waiter"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
)

func ExampleWaiter_Wait() {
	ctx := context.Background()
	cluster, err := memory.New().Start(ctx, backend.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()

	w, err := waiter.New(cluster.Config(), waiter.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := w.Wait(ctx, []waiter.Ref{
		{Kind: "Namespace", Name: "default"},
		{Group: "apps", Kind: "Deployment", Namespace: "default", Name: "web"},
	}, time.Millisecond)
	fmt.Println(result.Verdict, err != nil, result.Blockers())
	// Output: timeout true [Deployment/default/web: not found]
}

func ExampleCheck() {
	status := waiter.Check(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apps/v1",
		"kind":       "Deployment",
		"metadata":   map[string]any{"generation": int64(2)},
		"status":     map[string]any{"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1},
	}})
	fmt.Printf("%s: %s\n", status.State, status.Reason)
	// Output: pending: its controller has not observed generation 2 yet (observedGeneration is 1)
}

func ExampleRule_Compile() {
	checker, err := waiter.Rule{Ready: `status.phase == "Up"`, Failed: `status.phase == "Corrupt"`}.Compile()
	if err != nil {
		log.Fatal(err)
	}
	database := &unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"phase": "Corrupt"}}}
	fmt.Println(checker.Check(database).State)
	// Output: failed
}
