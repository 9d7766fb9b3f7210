package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

// standInLabel marks an object that stands for one which only the user's cluster has.
const standInLabel = "applysim.invalid/stand-in"

func isStandIn(stored *unstructured.Unstructured) bool { return stored.GetLabels()[standInLabel] != "" }

func manifestOf(content *unstructured.Unstructured) scenario.Manifest {
	return scenario.Manifest{Object: content}
}

func assumed(apiVersion string, id object.ID, fields scenario.Content) *item {
	made := &unstructured.Unstructured{Object: fields}
	made.SetAPIVersion(apiVersion)
	made.SetKind(id.Kind)
	made.SetNamespace(id.Namespace)
	made.SetName(id.Name)
	return &item{Manifest: manifestOf(made)}
}

// get is nil for an object that does not exist, or whose kind is not served.
func (c *check) get(ctx context.Context, id object.ID) (*unstructured.Unstructured, error) {
	resource, served := c.live.Served(id.GroupKind())
	if !served {
		return nil, c.live.Err()
	}
	stored, err := c.live.Client(resource, id.Namespace).Get(ctx, id.Name, metav1.GetOptions{})
	if isRefusal(err) {
		return nil, nil
	}
	return stored, err
}

// create takes a refusal for an answer: what needs the object then fails with a message of its own.
func (c *check) create(ctx context.Context, each *item) error {
	resource, _ := c.live.ByKind(each.Object.GroupVersionKind())
	_, err := c.live.Client(resource, each.Object.GetNamespace()).Create(ctx, each.Object, metav1.CreateOptions{FieldManager: "applysim"})
	if isRefusal(err) {
		return nil
	} else if err != nil {
		return err
	}
	c.assumed = append(c.assumed, each)
	return c.runner.Controllers().Settle(ctx)
}

func (c *check) assumeNamespace(ctx context.Context, name string) error {
	return c.create(ctx, assumed("v1", object.ID{Kind: "Namespace", Name: name}, scenario.Content{}))
}

// assumeGround gives a side the namespaces that it uses and does not declare, and addresses for more Services than the default range holds.
func (c *check) assumeGround(ctx context.Context, items []*item) error {
	held, services := byID(items), 0
	seen := map[string]bool{"": true}
	for _, each := range items {
		if name := each.Object.GetNamespace(); !seen[name] && held[object.ID{Kind: "Namespace", Name: name}] == nil {
			seen[name] = true
			if err := c.assumeNamespace(ctx, name); err != nil {
				return err
			}
		}
	}
	for id := range byID(slices.Concat(c.old, c.new)) {
		if id.GroupKind() == (schema.GroupKind{Kind: "Service"}) {
			services++
		}
	}
	if defaultRange := 250; services <= defaultRange || len(c.Cluster.ServiceRanges) > 0 {
		return nil
	}
	return c.create(ctx, assumed("networking.k8s.io/v1", object.ID{Kind: "ServiceCIDR", Name: "applysim"},
		scenario.Content{"spec": scenario.Content{"cidrs": []any{"198.18.0.0/16"}}}))
}

// assumeNeeds makes a stand-in for each object that the pods of a side need, and that neither the cluster nor a release holds.
// Pods then start, so that all else about them is checked.
func (c *check) assumeNeeds(ctx context.Context, items []*item) error {
	held := byID(items)
	var needs []reference
	places := map[object.ID]int{}
	for _, each := range items {
		for _, need := range needsOf(each) {
			if at, listed := places[need.ID]; listed {
				needs[at].keys = append(needs[at].keys, need.keys...)
			} else if held[need.ID] == nil && c.oldOf[need.ID] == nil {
				places[need.ID], needs = len(needs), append(needs, need)
			}
		}
	}
	for _, need := range needs {
		if err := c.create(ctx, standInFor(need)); err != nil {
			return err
		}
	}
	return nil
}

func standInFor(need reference) *item {
	fields := scenario.Content{}
	switch need.Kind {
	case "ConfigMap", "Secret":
		data := scenario.Content{}
		for _, key := range need.keys {
			data[key] = ""
		}
		fields["data"] = data
	case "PersistentVolumeClaim":
		fields["spec"] = scenario.Content{"accessModes": []any{"ReadWriteOnce"}, "resources": scenario.Content{"requests": scenario.Content{"storage": "1"}}}
	case "RuntimeClass":
		fields["handler"] = "stand-in"
	}
	standIn := assumed(schema.GroupVersion{Group: need.Group, Version: "v1"}.String(), need.ID, fields)
	standIn.Object.SetLabels(map[string]string{standInLabel: "true"})
	return standIn
}

// withdrawStandIns leaves the pods running, and New free to bring the real objects or to look them up.
func (c *check) withdrawStandIns(ctx context.Context) error {
	for _, each := range where(c.assumed, func(each *item) bool { return isStandIn(each.Object) }) {
		resource, _ := c.live.ByKind(each.Object.GroupVersionKind())
		client := c.live.Client(resource, each.Object.GetNamespace())
		err := client.Delete(ctx, each.Object.GetName(), metav1.DeleteOptions{})
		if err == nil {
			_, err = client.Patch(ctx, each.Object.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
		if err != nil && !isRefusal(err) {
			return err
		}
	}
	return c.runner.Controllers().Settle(ctx)
}

// noteMissing says which workloads of New got a stand-in. That fails only where the user has said what the cluster holds.
func (c *check) noteMissing(report *reports.Upgrade) {
	standIns := byID(where(c.assumed, func(each *item) bool { return isStandIn(each.Object) }))
	for _, each := range c.new {
		var missing []*item
		for _, need := range needsOf(each) {
			if standIns[need.ID] != nil && c.newOf[need.ID] == nil && !c.encrypted[need.ID] && !c.mayBeMade(need) {
				missing = append(missing, standIns[need.ID])
			}
		}
		switch {
		case len(missing) == 0:
		case c.knowsCluster():
			note := each.note(reports.NoteCannotStart, "its pods need %s, which neither NEW nor the cluster file holds", some(missing))
			note.Remedy = "add it to NEW, or to the objects of the cluster file if your cluster has it"
			report.Failures = append(report.Failures, note)
		default:
			report.Warnings = append(report.Warnings, each.note(reports.NoteMissing, "its pods need %s, which neither OLD nor NEW holds", some(missing)))
		}
	}
}

// mayBeMade says whether a Job or a custom resource names a Secret or ConfigMap that it does not need itself, as one that makes it would.
func (c *check) mayBeMade(need reference) bool {
	return (need.Kind == "Secret" || need.Kind == "ConfigMap") && slices.ContainsFunc(slices.Concat(c.new, c.newHooks, c.platform), func(each *item) bool {
		if !each.is("batch", "Job") && object.IsBuiltin(each.Ref().Group) || slices.ContainsFunc(needsOf(each), func(own reference) bool { return own.ID == need.ID }) {
			return false
		}
		text := content.Render(each.Object.Object)
		return strings.Contains(text, fmt.Sprintf("%q", need.Name)) || strings.Contains(text, "="+need.Name+`"`)
	})
}
