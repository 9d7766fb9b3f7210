package upgrade

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/object"
)

// withoutEncrypted leaves out what SOPS has encrypted, which the deploy decrypts before it applies it.
func (p *plan) withoutEncrypted(items []*item, isNew bool) []*item {
	return where(items, func(each *item) bool {
		_, encrypted := each.Object.Object["sops"].(map[string]any)
		// The operator that reads this kind decrypts it in the cluster.
		if encrypted = encrypted && each.Object.GetKind() != "SopsSecret"; encrypted {
			p.encrypted[each.id()] = true
		}
		if encrypted && isNew {
			p.unchecked = append(p.unchecked, each.note(reports.NoteEncrypted, "it is encrypted with SOPS, so it was not applied; to check it, decrypt it first"))
		}
		return !encrypted
	})
}

// deployers are the kinds whose controller deploys more objects, from a source that they only name.
var deployers = []schema.GroupKind{
	{Group: "argoproj.io", Kind: "Application"},
	{Group: "argoproj.io", Kind: "ApplicationSet"},
	{Group: "fleet.cattle.io", Kind: "Bundle"},
	{Group: "fleet.cattle.io", Kind: "GitRepo"},
	{Group: "fluxcd.controlplane.io", Kind: "ResourceSet"},
	{Group: "helm.cattle.io", Kind: "HelmChart"},
	{Group: "helm.crossplane.io", Kind: "Release"},
	{Group: "helm.fluxcd.io", Kind: "HelmRelease"},
	{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"},
	{Group: "kappctrl.k14s.io", Kind: "App"},
	{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"},
	{Group: "packaging.carvel.dev", Kind: "PackageInstall"},
}

// unseen says what the server's acceptance of an object leaves open.
func (p *plan) unseen(t transition) []reports.Note {
	hasClass := func(claim *unstructured.Unstructured) bool {
		_, set, _ := unstructured.NestedString(claim.Object, "spec", "storageClassName")
		return set
	}
	switch {
	case slices.Contains(deployers, object.KindOf(t.Object)):
		return []reports.Note{t.note(reports.NoteNotRendered, "what it deploys was not checked; give that chart, or those manifests, as OLD and NEW")}
	case t.is("", "PersistentVolumeClaim") && t.before != nil && t.after != nil && !hasClass(t.before) && hasClass(t.Object) &&
		!p.knowsCluster() && !t.old.isExport():
		return []reports.Note{t.note(reports.NoteDefaultClass,
			"NEW gives it a class, which is refused if the cluster has a default class of another name; give your StorageClasses with --cluster")}
	}
	return nil
}

// isExport is false for no item.
func (i *item) isExport() bool { return i != nil && (i.exported || i.guessed) }
