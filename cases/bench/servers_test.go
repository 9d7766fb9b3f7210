package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	plain "sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/applysim/applysim/sim"
	"github.com/applysim/applysim/sim/envtest"
)

// servers start a cluster with no controllers, by the name of their side.
var servers = map[string]func(context.Context) (config *rest.Config, stop func() error, err error){
	"memory":  startMemory,
	"envtest": startEnvtest,
}

func startMemory(ctx context.Context) (*rest.Config, func() error, error) {
	cluster, err := sim.New(ctx, sim.WithControllers(false))
	if err != nil {
		return nil, nil, err
	}
	return cluster.Config(), cluster.Close, nil
}

// startEnvtest starts envtest as its users do. Our own backend also waits for a
// snapshot, which would flatter the comparison.
func startEnvtest(context.Context) (*rest.Config, func() error, error) {
	apiServer, apiServerErr := envtest.Binary("kube-apiserver")
	etcd, etcdErr := envtest.Binary("etcd")
	if err := errors.Join(apiServerErr, etcdErr); err != nil {
		return nil, nil, err
	}
	environment := environmentOf(apiServer, etcd)
	config, err := environment.Start()
	if err != nil {
		return nil, nil, errors.Join(err, environment.Stop())
	}
	config.QPS = -1
	return config, environment.Stop, nil
}

func environmentOf(apiServer, etcd string) *plain.Environment {
	environment := &plain.Environment{
		UseExistingCluster:       new(false),
		ControlPlane:             plain.ControlPlane{APIServer: &plain.APIServer{Path: apiServer}, Etcd: &plain.Etcd{Path: etcd}},
		ControlPlaneStartTimeout: 2 * time.Minute,
	}
	environment.ControlPlane.APIServer.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	return environment
}

// deployment has another image in each revision, so that no side can skip the write.
func deployment(revision int) *unstructured.Unstructured {
	labels := map[string]any{"app": "web"}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apps/v1",
		"kind":       "Deployment",
		"metadata":   map[string]any{"name": "web", "namespace": "default"},
		"spec": map[string]any{
			"replicas": int64(10),
			"selector": map[string]any{"matchLabels": labels},
			"template": map[string]any{
				"metadata": map[string]any{"labels": labels},
				"spec": map[string]any{"containers": []any{
					map[string]any{"name": "app", "image": fmt.Sprint("web:", revision)},
				}},
			},
		},
	}}
}

// apply is a server-side apply, with a check that something was stored.
func apply(ctx context.Context, c client.Client, object *unstructured.Unstructured) error {
	if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("bench")); err != nil {
		return err
	}
	if object.GetResourceVersion() == "" {
		return errors.New("the apply returned no stored object")
	}
	return nil
}
