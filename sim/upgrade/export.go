package upgrade

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade/internal/helm"
	"github.com/applysim/applysim/sim/upgrade/internal/plain"
)

// wasStored says whether a manifest was read back from a cluster.
func wasStored(object *unstructured.Unstructured) bool {
	return object.GetUID() != "" || len(object.GetManagedFields()) > 0
}

// isMadeByCluster finds what "kubectl get all" adds to an export, and no manifest ever held.
func isMadeByCluster(object *unstructured.Unstructured) bool {
	if !wasStored(object) {
		return false
	}
	owners := object.GetManagedFields()
	byPeople := len(owners) == 0 || slices.ContainsFunc(owners, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != "kube-controller-manager" && entry.Manager != "kube-apiserver"
	})
	name := object.GetKind() + "/" + object.GetName()
	return !byPeople || metav1.GetControllerOf(object) != nil || object.GetKind() == "Event" ||
		name == "ServiceAccount/default" || name == "ConfigMap/kube-root-ca.crt"
}

// prepareExports takes out of the manifests what only means something in the cluster that they came from.
func (p *plan) prepareExports() {
	var ownerless []*item
	for _, next := range p.new {
		dropMetPreconditions(next, p.oldOf[next.id()])
	}
	for _, old := range p.old {
		if !wasStored(old.Object) {
			continue
		}
		hasOwners := len(old.Object.GetManagedFields()) > 0
		if !hasOwners && !old.foreign {
			ownerless = append(ownerless, old)
		}
		old.exported = hasOwners || old.Object.GetAnnotations()[corev1.LastAppliedConfigAnnotation] != ""
		p.unbind(old)
		if old.guessed = !old.exported; old.guessed {
			p.dropAdditions(old)
		}
	}
	for _, each := range slices.Concat(p.given, p.old) {
		uid := cmp.Or(each.Object.GetUID(), "exported")
		if wasStored(each.Object) {
			for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "ownerReferences", "deletionTimestamp"} {
				unstructured.RemoveNestedField(each.Object.Object, "metadata", name)
			}
		}
		if each.exported {
			each.Object.SetUID(uid)
		}
	}
	for _, given := range p.given {
		given.Object.SetManagedFields(nil)
	}
	if len(ownerless) > 0 {
		p.unchecked = append(p.unchecked, reports.Note{
			Kind:    reports.NoteNoOwners,
			Message: "conflicts are not predicted for " + some(ownerless) + ": export OLD with --show-managed-fields",
		})
	}
}

// staleVersion is a resourceVersion that no object here has.
const staleVersion = "999999999999"

// dropMetPreconditions deals with a manifest that names a UID or a resourceVersion, which the server holds it to.
// Only an export can show that the real object has them.
func dropMetPreconditions(next, old *item) {
	manifest, exported := next.Object, &unstructured.Unstructured{}
	if old != nil && wasStored(old.Object) {
		exported = old.Object
	}
	if version := manifest.GetResourceVersion(); version == exported.GetResourceVersion() {
		manifest.SetResourceVersion("")
	} else if version != "" {
		manifest.SetResourceVersion(staleVersion)
	}
	if wasStored(manifest) {
		manifest.SetOwnerReferences(nil) // Their owners have other UIDs here.
	}
	if manifest.GetUID() == exported.GetUID() || plain.IsExport(manifest) {
		manifest.SetUID("")
	}
}

// applierOf finds who applies the objects of an export, and how: the manager that holds most of
// their fields by applying, or the named one. Both are empty if the manifests do not show that.
func applierOf(manifests []scenario.Manifest, named string) (manager string, strategy scenario.Strategy) {
	type applier struct {
		manager  string
		strategy scenario.Strategy
	}
	held := map[applier]int{}
	for _, manifest := range manifests {
		owners := manifest.Object.GetManagedFields()
		if isMadeByCluster(manifest.Object) || helm.IsRecord(manifest.Object) {
			continue
		}
		if len(owners) == 0 && wasStored(manifest.Object) && helm.ReleaseOf(manifest.Object).Name != "" {
			held[applier{plain.HelmManager, ""}]++
		}
		for _, entry := range owners {
			var fields string
			if entry.FieldsV1 != nil {
				fields = entry.FieldsV1.GetRawString()
			}
			switch {
			case entry.Subresource != "" || entry.Manager == "kubectl-last-applied" || entry.Manager == "clusterrole-aggregation-controller":
			case entry.Operation == metav1.ManagedFieldsOperationApply:
				held[applier{entry.Manager, scenario.ServerSide}] += strings.Count(fields, "{")
			case entry.Manager == plain.ClientSideManager:
				held[applier{plain.Manager, scenario.ClientSide}] += strings.Count(fields, "{")
			case entry.Manager == plain.HelmManager || strings.Contains(fields, corev1.LastAppliedConfigAnnotation):
				held[applier{entry.Manager, scenario.ClientSide}] += strings.Count(fields, "{")
			}
		}
	}
	maps.DeleteFunc(held, func(each applier, _ int) bool { return named != "" && each.manager != named })
	if len(held) == 0 {
		return "", ""
	}
	most := slices.MaxFunc(slices.Collect(maps.Keys(held)), func(a, b applier) int {
		return cmp.Or(held[a]-held[b], cmp.Compare(a.manager, b.manager), cmp.Compare(a.strategy, b.strategy))
	})
	return most.manager, most.strategy
}

// dropAdditions takes out of an export what a cluster adds and would not add again,
// so that leaving it out of the new manifest does not pass for a change.
func (p *plan) dropAdditions(old *item) {
	next := p.newOf[old.id()]
	if next == nil {
		return
	}
	var added [][]string
	switch {
	case old.is("batch", "Job"):
		for _, label := range []string{"job-name", "batch.kubernetes.io/job-name"} {
			added = append(added, []string{"spec", "template", "metadata", "labels", label})
		}
	case old.is("", "PersistentVolumeClaim"):
		added = [][]string{{"spec", "storageClassName"}}
	case old.is("", "Pod"):
		unstructured.RemoveNestedField(old.Object.Object, "spec", "serviceAccount") // It only mirrors the name.
		added = [][]string{{"spec", "nodeName"}, {"spec", "serviceAccountName"}}
	}
	for _, fields := range added {
		if _, named, _ := unstructured.NestedString(next.Object.Object, fields...); named || object.Text(old.Object, fields...) == "" {
			continue
		}
		unstructured.RemoveNestedField(old.Object.Object, fields...)
		if !old.is("batch", "Job") { // Its labels are always the server's.
			p.unchecked = append(p.unchecked, old.note(reports.NoteNoOwners,
				"NEW lacks .%s, which is taken to be the cluster's; if your last manifest set it, the apply is refused", strings.Join(fields, ".")))
		}
	}
	// Whoever applies an empty map owns it whole, and would take the server's labels along on dropping it.
	for _, fields := range [][]string{{"spec", "template", "metadata", "labels"}, {"spec", "template", "metadata"}} {
		if rest, isMap, _ := unstructured.NestedMap(old.Object.Object, fields...); isMap && len(rest) == 0 {
			unstructured.RemoveNestedField(old.Object.Object, fields...)
		}
	}
}

// unbind drops what the other cluster allocated or generated, for this one to do so again.
// Where the new manifest pins the same value, it goes there too.
func (p *plan) unbind(old *item) {
	next := p.newOf[old.id()]
	drop := func(fields ...string) {
		value, _, _ := unstructured.NestedFieldNoCopy(old.Object.Object, fields...)
		if next != nil {
			if pinned, _, _ := unstructured.NestedFieldNoCopy(next.Object.Object, fields...); content.Equal(value, pinned) {
				unstructured.RemoveNestedField(next.Object.Object, fields...)
			}
		}
		unstructured.RemoveNestedField(old.Object.Object, fields...)
	}
	manualSelector, _, _ := unstructured.NestedBool(old.Object.Object, "spec", "manualSelector")
	switch {
	case old.is("", "Service") && object.Text(old.Object, "spec", "clusterIP") != corev1.ClusterIPNone:
		drop("spec", "clusterIP")
		drop("spec", "clusterIPs")
	case old.is("", "PersistentVolumeClaim"):
		if !p.mayChange(old, "spec", "volumeName") {
			drop("spec", "volumeName")
		}
		annotations := old.Object.GetAnnotations()
		maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "pv.kubernetes.io/") })
		old.Object.SetAnnotations(annotations)
	case old.is("batch", "Job") && !manualSelector:
		drop("spec", "selector")
		for _, label := range []string{"controller-uid", "batch.kubernetes.io/controller-uid"} {
			drop("spec", "template", "metadata", "labels", label)
		}
	}
}

// mayChange says whether New sets a field of an export to another value, or drops it though it is the applier's own.
func (p *plan) mayChange(old *item, fields ...string) bool {
	if next := p.newOf[old.id()]; next != nil && object.Text(next.Object, fields...) != "" {
		return object.Text(next.Object, fields...) != object.Text(old.Object, fields...)
	}
	isOwn := func(manager string) bool { return slices.Contains(p.ownManagers(), manager) }
	return (p.newOf[old.id()] != nil || p.NewChart != nil) && slices.ContainsFunc(object.PathOf(fields...).Managers(old.Object), isOwn)
}
