package subject

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/applysim/applysim/sim/scenario"
)

const defaultPatience = time.Minute

// UserManager is the field manager that stores an operator's manifests, as a person would.
const UserManager = "user"

// An Operator is controller-runtime code, which runs on a real manager in virtual time. It needs For, and Setup or New.
type Operator struct {
	// Name is also the field manager of its writes.
	Name string
	// For is the kind that the operator reconciles.
	For schema.GroupVersionKind
	// Owns are the kinds that it may write besides. Default: any object that names one of kind For as an owner.
	Owns []schema.GroupKind
	// Scheme knows the operator's types. Default: client-go's.
	Scheme *runtime.Scheme
	// Setup adds the operator's controllers and indexes to a manager, as its main function does.
	// It is called again whenever the operator restarts, and for scenarios side by side.
	Setup func(manager.Manager) error
	// Options may change the manager's, such as what its cache holds. It gets no port, leader election or logger of its own.
	Options func(*manager.Options)
	// New takes the place of Setup for a Reconciler with no controller. That runs only in apply steps, with a client that has no cache.
	New func(cluster client.Client, request ApplyRequest) (reconcile.Reconciler, error)
	// Prepare stores what the operator is to act on. By default it applies the step's
	// manifests, custom resources and their CRDs among them, as the manager "user".
	// To run the catalogue, wrap request.Objects in a resource of the operator's own here.
	Prepare func(ctx context.Context, cluster client.Client, request ApplyRequest) error
	// Patience is the virtual time without a change after which the operator is at rest.
	// A RequeueAfter beyond it is taken for a periodic resync. Default: one minute.
	Patience time.Duration
}

// FromOperator makes a subject for the reconcile strategy. Append the other features that the operator has.
func FromOperator(operator Operator) Subject {
	operator.Patience = cmp.Or(operator.Patience, defaultPatience)
	features := []scenario.Feature{scenario.Feature(scenario.Reconcile), scenario.FeatureElapsed}
	if operator.Setup != nil {
		features = append(features, scenario.FeatureForce, scenario.FeatureReason, scenario.FeatureCustomResources)
	}
	return Subject{
		Name: operator.Name, Features: features, Applier: ApplierFunc(operator.store),
		Operator: &operator, Reconciles: operator.For.GroupKind(), Owns: operator.Owns,
		// An operator on deploy/applier keeps the inventory that the step names.
		Bookkeeping: Builtin().Bookkeeping,
	}
}

// store is the user's part of an apply step. The harness then runs the operator.
func (o Operator) store(ctx context.Context, request ApplyRequest) ([]Claim, error) {
	if (o.Setup == nil) == (o.New == nil) || o.For.Empty() {
		return nil, &HarnessError{errors.New("an Operator needs For, and one of Setup and New")}
	}
	cluster, err := client.New(request.Config, client.Options{Scheme: o.Scheme, FieldOwner: request.FieldManager, Log: klog.Background()})
	if err != nil {
		return nil, &HarnessError{err}
	}
	if o.Prepare != nil {
		return nil, o.Prepare(ctx, cluster, request)
	}
	options := []client.ApplyOption{client.FieldOwner(UserManager)}
	if request.Force {
		options = append(options, client.ForceOwnership)
	}
	for _, object := range request.Objects {
		namespaced, err := cluster.IsObjectNamespaced(object)
		if err != nil {
			return nil, err
		}
		if namespaced && object.GetNamespace() == "" {
			object.SetNamespace(request.Namespace)
		}
		if err := cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), options...); err != nil {
			return nil, err
		}
	}
	return nil, nil
}
