package waiter

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/deploy/internal/condition"
)

const gatewayGroup = "gateway.networking.k8s.io"

var gatewayClassKind = schema.GroupKind{Group: gatewayGroup, Kind: "GatewayClass"}

// checkParents judges a kind that keeps its conditions by parent: a route or a
// policy of the Gateway API, or an OpenShift Route.
func checkParents(object *unstructured.Unstructured) (Status, bool) {
	reports := slices.Concat(mapsAt(object.Object, "status", "parents"), mapsAt(object.Object, "status", "ancestors"), mapsAt(object.Object, "status", "ingress"))
	reports = slices.DeleteFunc(reports, func(report map[string]any) bool { return len(condition.In(report)) == 0 })
	if len(reports) == 0 {
		return Status{}, false
	}
	if wanted := mapsAt(object.Object, "spec", "parentRefs"); len(wanted) > 0 {
		// The controller of a former parent may never take its report back.
		var current []map[string]any
		for _, ref := range wanted {
			about := slices.DeleteFunc(slices.Clone(reports), func(report map[string]any) bool {
				named, _ := report["parentRef"].(map[string]any)
				return named != nil && parentOf(named, object) != parentOf(ref, object)
			})
			if len(about) == 0 {
				return pending("parent %s has not reported on it yet", textOf(ref, "name")), true
			}
			current = append(current, about...)
		}
		reports = current
	}
	for _, report := range reports {
		if status := checkAccepted(condition.In(report), object); status.State != Ready {
			name := cmp.Or(textOf(report, "parentRef", "name"), textOf(report, "ancestorRef", "name"), textOf(report, "routerName"))
			return pending("%s: %s", strings.TrimSpace("parent "+name), status.Reason), true
		}
	}
	return ready("every parent has accepted it"), true
}

// A parent is a parentRef with its defaults filled in.
type parent struct {
	group, kind, namespace, name, section string
	port                                  int64
}

func parentOf(ref map[string]any, route *unstructured.Unstructured) parent {
	group, named := ref["group"].(string)
	if !named {
		group = gatewayGroup
	}
	port, _ := condition.Integer(ref, "port")
	return parent{
		group: group, kind: cmp.Or(textOf(ref, "kind"), "Gateway"), namespace: cmp.Or(textOf(ref, "namespace"), route.GetNamespace()),
		name: textOf(ref, "name"), section: textOf(ref, "sectionName"), port: port,
	}
}

func checkAccepted(all condition.List, object *unstructured.Unstructured) Status {
	accepted := cmp.Or(all.Find("Accepted"), all.Find("Admitted"), all.Find("Ready"))
	switch {
	case accepted.Predates(object):
		return unobserved(object.GetGeneration(), accepted.ObservedGeneration)
	case accepted.Type == "":
		return pending("is not Accepted yet")
	case accepted.Status != "True":
		return pending("%s", accepted)
	}
	if c, found := failureIn(all, object); found {
		return pending("%s", c)
	}
	return ready("%s", accepted)
}
