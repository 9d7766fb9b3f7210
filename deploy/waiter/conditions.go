package waiter

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A condition is read leniently, since custom resources vary.
type condition struct {
	name, status, reason, message string
	observedGeneration            int64 // zero if not given
}

type conditions []condition

func conditionsOf(object *unstructured.Unstructured) conditions {
	content, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	items, _ := content.([]any)
	var found conditions
	for _, item := range items {
		fields, _ := item.(map[string]any)
		text := func(name string) string {
			value, _ := fields[name].(string)
			return value
		}
		observed, _ := integerAt(fields, "observedGeneration")
		found = append(found, condition{text("type"), text("status"), text("reason"), text("message"), observed})
	}
	return found
}

// find returns the zero condition if there is none of that name. Some
// controllers append to the list as to a log, so the last one counts.
func (all conditions) find(name string) condition {
	for _, c := range slices.Backward(all) {
		if c.name == name {
			return c
		}
	}
	return condition{}
}

// headline is the condition that stands for the whole object.
func (all conditions) headline() (condition, bool) {
	for _, name := range []string{"Ready", "Available", "Succeeded", "Complete", "Programmed"} {
		if c := all.find(name); c.name != "" {
			return c, true
		}
	}
	return condition{}, false
}

func (c condition) predates(object *unstructured.Unstructured) bool {
	return c.observedGeneration != 0 && c.observedGeneration < object.GetGeneration()
}

func (c condition) detail() string { return detail(c.name+"="+c.status, c.reason, c.message) }

func detail(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

func integerAt(content map[string]any, fields ...string) (int64, bool) {
	value, _, _ := unstructured.NestedFieldNoCopy(content, fields...)
	switch value := value.(type) {
	case int64:
		return value, true
	case int:
		return int64(value), true
	case float64:
		return int64(value), true
	case string:
		number, err := strconv.ParseInt(value, 10, 64)
		return number, err == nil
	}
	return 0, false
}

// staleStatus looks wherever a controller may say which generation it has seen.
func staleStatus(object *unstructured.Unstructured) (Status, bool) {
	generation := object.GetGeneration()
	observed, stated := integerAt(object.Object, "status", "observedGeneration")
	if stated && observed < generation {
		return unobserved(generation, observed), true
	}
	all := conditionsOf(object)
	if headline, _ := all.headline(); headline.predates(object) {
		return unobserved(generation, headline.observedGeneration), true
	}
	for _, c := range all {
		observed = max(observed, c.observedGeneration)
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
	all := conditionsOf(object)
	for _, name := range []string{"Stalled", "Failed"} {
		if c := all.find(name); c.status == "True" && !c.predates(object) {
			return failed("%s", c.detail())
		}
	}
	if c := all.find("Reconciling"); c.status == "True" {
		return pending("%s", c.detail())
	}
	headline, found := all.headline()
	switch {
	case !found:
		_, observed := integerAt(object.Object, "status", "observedGeneration")
		return Status{State: Unchecked, Reason: "exists; its readiness is unchecked", silent: !observed || len(all) > 0}
	case headline.status == "True":
		return ready("%s", headline.detail())
	case headline.name == "Succeeded" && headline.status == "False":
		return failed("%s", headline.detail()) // Unknown is this convention's "running".
	}
	return pending("%s", headline.detail())
}
