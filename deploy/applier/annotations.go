package applier

import (
	"fmt"
	"strconv"
)

// PipeCD's annotations, which are read from the manifest and are case-sensitive.
const (
	// forceReplaceAnnotation, set to "enabled", chooses [ForceReplace].
	forceReplaceAnnotation = "pipecd.dev/force-sync-by-replace"
	// replaceAnnotation, set to "enabled", chooses [Replace], unless the one above is set.
	replaceAnnotation = "pipecd.dev/sync-by-replace"
	// serverSideAnnotation, set to "true", chooses [ServerSide], unless one above is set.
	serverSideAnnotation = "pipecd.dev/server-side-apply"
	// orderAnnotation is an integer. Lower goes first, and the default is 0.
	orderAnnotation = "pipecd.dev/order"
	// resourceKeyAnnotation is apiVersion:kind:namespace:name. On a live object,
	// it decides whether [Applier.Delete] may delete it.
	resourceKeyAnnotation = "pipecd.dev/resource-key"
)

// switches are in rising precedence.
var switches = []struct {
	annotation, on, off string
	strategy            Strategy
}{
	{serverSideAnnotation, "true", "false", ServerSide},
	{replaceAnnotation, "enabled", "disabled", Replace},
	{forceReplaceAnnotation, "enabled", "disabled", ForceReplace},
}

// strategyOf reads every switch, so that a misspelt one is never hidden by
// another. Turning off the call's own strategy leaves client-side apply.
func strategyOf(manifest *object, strategy Strategy) (Strategy, error) {
	for _, s := range switches {
		switch value := at(manifest.Object, "metadata", "annotations", s.annotation); value {
		case nil:
		case s.on:
			strategy = s.strategy
		case s.off:
			if strategy == s.strategy {
				strategy = ClientSide
			}
		default:
			return "", invalid(fmt.Errorf("annotation %s is %q: want %q or %q", s.annotation, value, s.on, s.off))
		}
	}
	return strategy, nil
}

// orderOf returns 0 with the error for a value that is not an integer.
func orderOf(manifest *object) (int, error) {
	text := entry(manifest, "annotations", orderAnnotation)
	if text == "" {
		return 0, nil
	}
	order, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("annotation %s is %q, which is not an integer and counts as 0", orderAnnotation, text)
	}
	return order, nil
}
