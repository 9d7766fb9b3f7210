package run

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/subject"
)

// setupOf gives a bare Reconciler the controller that it lacks. That does not know its children, so any change brings another reconcile.
func setupOf(o subject.Operator, request subject.ApplyRequest) func(manager.Manager) error {
	if o.Setup != nil {
		return o.Setup
	}
	return func(m manager.Manager) error {
		var changes changeCounter
		request.Config, request.Clock = rest.CopyConfig(m.GetConfig()), clock.RealClock{}
		request.Config.Wrap(changes.wrap)
		cluster, err := client.New(request.Config, client.Options{Scheme: m.GetScheme(), FieldOwner: request.FieldManager, Log: m.GetLogger()})
		if err != nil {
			return err
		}
		reconciler, err := o.New(cluster, request)
		if err != nil {
			return err
		}
		own := &unstructured.Unstructured{}
		own.SetGroupVersionKind(o.For)
		exists := predicate.Funcs{DeleteFunc: func(event.DeleteEvent) bool { return false }}
		return builder.ControllerManagedBy(m).For(own, builder.WithPredicates(exists)).Complete(reconcile.Func(
			func(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
				if err := m.GetCache().Get(ctx, key.NamespacedName, own.DeepCopy()); err != nil {
					return reconcile.Result{}, client.IgnoreNotFound(err)
				}
				before := changes.count.Load()
				result, err := reconciler.Reconcile(ctx, key)
				if err == nil && changes.count.Load() > before {
					result = reconcile.Result{RequeueAfter: 2 * time.Millisecond}
				}
				return result, err
			}))
	}
}

// A changeCounter counts the writes that give an object a new resourceVersion.
type changeCounter struct {
	count atomic.Int64
	seen  sync.Map
}

func (c *changeCounter) wrap(next http.RoundTripper) http.RoundTripper {
	recorder := journal.New()
	recorder.Intercept = func(_ context.Context, _ journal.Entry, serve func() journal.Entry) {
		entry := serve()
		if !entry.Served || !journal.IsWrite(entry.Action) || journal.IsDryRun(entry.Action) || entry.Action.GetResource().Resource == "events" {
			return
		}
		if stored := entry.Reply(); stored != nil {
			if _, known := c.seen.LoadOrStore([2]string{string(stored.GetUID()), stored.GetResourceVersion()}, true); known {
				return
			}
		}
		c.count.Add(1)
	}
	return recorder.Wrap(next)
}
