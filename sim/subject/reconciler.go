package subject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

const (
	// mostPasses is how many passes in a row may change something before an operator is said never to rest.
	mostPasses = 50
	// mostFailures is how many passes in a row may fail before their error is the step's.
	mostFailures    = 8
	firstBackoff    = 5 * time.Millisecond
	defaultPatience = time.Minute
	// userManager writes the custom resources, as a person would.
	userManager = "user"
)

// An Operator is a controller-runtime Reconciler, with what it takes to run one without a manager.
type Operator struct {
	// Name is also the field manager of the client that New is given.
	Name string
	// For is the kind that the operator reconciles.
	For schema.GroupVersionKind
	// Owns are the kinds that it may write besides. Default: any object that names one of kind For as an owner.
	Owns []schema.GroupKind
	// Scheme knows the operator's types. Default: client-go's.
	Scheme *runtime.Scheme
	// New makes the reconciler, for one apply step. The client has no cache.
	New func(cluster client.Client, request ApplyRequest) (reconcile.Reconciler, error)
	// Prepare stores what the operator is to act on. By default it applies the step's
	// manifests, custom resources and their definitions among them, as the manager "user".
	// To run the catalogue, wrap request.Objects in a resource of the operator's own here.
	Prepare func(ctx context.Context, cluster client.Client, request ApplyRequest) error
	// Patience is how much virtual time a step may spend on RequeueAfter. A request
	// beyond it is taken for a periodic resync, and left. Default: one minute.
	Patience time.Duration
}

// FromOperator makes a subject for the reconcile strategy. In each apply step it reconciles every
// object of the kind until a pass changes nothing. Append the other features that the operator has.
func FromOperator(operator Operator) Subject {
	return Subject{
		Name:       operator.Name,
		Features:   []scenario.Feature{scenario.Feature(scenario.Reconcile), scenario.FeatureElapsed},
		Applier:    ApplierFunc(operator.apply),
		Reconciles: operator.For.GroupKind(), Owns: operator.Owns,
		// An operator on deploy/applier keeps the inventory that the step names.
		Bookkeeping: Builtin().Bookkeeping,
	}
}

func (o Operator) apply(ctx context.Context, request ApplyRequest) ([]Claim, error) {
	if o.New == nil || o.For.Empty() {
		return nil, &HarnessError{errors.New("an Operator needs For and New")}
	}
	var writes changeCounter
	request.Config = rest.CopyConfig(request.Config)
	request.Config.Wrap(writes.journal().Wrap)
	cluster, err := client.New(request.Config, client.Options{Scheme: o.Scheme, FieldOwner: request.FieldManager})
	if err != nil {
		return nil, &HarnessError{err}
	}
	prepare := o.Prepare
	if prepare == nil {
		prepare = applyAsUser
	}
	if err := prepare(ctx, cluster, request); err != nil {
		return nil, err
	}
	reconciler, err := o.New(cluster, request)
	if err != nil {
		return nil, &HarnessError{err}
	}

	patience, failures := cmp.Or(o.Patience, defaultPatience), 0
	for busyPasses := 0; busyPasses < mostPasses; {
		before := writes.changes.Load()
		again, err := o.pass(ctx, cluster, reconciler)
		if err == nil {
			failures = 0
		}
		switch {
		case err != nil && (failures == mostFailures || ctx.Err() != nil || errors.Is(err, reconcile.TerminalError(nil))):
			return nil, err
		case err != nil:
			request.Clock.Sleep(firstBackoff << failures)
			failures++
		case writes.changes.Load() > before:
			busyPasses++
		case again == 0 || again > patience:
			return nil, nil
		default:
			patience -= again
			request.Clock.Sleep(again)
		}
	}
	return nil, &MisconductError{What: fmt.Sprintf("it never rests: %d passes each changed something", mostPasses)}
}

// pass reconciles each object once, and returns the soonest that any asked to be looked at again.
func (o Operator) pass(ctx context.Context, cluster client.Client, reconciler reconcile.Reconciler) (again time.Duration, err error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(o.For.GroupVersion().WithKind(o.For.Kind + "List"))
	if err := cluster.List(ctx, list); err != nil && !meta.IsNoMatchError(err) {
		return 0, err
	}
	var failures []error
	for _, item := range list.Items {
		result, err := reconciler.Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&item)})
		failures = append(failures, err)
		if !result.IsZero() {
			wait := cmp.Or(result.RequeueAfter, time.Second)
			again = min(cmp.Or(again, wait), wait)
		}
	}
	return again, errors.Join(failures...)
}

func applyAsUser(ctx context.Context, cluster client.Client, request ApplyRequest) error {
	for _, object := range request.Objects {
		namespaced, err := cluster.IsObjectNamespaced(object)
		if err != nil {
			return err
		}
		if namespaced && object.GetNamespace() == "" {
			object.SetNamespace(request.Namespace)
		}
		if err := cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(userManager)); err != nil {
			return err
		}
	}
	return nil
}

// A changeCounter counts the writes that would wake a real operator again: those that give an object a new resourceVersion.
type changeCounter struct {
	changes atomic.Int64
	seen    sync.Map
}

func (c *changeCounter) journal() *journal.Journal {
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
		c.changes.Add(1)
	}
	return recorder
}
