// Package applier writes sets of Kubernetes objects to a cluster and says, for
// each one, what happened.
//
// [Applier.Apply] offers server-side apply, client-side apply, replace and
// force-replace, with pruning from an ApplySet inventory. [Applier.Reconcile]
// does the same for the children of an operator's custom resource.
//
// Deleting is treated as the dangerous act. An object is recreated only on
// request, only after dry runs have shown that the change is immutable and that
// the new manifest is valid, and only under a UID precondition.
package applier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/openapi"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/applier/internal/connection"
	"github.com/applysim/applysim/deploy/internal/mapper"
)

const defaultAttempts = 8

// Config holds what stays the same for the life of an [Applier].
type Config struct {
	// FieldManager names every write, repairs included. It is required, and
	// should be used for nothing else on the same objects.
	FieldManager string
	// Clock times every pause and deadline. Nil means the wall clock.
	Clock clock.Clock
	// Scheme knows the kinds of typed objects. Nil means the client's scheme,
	// which for [NewForConfig] is client-go's.
	Scheme *runtime.Scheme
	// OpenAPI supplies merge schemas for custom resources whose CRD may
	// not be read. [NewForConfig] fills it in. With neither, lists are replaced.
	OpenAPI openapi.Client
	// Attempts bounds the tries of a request that meets a transient error, and of a
	// write that loses a race. Zero means 8.
	Attempts int
	// NodePorts is the cluster's node port range, which no dry run checks. A
	// Service is not deleted to make way for one with a new port outside it.
	// Zero means 30000-32767.
	NodePorts utilnet.PortRange
	// OnEvent is told of progress, on the caller's goroutine.
	OnEvent func(Event)
}

// An Applier writes objects under one field manager. It is safe for concurrent
// use, but two calls at once should not share an inventory or an owner.
type Applier struct {
	client client.Client
	config Config
	// discover maps a kind, at its preferred version if it names none.
	discover func(context.Context, schema.GroupVersionKind) (mapper.Resource, error)
	// rediscover trusts nothing that discover remembers. It is nil for a client that we were given.
	rediscover func(context.Context, schema.GroupKind) (mapper.Resource, error)
	// memos hold a *memo for each owner's UID.
	memos *lru.Cache
}

// New returns an Applier that works through a controller-runtime client, such
// as a manager's. The client must not serve unstructured reads from a cache,
// which by default it does not. It keeps its own handling of warnings and of
// Retry-After.
func New(c client.Client, config Config) (*Applier, error) {
	if c == nil {
		return nil, errors.New("applier: a client is required")
	}
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	config.Scheme = cmp.Or(config.Scheme, c.Scheme())
	discover := func(_ context.Context, kind schema.GroupVersionKind) (mapper.Resource, error) {
		mapping, err := c.RESTMapper().RESTMapping(kind.GroupKind(), strings.Fields(kind.Version)...)
		if err != nil {
			return mapper.Resource{}, err
		}
		return mapper.Resource{GroupVersionKind: mapping.GroupVersionKind, Plural: mapping.Resource.Resource, Namespaced: mapping.Scope.Name() == meta.RESTScopeNameNamespace}, nil
	}
	return &Applier{client: c, config: config, discover: discover, memos: lru.New(memoOwners)}, nil
}

// NewForConfig returns an Applier with a client of its own. It sends no
// request, and later discovers only the API groups that it needs. There is no
// client-side rate limit unless the configuration sets one.
func NewForConfig(cluster *rest.Config, config Config) (*Applier, error) {
	if cluster == nil {
		return nil, errors.New("applier: a cluster configuration is required")
	}
	opened, err := connection.Open(cluster, config.Scheme)
	if err != nil {
		return nil, fmt.Errorf("applier: %w", err)
	}
	if config.OpenAPI == nil {
		config.OpenAPI = opened.OpenAPI
	}
	a, err := New(opened.Client, config)
	if err != nil {
		return nil, err
	}
	a.discover, a.rediscover = opened.Mapper.Find, opened.Mapper.Refresh
	return a, nil
}

func (c Config) withDefaults() (Config, error) {
	if c.FieldManager == "" {
		return c, errors.New("applier: Config.FieldManager is required")
	}
	if problems := metav1validation.ValidateFieldManager(c.FieldManager, field.NewPath("Config", "FieldManager")); len(problems) > 0 {
		return c, fmt.Errorf("applier: %w", problems.ToAggregate())
	}
	if c.Attempts < 0 {
		return c, fmt.Errorf("applier: Config.Attempts is %d, and must not be negative", c.Attempts)
	}
	if c.Clock == nil {
		c.Clock = clock.RealClock{}
	}
	c.Attempts = cmp.Or(c.Attempts, defaultAttempts)
	c.NodePorts = cmp.Or(c.NodePorts, utilnet.PortRange{Base: 30000, Size: 2768})
	return c, nil
}

// Objects widens a slice of one object type to the slice that an [Applier] takes.
func Objects[T client.Object](objects []T) []client.Object {
	widened := make([]client.Object, len(objects))
	for i, object := range objects {
		widened[i] = object
	}
	return widened
}
