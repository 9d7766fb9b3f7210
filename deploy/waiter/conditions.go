package waiter

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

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
		return checkWithoutHeadline(object, all)
	case headline.Type == "Succeeded" && headline.Status == "False":
		return failed("%s", headline) // Unknown is this convention's "running".
	case headline.Status != "True":
		return pending("%s", headline)
	}
	// Ready often speaks of what is running, and says nothing of a change that could not be made.
	if c, found := failureIn(all, object); found {
		return pending("%s, although %s=True", c, headline.Type)
	}
	for _, listener := range mapsAt(object.Object, "status", "listeners") {
		if c, found := failureIn(condition.In(listener), object); found {
			return pending("listener %s: %s", textOf(listener, "name"), c)
		}
	}
	return ready("%s", headline)
}

func checkWithoutHeadline(object *unstructured.Unstructured, all condition.List) Status {
	if status, found := checkParents(object); found {
		return status
	}
	if object.GroupVersionKind().GroupKind() == gatewayClassKind {
		return checkAccepted(all, object)
	}
	_, observed := condition.Integer(object.Object, "status", "observedGeneration")
	return Status{State: Unchecked, Reason: "exists; its readiness is unchecked", silent: !observed || len(all) > 0}
}

// Conditions have no declared polarity, so it is read from their words.
var (
	goodTypes    = sets.New("Accepted", "Admitted", "Applied", "Available", "Healthy", "Programmed", "Reconciled", "ResolvedRefs", "Synced", "Valid")
	failureWords = sets.New("Conflicted", "Degraded", "Denied", "Error", "Errored", "Errors", "Exceeded", "Failed", "Failing", "Failure", "Failures", "Invalid", "Rejected", "Stalled", "Unhealthy")
	negations    = sets.New("No", "Non", "Not", "Without")
	camelWord    = regexp.MustCompile(`[A-Z][a-z]*`)
)

// failureIn finds a condition that reports a failure, and is not known to be of an earlier generation.
func failureIn(all condition.List, object *unstructured.Unstructured) (condition.Condition, bool) {
	for _, c := range all {
		if c != all.Find(c.Type) || c.Predates(object) || c.Severity == "Info" || c.Severity == "Warning" {
			continue
		}
		if bad := namesFailure(c.Type); bad && c.Status == "True" || !bad && c.Status == "False" && (goodTypes.Has(c.Type) || namesFailure(c.Reason)) {
			return c, true
		}
	}
	return condition.Condition{}, false
}

func namesFailure(name string) bool {
	words := camelWord.FindAllString(name, -1)
	i := slices.IndexFunc(words, failureWords.Has)
	return i >= 0 && !slices.ContainsFunc(words[:i], negations.Has)
}

// mapsAt returns the items of a list that are objects.
func mapsAt(content map[string]any, path ...string) []map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	items, _ := value.([]any)
	var found []map[string]any
	for _, item := range items {
		if fields, ok := item.(map[string]any); ok {
			found = append(found, fields)
		}
	}
	return found
}

func textOf(content map[string]any, path ...string) string {
	text, _, _ := unstructured.NestedString(content, path...)
	return text
}
