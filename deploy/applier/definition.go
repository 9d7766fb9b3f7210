package applier

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// schemaLag is how long a server may go on validating by a definition's old schema.
const schemaLag = time.Second

func definedKind(definition *object) schema.GroupKind {
	group, _ := at(definition.Object, "spec", "group").(string)
	kind, _ := at(definition.Object, "spec", "names", "kind").(string)
	return schema.GroupKind{Group: group, Kind: kind}
}

// awaitDefinitions waits for all under one deadline, and then reports each.
func (c *call) awaitDefinitions(ctx context.Context, definitions []*task) {
	deadline := c.config.Clock.Now().Add(c.options.ServeTimeout)
	for _, t := range definitions {
		if t.result.Live != nil && !c.options.DryRun {
			if err := t.awaitServed(ctx, deadline); err != nil {
				t.fail(fmt.Errorf("stored, but %w", err))
			}
		}
		c.report(t)
	}
}

func (t *task) awaitServed(ctx context.Context, deadline time.Time) error {
	first := true
	served, err := t.poll(ctx, deadline, whileServing, func() (bool, error) {
		if !first {
			live, err := t.get(ctx)
			if live == nil {
				return false, err
			}
			t.result.Live = live
		}
		served, err := t.isServed(ctx, t.result.Live)
		if first && !served {
			t.progress("waiting until it is served")
		}
		first = false
		return served, err
	})
	if !served && err == nil {
		return fmt.Errorf("not served after %s", t.options.ServeTimeout)
	}
	return err
}

func (t *task) isServed(ctx context.Context, definition *object) (bool, error) {
	conditions := map[string]map[string]any{}
	for _, condition := range asList(at(definition.Object, "status", "conditions")) {
		if name, ok := asMap(condition)["type"].(string); ok {
			conditions[name] = asMap(condition)
		}
	}
	if names := conditions["NamesAccepted"]; names["status"] == "False" && !t.statusMayBeStale(definition, names) {
		return false, fmt.Errorf("its names are not accepted: %v", names["message"])
	}
	if conditions["Established"]["status"] != "True" {
		return false, nil
	}
	for _, version := range asList(at(definition.Object, "spec", "versions")) {
		if name, _ := asMap(version)["name"].(string); asMap(version)["served"] == true {
			if _, err := t.mapping(ctx, definedKind(definition).WithVersion(name)); meta.IsNoMatchError(err) {
				return false, nil
			} else if err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// statusMayBeStale is true while a refusal could be of the names that this call has just changed.
func (t *task) statusMayBeStale(definition *object, condition map[string]any) bool {
	if observed, tracked := condition["observedGeneration"].(int64); tracked {
		return observed < definition.GetGeneration()
	}
	return t.result.Outcome == Configured
}

// convergeOnNewSchema is for an object whose definition this call has changed.
// Nothing shows when the server has caught up, so a refusal is believed only if it lasts.
func (t *task) convergeOnNewSchema(ctx context.Context) error {
	var err error
	isDoubtful := func() bool { return err != nil && failure(t.ref, err).Class == ClassInvalid }
	if t.options.DryRun {
		if err = t.converge(ctx); err == nil || isDoubtful() {
			t.result.Unverified = true
			t.warn("the server checked it against the stored CustomResourceDefinition, not the new one")
		}
		return err
	}
	_, interrupted := t.poll(ctx, t.config.Clock.Now().Add(schemaLag), whileServing, func() (bool, error) {
		err = t.converge(ctx)
		return !isDoubtful() || t.deleted, nil
	})
	if interrupted != nil {
		return interrupted
	}
	return err
}
