package waiter

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/deploy/internal/condition"
)

// headlineOf finds the condition that stands for the whole object.
func headlineOf(all condition.List) (condition.Condition, bool) {
	for _, name := range []string{"Ready", "Available", "Succeeded", "Complete", "Programmed"} {
		if c := all.Find(name); c.Type != "" {
			return c, true
		}
	}
	return condition.Condition{}, false
}

// staleStatus looks wherever a controller may say which generation it has seen.
func staleStatus(object *unstructured.Unstructured) (Status, bool) {
	generation := object.GetGeneration()
	observed, stated := condition.Integer(object.Object, "status", "observedGeneration")
	if stated && observed < generation {
		return unobserved(generation, observed), true
	}
	all := condition.Of(object)
	if headline, _ := headlineOf(all); headline.Predates(object) {
		return unobserved(generation, headline.ObservedGeneration), true
	}
	for _, c := range all {
		observed = max(observed, c.ObservedGeneration)
	}
	if observed != 0 && observed < generation {
		return unobserved(generation, observed), true
	}
	return Status{}, false
}

// checkConditions judges any kind by the usual conventions for conditions.
func checkConditions(object *unstructured.Unstructured) Status {
	if status, stale := staleStatus(object); stale {
		return status
	}
	all := condition.Of(object)
	for _, name := range []string{"Stalled", "Failed"} {
		if c := all.Find(name); c.Status == "True" && !c.Predates(object) {
			return failed("%s", c.String())
		}
	}
	if c := all.Find("Reconciling"); c.Status == "True" {
		return pending("%s", c.String())
	}
	headline, found := headlineOf(all)
	switch {
	case !found:
		_, observed := condition.Integer(object.Object, "status", "observedGeneration")
		return Status{State: Unchecked, Reason: "exists; its readiness is unchecked", silent: !observed || len(all) > 0}
	case headline.Status == "True":
		return ready("%s", headline.String())
	case headline.Type == "Succeeded" && headline.Status == "False":
		return failed("%s", headline.String()) // Unknown is this convention's "running".
	}
	return pending("%s", headline.String())
}
