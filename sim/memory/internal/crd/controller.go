// Package crd serves custom resources with upstream's handler, and does the
// work of the controllers that kube-apiserver runs for their definitions.
package crd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	clientrest "k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/applysim/applysim/sim/memory/internal/baseline"
	"github.com/applysim/applysim/sim/memory/internal/registry"
	"github.com/applysim/applysim/sim/memory/internal/store"
)

// Resource is that of the definitions themselves.
var Resource = v1.Resource("customresourcedefinitions")

// A Controller looks after one cluster's definitions. It has no goroutine: the
// server calls Settle after a write and before it answers.
type Controller struct {
	db        *store.DB
	clock     clock.PassiveClock
	client    func() extensionsclient.CustomResourceDefinitionInterface
	webhooks  *registry.WebhookRoute
	catalogue atomic.Pointer[Catalogue]

	mu          sync.Mutex
	definitions *store.Informer
}

// NewController returns the controller of a cluster that has no definitions.
func NewController(db *store.DB, c clock.PassiveClock, loopback *clientrest.Config, webhooks *registry.WebhookRoute) *Controller {
	controller := &Controller{
		db: db, clock: c, webhooks: webhooks,
		client: sync.OnceValue(func() extensionsclient.CustomResourceDefinitionInterface {
			config := clientrest.CopyConfig(loopback)
			config.ContentType = runtime.ContentTypeProtobuf
			return extensionsclient.NewForConfigOrDie(config).CustomResourceDefinitions()
		}),
		definitions: store.NewInformer(db, registry.DefinitionReader),
	}
	controller.catalogue.Store(&Catalogue{})
	return controller
}

// Catalogue returns what is being served.
func (c *Controller) Catalogue() *Catalogue { return c.catalogue.Load() }

// Concerns reports whether a write to a resource can leave work for Settle.
func (c *Controller) Concerns(resource schema.GroupResource) bool {
	s, custom := c.Catalogue().served[resource.String()]
	return resource == Resource || custom && s.source.DeletionTimestamp != nil
}

// Settle brings every definition to rest. The context must name the cluster.
func (c *Controller) Settle(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A round that writes can free a name for the next. The bound is for an
	// admission policy that undoes what is written.
	const rounds = 10
	for range rounds {
		version := c.definitions.Sync()
		for _, d := range c.list() {
			// A conflict means another write, and that one settles in its turn.
			if err := c.step(ctx, d); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				return fmt.Errorf("CustomResourceDefinition %s: %w", d.Name, err)
			}
		}
		if err := c.publish(); err != nil || c.definitions.Sync() == version {
			return err
		}
	}
	return fmt.Errorf("CustomResourceDefinitions still change after %d rounds", rounds)
}

func (c *Controller) list() []*definition {
	var all []*definition
	for _, each := range c.definitions.GetIndexer().List() {
		all = append(all, each.(*definition))
	}
	return all
}

func (c *Controller) step(ctx context.Context, d *definition) error {
	var all []*definition
	if !equality.Semantic.DeepEqual(d.Spec.Names, d.Status.AcceptedNames) {
		all = c.list()
	}
	next := settled(d, all, c.clock.Now())
	if d.DeletionTimestamp != nil && apihelpers.CRDHasFinalizer(d, v1.CustomResourceCleanupFinalizer) {
		progress, err := c.cleanUp(ctx, d)
		if err != nil {
			return err
		}
		setCondition(next, progress, c.clock.Now())
		if progress.Status == v1.ConditionFalse {
			apihelpers.CRDRemoveFinalizer(next, v1.CustomResourceCleanupFinalizer)
		}
	}
	if equality.Semantic.DeepEqual(next.Status, d.Status) && len(next.Finalizers) == len(d.Finalizers) {
		return nil
	}
	_, err := c.client().UpdateStatus(ctx, next, metav1.UpdateOptions{})
	return err
}

// cleanUp deletes a definition's objects and returns its Terminating condition.
func (c *Controller) cleanUp(ctx context.Context, d *definition) (condition, error) {
	done := condition{Type: v1.Terminating, Status: v1.ConditionFalse}
	switch {
	case isBuiltIn(d):
		done.Reason, done.Message = "OverlappingBuiltInResource", "instances overlap with built-in resources in storage"
	case !apihelpers.IsCRDConditionTrue(d, v1.Established):
		done.Reason, done.Message = "NeverEstablished", "resource was never established"
	default:
		if remaining, err := c.deleteObjects(ctx, d); err != nil || remaining {
			return condition{Type: v1.Terminating, Status: v1.ConditionTrue, Reason: "InstanceDeletionInProgress", Message: "CustomResource deletion is in progress"}, err
		}
		done.Reason, done.Message = "InstanceDeletionCompleted", "removed all instances"
	}
	return done, nil
}

func isBuiltIn(d *definition) bool {
	return slices.ContainsFunc(baseline.Versions(), func(v baseline.Version) bool { return v.Group == d.Spec.Group && v.Has(d.Spec.Names.Plural) })
}

func (c *Controller) deleteObjects(ctx context.Context, d *definition) (remaining bool, err error) {
	// Refuse new objects before counting the old ones. If there never were any,
	// the schema need not be compiled just to say so.
	if err := c.publish(); err != nil || !c.db.Touched(registry.GroupedPrefix(schema.ParseGroupResource(d.Name))) {
		return false, err
	}
	s, ok := c.Catalogue().served[d.Name]
	if !ok {
		return false, apierrors.NewNotFound(Resource, d.Name)
	}
	h, err := s.handler()
	if err != nil {
		return false, err
	}
	objects, err := h.GetCustomResourceListerCollectionDeleter(s.definition)
	if err != nil {
		return false, err
	}
	list, err := objects.List(ctx, nil)
	if err != nil {
		return false, err
	}
	namespaces := sets.New[string]()
	for _, object := range list.(*unstructured.UnstructuredList).Items {
		if object.GetDeletionTimestamp() == nil {
			namespaces.Insert(object.GetNamespace())
		}
	}
	for _, namespace := range sets.List(namespaces) {
		if _, err := objects.DeleteCollection(request.WithNamespace(ctx, namespace), rest.ValidateAllObjectFunc, nil, nil); err != nil {
			return false, err
		}
	}
	if list, err = objects.List(ctx, nil); err != nil {
		return false, err
	}
	return len(list.(*unstructured.UnstructuredList).Items) > 0, nil
}

// publish serves the stored definitions. As on the real server, watches end
// when their definition changes or goes, since they prune by the old schema.
func (c *Controller) publish() error {
	before, after := c.Catalogue().served, map[string]served{}
	for _, d := range c.list() {
		if old := before[d.Name]; old.source == d {
			after[d.Name] = old
		} else if apihelpers.IsCRDConditionTrue(d, v1.NamesAccepted) || apihelpers.IsCRDConditionTrue(d, v1.Established) {
			s, err := servingOf(d, c.webhooks)
			if err != nil {
				return err
			}
			after[d.Name] = served{s, d}
		}
	}
	if maps.Equal(before, after) {
		return nil
	}
	c.catalogue.Store(&Catalogue{after})
	for name, old := range before {
		now := after[name].source
		if now == nil || now.UID != old.source.UID || now != old.source && !equality.Semantic.DeepEqual(now.Spec, old.source.Spec) {
			c.db.EndWatches(registry.GroupedPrefix(schema.ParseGroupResource(name)))
		}
		if now == nil {
			c.db.Retire(registry.GroupedPrefix(schema.ParseGroupResource(name)))
		}
	}
	return nil
}
