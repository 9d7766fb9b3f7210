package object

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var dataIn = map[schema.GroupKind]string{
	{Kind: "PersistentVolumeClaim"}: "the data on its volume",
	{Kind: "PersistentVolume"}:      "the reference to its storage",
	NamespaceKind:                   "every object in the namespace",
	CRDKind:                         "every object of its kind",
}

// DataKinds lists the kinds that hold data, by name.
func DataKinds() []schema.GroupKind {
	return slices.SortedFunc(maps.Keys(dataIn), func(a, b schema.GroupKind) int { return strings.Compare(a.Kind, b.Kind) })
}

// DataIn says what is lost with any object of a kind, or is empty if the kind holds no data.
func DataIn(kind schema.GroupKind) string { return dataIn[kind] }

// HoldsData says whether deleting an object may lose data: its own, or that of the claims which it takes along.
func HoldsData(object *unstructured.Unstructured) bool {
	return DataIn(KindOf(object)) != "" || Text(object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}
