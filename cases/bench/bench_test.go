package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/applysim/applysim/sim"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/envtest"
)

// childVariable turns the test binary into a fresh process that applies once.
const childVariable = "APPLYSIM_BENCH_CHILD"

func TestMain(m *testing.M) {
	controllerlog.SetLogger(logr.Discard())
	name := os.Getenv(childVariable)
	if name == "" {
		os.Exit(m.Run())
	}
	if err := applyOnce(context.Background(), name); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func applyOnce(ctx context.Context, name string) (err error) {
	config, stop, err := servers[name](ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	c, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	if err := apply(ctx, c, deployment(0)); err != nil {
		return err
	}
	fmt.Println("applied")
	return nil
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkFirstApply(b *testing.B) {
	envtest.Require(b)
	self, err := os.Executable()
	must(b, err)
	memory, oracle := &side{name: "memory"}, &side{name: "envtest"}
	for range 5 {
		for _, s := range []*side{memory, memory, memory, oracle} {
			child := exec.Command(self)
			child.Env, child.Stderr = append(os.Environ(), childVariable+"="+s.name), os.Stderr
			output, err := child.StdoutPipe()
			must(b, err)
			s.time(b, func() error {
				if err := child.Start(); err != nil {
					return err
				}
				_, err := bufio.NewReader(output).ReadString('\n')
				return err
			})
			must(b, child.Wait())
		}
	}
	compare(b, "process start to first apply", memory, oracle, 60)
}

func BenchmarkFurtherApply(b *testing.B) {
	envtest.Require(b)
	memory, oracle, faked := &side{name: "memory"}, &side{name: "envtest"}, &side{name: "fake-client"}
	clients := map[*side]client.Client{faked: fake.NewClientBuilder().Build()}
	for _, s := range []*side{memory, oracle} {
		config, stop, err := servers[s.name](b.Context())
		must(b, err)
		b.Cleanup(func() { must(b, stop()) })
		clients[s], err = client.New(config, client.Options{})
		must(b, err)
	}
	// Turns spread the machine's noise over all sides. The first is a warm-up.
	const turns, appliesPerTurn = 41, 50
	for turn := range turns {
		for _, s := range []*side{memory, oracle, faked} {
			for i := range appliesPerTurn {
				object := deployment(turn*appliesPerTurn + i)
				s.time(b, func() error { return apply(b.Context(), clients[s], object) })
			}
			if turn == 0 {
				s.samples = nil
			}
		}
	}
	compare(b, "each further apply", memory, oracle, 4)
	compare(b, "each further apply", memory, faked, 2.5)
}

func BenchmarkFreshCluster(b *testing.B) {
	envtest.Require(b)
	memory, oracle := &side{name: "memory"}, &side{name: "envtest"}
	sample := func(s *side) {
		var stop func() error
		s.time(b, func() (err error) {
			var config *rest.Config
			if config, stop, err = servers[s.name](b.Context()); err != nil {
				return err
			}
			b.Cleanup(func() { _ = stop() }) // for a sample that fails
			// One request, so that work which is put off until then counts.
			core, err := corev1.NewForConfig(config)
			if err == nil {
				_, err = core.Namespaces().Get(b.Context(), "default", metav1.GetOptions{})
			}
			return err
		})
		must(b, stop())
	}
	sample(&side{name: "memory"}) // a process's first cluster is not a further one
	for range 3 {
		for range 100 {
			sample(memory)
		}
		sample(oracle)
	}
	compare(b, "a further fresh cluster", memory, oracle, 1000)
}

func BenchmarkRollout(b *testing.B) {
	const length = 10 * time.Minute
	memory := &side{name: "memory"}
	for range 5 {
		cluster := sim.StartCluster(b, sim.WithClock(testingclock.NewFakeClock(time.Now())))
		c, err := client.New(cluster.Config(), client.Options{})
		must(b, err)
		oneAtATime := func(revision int) *unstructured.Unstructured {
			object := deployment(revision)
			must(b, unstructured.SetNestedMap(object.Object, map[string]any{"maxSurge": int64(1), "maxUnavailable": int64(0)},
				"spec", "strategy", "rollingUpdate"))
			return object
		}
		must(b, errors.Join(apply(b.Context(), c, oneAtATime(0)), cluster.Settle(b.Context())))
		cluster.Controllers().SetPods(controllers.Ref{Group: "apps", Kind: "Deployment", Namespace: "default", Name: "web"},
			controllers.PodBehaviour{ReadyAfter: length / 10})
		memory.time(b, func() error {
			return errors.Join(apply(b.Context(), c, oneAtATime(1)), cluster.Advance(b.Context(), length))
		})
		var web appsv1.Deployment
		must(b, c.Get(b.Context(), client.ObjectKey{Namespace: "default", Name: "web"}, &web))
		if status := web.Status; status.ObservedGeneration != 2 || status.UpdatedReplicas != 10 || status.Replicas != 10 || status.ReadyReplicas != 10 {
			b.Fatalf("the rollout did not finish: %+v", status)
		}
		must(b, cluster.Close())
	}
	compare(b, "a ten-minute rollout", memory, &side{name: "real-time", samples: []time.Duration{length}}, 2000)
}
