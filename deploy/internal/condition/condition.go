// Package condition reads status conditions, leniently, since custom resources vary.
package condition

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A Condition is one entry of a list of conditions.
type Condition struct {
	Type, Status, Reason, Message string
	// Severity is how Knative and Cluster API mark a condition that does not bear on readiness.
	Severity string
	// ObservedGeneration is zero if it is not given.
	ObservedGeneration int64
}

// A List is in the order of the status.
type List []Condition

// Of reads status.conditions.
func Of(object *unstructured.Unstructured) List {
	status, _ := object.Object["status"].(map[string]any)
	return In(status)
}

// In reads the conditions of a status, or of a part of one.
func In(status map[string]any) List {
	items, _ := status["conditions"].([]any)
	var found List
	for _, item := range items {
		fields, _ := item.(map[string]any)
		text := func(name string) string {
			value, _ := fields[name].(string)
			return value
		}
		observed, _ := Integer(fields, "observedGeneration")
		found = append(found, Condition{Type: text("type"), Status: text("status"), Reason: text("reason"), Message: text("message"), Severity: text("severity"), ObservedGeneration: observed})
	}
	return found
}

// Find returns the zero Condition if there is none of that type. Some
// controllers append to the list as to a log, so the last one counts.
func (l List) Find(conditionType string) Condition {
	for _, c := range slices.Backward(l) {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}

// Predates says that the condition is known to be about an earlier generation.
func (c Condition) Predates(object *unstructured.Unstructured) bool {
	return c.ObservedGeneration != 0 && c.ObservedGeneration < object.GetGeneration()
}

// String reads "Ready=False: Reason: message".
func (c Condition) String() string { return Join(c.Type+"="+c.Status, c.Reason, c.Message) }

// Join puts colons between the parts that are not empty.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// Integer reads a number, however a controller spells it.
func Integer(content map[string]any, fields ...string) (int64, bool) {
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
