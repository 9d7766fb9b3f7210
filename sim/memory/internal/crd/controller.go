// Package crd serves custom resources with upstream's handler, and does the
// work of the controllers that kube-apiserver runs for their CRDs.
package crd

import (
	"context"
	"fmt"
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
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/applysim/applysim/sim/memory/internal/baseline"
	"github.com/applysim/applysim/sim/memory/internal/registry"
	"github.com/applysim/applysim/sim/memory/internal/store"
)

// Resource is that of the CRDs themselves.
var Resource = v1.Resource("customresourcedefinitions")

// A Controller looks after one cluster's CRDs. It has no goroutine: the
// server calls Settle after a write and before it answers.
type Controller struct {
	db        *store.DB
	clock     clock.PassiveClock
	client    func() extensionsclient.CustomResourceDefinitionInterface
	webhooks  *registry.WebhookRoute
	catalogue atomic.Pointer[Catalogue]

	mu   sync.Mutex
	crds *store.Informer
	// These name the CRDs that may need a write, and those that the catalogue may be behind on.
	unsettled, unpublished sets.Set[string]
}

// NewController returns the controller of a cluster that has no CRDs.
func NewController(db *store.DB, c clock.PassiveClock, loopback *clientrest.Config, webhooks *registry.WebhookRoute) *Controller {
	controller := &Controller{
		db: db, clock: c, webhooks: webhooks,
		client: sync.OnceValue(func() extensionsclient.CustomResourceDefinitionInterface {
			config := clientrest.CopyConfig(loopback)
			config.ContentType = runtime.ContentTypeProtobuf
			return extensionsclient.NewForConfigOrDie(config).CustomResourceDefinitions()
		}),
		crds:      store.NewInformer(db, registry.CRDReader),
		unsettled: sets.New[string](), unpublished: sets.New[string](),
	}
	changed := func(object any) {
		controller.unsettled.Insert(object.(*crd).Name)
		controller.unpublished.Insert(object.(*crd).Name)
	}
	// Neither can fail on an informer that is new.
	_ = controller.crds.AddIndexers(cache.Indexers{byGroup: func(object any) ([]string, error) { return []string{object.(*crd).Spec.Group}, nil }})
	_, _ = controller.crds.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: changed, UpdateFunc: func(_, object any) { changed(object) }, DeleteFunc: changed,
	})
	controller.catalogue.Store(&Catalogue{})
	return controller
}

// Catalogue returns what is being served.
func (c *Controller) Catalogue() *Catalogue { return c.catalogue.Load() }

// Concerns reports whether a write to a resource can leave work for Settle.
func (c *Controller) Concerns(resource schema.GroupResource) bool {
	s := c.Catalogue().lookUp(resource)
	return resource == Resource || s.source != nil && s.source.DeletionTimestamp != nil
}

// Settle writes statuses and deletes objects until no CRD needs more. The context must name the cluster.
func (c *Controller) Settle(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A round that writes can free a name for the next. The bound is for an
	// admission policy that undoes what is written.
	const rounds = 10
	for range rounds {
		version := c.crds.Sync()
		for _, name := range sets.List(c.unsettled) {
			d := c.get(name)
			// A name may come free, and the last object go, with no write to this CRD.
			if d == nil || d.DeletionTimestamp == nil && hasItsNames(d) {
				c.unsettled.Delete(name)
			}
			if d == nil {
				continue
			}
			// A conflict means another write, and that one settles in its turn.
			if err := c.step(ctx, d); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				c.unsettled.Insert(name)
				return fmt.Errorf("CustomResourceDefinition %s: %w", d.Name, err)
			}
		}
		if err := c.publish(); err != nil || c.crds.Sync() == version {
			return err
		}
	}
	return fmt.Errorf("CustomResourceDefinitions still change after %d rounds", rounds)
}

const byGroup = "group"

// get returns nil for a CRD that is not stored.
func (c *Controller) get(name string) *crd {
	object, _, _ := c.crds.GetIndexer().GetByKey(name) // The indexer is in memory.
	d, _ := object.(*crd)
	return d
}

func (c *Controller) inGroup(name string) (all []*crd) {
	objects, _ := c.crds.GetIndexer().ByIndex(byGroup, name) // The index is there.
	for _, each := range objects {
		all = append(all, each.(*crd))
	}
	return all
}

func (c *Controller) step(ctx context.Context, d *crd) error {
	var all []*crd
	if !hasItsNames(d) {
		all = c.inGroup(d.Spec.Group)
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

// cleanUp deletes a CRD's objects and returns its Terminating condition.
func (c *Controller) cleanUp(ctx context.Context, d *crd) (condition, error) {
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

func isBuiltIn(d *crd) bool {
	return slices.ContainsFunc(baseline.Versions(), func(v baseline.Version) bool { return v.Group == d.Spec.Group && v.Has(d.Spec.Names.Plural) })
}

func (c *Controller) deleteObjects(ctx context.Context, d *crd) (remaining bool, err error) {
	// Refuse new objects before counting the old ones. If there never were any,
	// the schema need not be compiled just to say so.
	if err := c.publish(); err != nil || !c.db.Touched(registry.GroupedPrefix(schema.ParseGroupResource(d.Name))) {
		return false, err
	}
	s := c.Catalogue().lookUp(schema.ParseGroupResource(d.Name))
	if s.source == nil {
		return false, apierrors.NewNotFound(Resource, d.Name)
	}
	h, err := s.handler()
	if err != nil {
		return false, err
	}
	objects, err := h.GetCustomResourceListerCollectionDeleter(s.crd)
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

// publish serves the stored CRDs. As on the real server, watches end
// when their CRD changes or goes, since they prune by the old schema.
func (c *Controller) publish() error {
	c.crds.Sync()
	for _, name := range sets.List(c.unpublished) {
		d, resource := c.get(name), schema.ParseGroupResource(name)
		var now served
		if d != nil && (apihelpers.IsCRDConditionTrue(d, v1.NamesAccepted) || apihelpers.IsCRDConditionTrue(d, v1.Established)) {
			how, err := servingOf(d, c.webhooks)
			if err != nil {
				return err
			}
			now = newServed(d, how)
		}
		c.unpublished.Delete(name)
		old := c.Catalogue().lookUp(resource).source
		if old == now.source {
			continue
		}
		c.catalogue.Store(c.Catalogue().with(resource, now))
		if old != nil && (now.source == nil || now.source.UID != old.UID || !equality.Semantic.DeepEqual(now.source.Spec, old.Spec)) {
			c.db.EndWatches(registry.GroupedPrefix(resource))
		}
		if now.source == nil {
			c.db.Retire(registry.GroupedPrefix(resource))
		}
	}
	return nil
}
