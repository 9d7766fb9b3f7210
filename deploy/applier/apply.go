package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/deploy/internal/kinds"
	"github.com/applysim/applysim/deploy/merge"
)

// Apply brings the objects, typed or unstructured, into the cluster: first
// Namespaces, then CustomResourceDefinitions, which it waits for, then the
// rest. Within each group the annotation pipecd.dev/order decides, then the order
// given, except that an object goes after what the cluster needs for it. It
// changes neither the slice nor the objects.
//
// There is a result for every object, also on failure, unless the options are
// wrong. The error joins an [*Error] for each failure. Nothing is rolled back,
// and a call that was cut short is finished by making it again.
func (a *Applier) Apply(ctx context.Context, objects []client.Object, options Options) (Results, error) {
	if options.Prune && options.Inventory.Name == "" {
		return nil, errors.New("applier: the Prune option needs an Inventory")
	}
	c, err := a.newCall(options)
	if err != nil {
		return nil, err
	}
	return c.apply(ctx, objects)
}

// A call is the state of one Apply, Reconcile or Delete.
type call struct {
	*Applier
	options Options
	// inventory and owner are nil if the call has none.
	inventory *inventory
	owner     *owner

	members map[Ref]*task
	// crds are the call's CustomResourceDefinitions, by the kind that they define.
	crds map[schema.GroupKind]*task
	// namespaces holds those that were seen to, and is false for one that only a dry run made.
	namespaces map[string]bool
	schemas    map[schema.GroupVersionKind]*merge.Schema

	// changed says that some object so far was not left as it was.
	changed  bool
	failed   bool
	results  Results
	failures []error
}

func (a *Applier) newCall(options Options) (*call, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("applier: %w", err)
	}
	c := &call{
		Applier: a, options: options,
		members:    map[Ref]*task{},
		crds:       map[schema.GroupKind]*task{},
		namespaces: map[string]bool{},
		schemas:    map[schema.GroupVersionKind]*merge.Schema{},
	}
	c.inventory = c.newInventory()
	return c, nil
}

func (c *call) apply(ctx context.Context, objects []client.Object) (Results, error) {
	c.begin("applying", len(objects))
	tasks := c.plan(ctx, objects)
	var strays []*object
	if !c.stopped(ctx) {
		var err *Error
		if strays, err = c.prepareInventory(ctx, tasks); err != nil {
			c.abort(err)
		}
	}
	for _, current := range []tier{namespaceTier, crdTier, ordinaryTier} {
		batch := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return tierOf(t.ref) != current })
		for _, t := range batch {
			if t.run(ctx); current != crdTier {
				c.report(t)
			}
		}
		if current == crdTier {
			c.awaitCRDs(ctx, batch)
		}
	}
	if c.options.Prune {
		c.prune(ctx, strays)
	}
	return c.end(ctx)
}

// prepareInventory finds what is to be pruned, and records what is to be applied. Both
// come before the first write, so that no object is ever left unaccounted for.
func (c *call) prepareInventory(ctx context.Context, tasks []*task) (strays []*object, failed *Error) {
	var err error
	switch {
	case c.inventory != nil:
		if strays, err = c.inventory.open(ctx, tasks); err != nil {
			return nil, failure(c.inventory.parent.ref, fmt.Errorf("inventory: %w", err))
		}
	case c.options.Prune:
		if strays, err = c.owner.strays(ctx, c); err != nil {
			return nil, failure(c.owner.ref, err)
		}
	}
	return strays, nil
}

// abort records a failure that is no one object's, and stops the call.
func (c *call) abort(err *Error) {
	c.failures = append(c.failures, err)
	c.failed, c.options.ContinueOnError = true, false
}

func (c *call) stopped(ctx context.Context) bool {
	return ctx.Err() != nil || c.failed && !c.options.ContinueOnError
}

// run does nothing for a task that has its outcome.
func (t *task) run(ctx context.Context) {
	if t.result.Outcome != "" {
		return
	}
	if t.stopped(ctx) {
		t.result.Outcome = Skipped
	} else if err := t.store(ctx); err != nil {
		t.fail(err)
	}
	if t.ref.GroupKind() == kinds.Namespace && t.result.Live != nil {
		t.namespaces[t.ref.Name] = !t.existsOnlyInDryRun()
	}
}

// existsOnlyInDryRun says that a dry run brought the object about, so nothing can be put into it.
func (t *task) existsOnlyInDryRun() bool {
	return t.options.DryRun && (t.result.Outcome == Created || t.result.Outcome == Recreated)
}

func (t *task) store(ctx context.Context) error {
	crdTask := t.crds[t.ref.GroupKind()]
	mapping, err := t.mapping(ctx, t.ref.GroupVersionKind)
	undefined := crdTask != nil && (crdTask.existsOnlyInDryRun() || t.options.DryRun && crdTask.result.Outcome == Configured && meta.IsNoMatchError(err))
	if !undefined {
		if err != nil {
			return err
		}
		t.place(mapping.Namespaced)
	}
	t.inventory.labelAsMember(t.manifest)
	t.owner.claim(t.manifest)
	if err := t.ensureNamespace(ctx, t.ref.Namespace); err != nil {
		return err
	}
	switch exists, seen := t.namespaces[t.ref.Namespace]; {
	case undefined:
		t.presumeCreated("its CustomResourceDefinition is not stored yet")
		return nil
	case seen && !exists:
		return t.dryRunInDefaultNamespace(ctx)
	case crdTask != nil && crdTask.result.Outcome == Configured:
		return t.convergeOnNewSchema(ctx)
	}
	return t.convergeAfterPrerequisites(ctx)
}

func (t *task) presumeCreated(because string) {
	t.result.Outcome, t.result.Live, t.result.Unverified = Created, t.fresh(), true
	t.warn("the server could not check it in full: %s", because)
}

func (c *call) begin(verb string, count int) {
	message := fmt.Sprintf("%s %d objects, by default in namespace %s", verb, count, c.options.Namespace)
	if c.options.DryRun {
		message += " (dry run)"
	}
	c.emit(Event{Type: EventStarted, Message: message})
}

// report makes a task's result final.
func (c *call) report(t *task) {
	t.result.Ref = t.ref
	if outcome := t.result.Outcome; outcome == Configured || outcome == Recreated || outcome == Removed {
		t.result.before = t.before
	}
	c.changed = c.changed || t.result.Outcome != Unchanged
	c.results = append(c.results, t.result)
	if t.result.Err != nil {
		c.failures = append(c.failures, t.result.Err)
	}
	c.emit(Event{Type: EventResult, Ref: t.ref, Outcome: t.result.Outcome, Message: t.result.String()})
}

func (c *call) end(ctx context.Context) (Results, error) {
	counts := map[Outcome]int{}
	for _, result := range c.results {
		counts[result.Outcome]++
	}
	err := errors.Join(c.failures...)
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) && (err != nil || counts[Skipped] > 0 || len(c.results) == 0) {
		err = errors.Join(err, cause)
	}
	message := fmt.Sprintf("finished %d objects", len(c.results))
	for _, outcome := range []Outcome{Created, Configured, Unchanged, Recreated, Removed, Skipped, Failed} {
		if counts[outcome] > 0 {
			message += fmt.Sprintf(", %d %s", counts[outcome], outcome)
		}
	}
	c.emit(Event{Type: EventFinished, Message: message})
	return c.results, err
}
