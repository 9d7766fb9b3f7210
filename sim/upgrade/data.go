package upgrade

import (
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/upgrade/internal/plain"
)

// holdings are the objects of a cluster that hold data, and are not being deleted.
type holdings map[object.ID]types.UID

func (c *check) holdings(ctx context.Context) (holdings, error) {
	client, err := metadata.NewForConfig(c.runner.Config())
	if err != nil {
		return nil, err
	}
	found := holdings{}
	for _, kind := range object.DataKinds() {
		resource, _ := c.live.Served(kind)
		list, err := client.Resource(resource.GroupVersionResource).List(ctx, metav1.ListOptions{LabelSelector: "!" + standInLabel})
		if err != nil {
			return nil, err
		}
		for _, each := range list.Items {
			if each.DeletionTimestamp == nil {
				found[object.ID{Group: kind.Group, Kind: kind.Kind, Namespace: each.Namespace, Name: each.Name}] = each.UID
			}
		}
	}
	return found, nil
}

// losses takes out of what the cluster held all that it no longer has, whoever deleted it, and has a note for each.
func (c *check) losses(ctx context.Context, held holdings, how string) (notes []reports.Note, err error) {
	now, err := c.holdings(ctx)
	for _, id := range slices.SortedFunc(maps.Keys(held), object.ID.Compare) {
		if err != nil || now[id] == held[id] {
			continue
		}
		delete(held, id)
		lost, what := c.oldOf[id], "it"
		if lost == nil && id.Kind == "PersistentVolume" {
			continue // It went with its claim.
		} else if lost == nil {
			lost = assumed("v1", id, map[string]any{})
			if owner := c.claimant(id); owner != nil {
				lost.File, lost.Line, lost.Template, what = owner.File, owner.Line, owner.Template, "this claim of "+owner.name()
			}
		}
		notes = append(notes, lost.note(reports.NoteDataLoss, "%s %s, and with it %s", how, what, object.DataIn(id.GroupKind())))
	}
	return notes, err
}

// claimant is the StatefulSet that made a claim, in its newest manifest.
func (p *plan) claimant(claim object.ID) *item {
	for _, each := range slices.Concat(p.new, p.old) {
		if each.Object.GetNamespace() == claim.Namespace && slices.ContainsFunc(claimTemplatesOf(each.Object), func(template string) bool {
			ordinal, made := strings.CutPrefix(claim.Name, template+"-"+each.Object.GetName()+"-")
			return made && strings.Trim(ordinal, "0123456789") == ""
		}) {
			return each
		}
	}
	return nil
}

func claimTemplatesOf(workload *unstructured.Unstructured) (names []string) {
	for _, template := range mapsAt(workload.Object, "spec.volumeClaimTemplates.metadata") {
		names = append(names, textOf(template, "name"))
	}
	return names
}

// drops says whether an object of Old has left the release. To Helm, one that becomes a hook has.
func (p *plan) drops(old *item) bool {
	next := p.newOf[old.id()]
	return !old.foreign && !old.hook && (next == nil && !p.encrypted[old.id()] || next != nil && next.hook)
}

// isKept says whether an object asks the tool that deploys it never to prune it.
func (p *plan) isKept(old *item) bool {
	annotations := old.Object.GetAnnotations()
	return annotations["helm.sh/resource-policy"] == "keep" || p.FieldManager != plain.HelmManager &&
		(annotations["kustomize.toolkit.fluxcd.io/prune"] == "disabled" || strings.Contains(annotations["argocd.argoproj.io/sync-options"], "Prune=false"))
}

// prune deletes what New drops, as a tool that prunes does once it has applied the rest.
func (c *check) prune(ctx context.Context) error {
	for _, old := range slices.Backward(c.old) {
		if old.named() && c.drops(old) && !c.isKept(old) {
			if err := c.delete(ctx, old.id()); err != nil {
				return err
			}
		}
	}
	return nil
}

// delete takes a refusal for an answer, and returns once the controllers have acted on it.
func (c *check) delete(ctx context.Context, id object.ID) error {
	resource, served := c.live.Served(id.GroupKind())
	if !served {
		return c.live.Err()
	}
	err := c.live.Client(resource, id.Namespace).Delete(ctx, id.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if err != nil && !isRefusal(err) {
		return err
	}
	return c.runner.Controllers().Settle(ctx)
}

// mountsOf says which claim a workload has at each path that it mounts. It is "" for any other volume.
// For a claim template, it is how the names of its claims begin.
func mountsOf(workload *unstructured.Unstructured) map[string]string {
	template, claims := podTemplateOf(workload), map[string]string{}
	for _, volume := range mapsAt(template, "spec.volumes") {
		for _, source := range mapsAt(volume, "persistentVolumeClaim") {
			claims[textOf(volume, "name")] = textOf(source, "claimName")
		}
	}
	for _, name := range claimTemplatesOf(workload) {
		claims[name] = name + "-" + workload.GetName() + "-*"
	}
	mounts := map[string]string{}
	for _, mount := range slices.Concat(mapsAt(template, "spec.initContainers.volumeMounts"), mapsAt(template, "spec.containers.volumeMounts")) {
		if path := strings.TrimSuffix(textOf(mount, "mountPath"), "/"); mounts[path] == "" {
			mounts[path] = claims[textOf(mount, "name")]
		}
	}
	return mounts
}

// abandonedClaims finds the workloads that start afresh while their data stays behind in a claim: one that no longer
// mounts its claim, or a new one that has another volume where one that New drops had its claim.
func (p *plan) abandonedClaims(transitions map[*item]transition) (notes []reports.Note) {
	inUse := map[[2]string]bool{}
	for _, each := range p.new {
		for _, claim := range mountsOf(each.Object) {
			inUse[[2]string{each.Object.GetNamespace(), claim}] = true
		}
	}
	dropped := where(p.old, func(old *item) bool { return p.drops(old) && podTemplateOf(old.Object) != nil })
	for _, each := range p.new {
		t := transitions[each]
		if t.after == nil || t.refusal != nil || each.hook || podTemplateOf(t.after) == nil {
			continue
		}
		formers, namespace := []*unstructured.Unstructured{t.before}, each.Object.GetNamespace()
		if t.before == nil {
			formers = copiesOf(where(dropped, func(old *item) bool { return old.Object.GetNamespace() == namespace }))
		}
		now, left := mountsOf(t.after), map[string]bool{}
		for _, former := range formers {
			was := mountsOf(former)
			for _, path := range slices.Sorted(maps.Keys(was)) {
				claim := was[path]
				_, replaced := now[path]
				// A StatefulSet's first claim can be mounted by its name too.
				used := inUse[[2]string{namespace, claim}] || inUse[[2]string{namespace, strings.Replace(claim, "*", "0", 1)}]
				switch {
				case claim == "" || left[claim] || slices.Contains(slices.Collect(maps.Values(now)), claim):
				case t.before == nil && replaced && !used, t.before != nil && (replaced || !used):
					left[claim] = true
					notes = append(notes, each.note(reports.NoteDataLoss, "its pods no longer have the claim %s at %s, and start without its data", claim, path))
				}
			}
		}
	}
	return notes
}
