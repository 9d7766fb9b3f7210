package applier_test

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/applier"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startCluster stands in for the configuration of a real cluster.
func startCluster() (*rest.Config, func() error) {
	cluster := must(memory.New().Start(context.Background(), backend.Options{}))
	return cluster.Config(), cluster.Close
}

func settings(name, mode string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: map[string]string{"mode": mode}}
}

func Example() {
	cluster, stop := startCluster()
	defer func() { _ = stop() }()

	deployer := must(applier.NewForConfig(cluster, applier.Config{FieldManager: "deployer"}))
	options := applier.Options{Inventory: applier.Inventory{Name: "shop"}, Prune: true}
	for _, release := range [][]client.Object{
		{settings("cart", "slow"), settings("legacy", "slow")},
		{settings("cart", "fast")},
	} {
		for _, result := range must(deployer.Apply(context.Background(), release, options)) {
			fmt.Println(result.Ref, result.Outcome)
		}
	}
	// Output:
	// ConfigMap/default/cart created
	// ConfigMap/default/legacy created
	// ConfigMap/default/cart configured
	// ConfigMap/default/legacy removed
}

func ExampleError() {
	cluster, stop := startCluster()
	defer func() { _ = stop() }()
	ctx := context.Background()

	deployer := must(applier.NewForConfig(cluster, applier.Config{FieldManager: "deployer"}))
	sealed := settings("cart", "slow")
	sealed.Immutable = new(true)
	must(deployer.Apply(ctx, []client.Object{sealed}, applier.Options{}))

	sealed.Data["mode"] = "fast"
	_, err := deployer.Apply(ctx, []client.Object{sealed}, applier.Options{})
	if failure, ok := errors.AsType[*applier.Error](err); ok {
		fmt.Println(failure.Ref, failure.Class, failure.Fields)
	}
	fmt.Println(must(deployer.Apply(ctx, []client.Object{sealed}, applier.Options{RecreateImmutable: true}))[0])
	// Output:
	// ConfigMap/default/cart immutable [.data]
	// ConfigMap/default/cart (v1) recreated
}

func ExampleApplier_Reconcile() {
	cluster, stop := startCluster()
	defer func() { _ = stop() }()
	ctx := context.Background()

	// In an operator, these are the manager's client and the custom resource.
	c := must(client.New(cluster, client.Options{Log: klog.Background()}))
	owner := settings("shop", "owner")
	if err := c.Create(ctx, owner); err != nil {
		panic(err)
	}

	operator := must(applier.New(c, applier.Config{FieldManager: "shop-operator"}))
	configMaps := schema.GroupKind{Kind: "ConfigMap"}
	options := applier.ReconcileOptions{
		Options:    applier.Options{RecreateImmutable: true, Prune: true},
		PruneKinds: []schema.GroupKind{configMaps},
		Rules:      map[schema.GroupKind][]applier.Rule{configMaps: {applier.Overwrite("data")}},
	}
	results := must(operator.Reconcile(ctx, owner, []client.Object{settings("cart", "fast")}, options))
	for _, child := range results.Live() {
		fmt.Println(child.GetName(), "is controlled by", metav1.GetControllerOf(child).Name)
	}
	// Output: cart is controlled by shop
}
