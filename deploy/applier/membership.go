package applier

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/applysim/applysim/deploy/applier/internal/ownership"
)

// The server names these managers for fields whose writers it no longer knows.
const (
	// foldedManager holds the oldest updates, once there are more than ten.
	foldedManager = "ancient-changes"
	// untrackedManager holds what was there when managedFields was empty.
	untrackedManager = "before-first-apply"
)

func isAnonymous(entry ownership.Entry) bool {
	return entry.Manager == foldedManager || entry.Manager == untrackedManager
}

// whyNotOurs looks past the label, which anyone can copy, and which stays on an
// object that someone else has taken over.
func (t *task) whyNotOurs(live *object) string {
	if t.inventory != nil && entry(live, "labels", memberLabel) != t.inventory.id {
		return "it has left the inventory"
	}
	if t.owner != nil {
		return t.owner.whyNotAChild(t, live)
	}
	if !t.setLabel(live, memberLabel) {
		return "someone else gave it the inventory's label"
	}
	entries := live.GetManagedFields()
	if controller := metav1.GetControllerOf(live); controller != nil && !t.named(live, controller.UID) {
		return fmt.Sprintf("%s/%s now controls it", controller.Kind, controller.Name)
	}
	mine, theirs := ownership.Split(entries, func(entry ownership.Entry) bool { return t.isOurs(entry) || isAnonymous(entry) })
	applied := ownership.Fields(entries, func(entry ownership.Entry) bool {
		return !t.isOurs(entry) && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
	})
	if hasBody(ownership.Project(live.Object, applied, fieldpath.NewSet())) && !hasBody(ownership.Project(live.Object, mine, theirs)) {
		return "another manager has applied over all of it"
	}
	return ""
}

// setLabel says whether we wrote a label. Where managedFields no longer says
// who did, the last-applied annotation must have it for this very object.
func (t *task) setLabel(live *object, key string) bool {
	owners := ownership.Owners(live.GetManagedFields(), "metadata", "labels", key)
	if slices.ContainsFunc(owners, t.isOurs) {
		return true
	}
	if len(owners) > 0 && !slices.ContainsFunc(owners, isAnonymous) {
		return false
	}
	if recorded := (&object{Object: t.recorded(live)}); recorded.Object != nil {
		return refOf(recorded).identity() == refOf(live).identity() && entry(recorded, "labels", key) == entry(live, "labels", key)
	}
	// An update of ours leaves the annotation if it fits. An apply does not, but its entry is never folded.
	folded := slices.ContainsFunc(owners, func(entry ownership.Entry) bool { return entry.Manager == foldedManager })
	return !folded || !fitsAnnotation(live)
}

// named says whether our own manifest gave the object that owner.
func (t *task) named(live *object, owner types.UID) bool {
	ours := ownership.Project(live.Object, ownership.Fields(live.GetManagedFields(), t.isOurs), fieldpath.NewSet())
	references := slices.Concat((&object{Object: ours}).GetOwnerReferences(), (&object{Object: t.recorded(live)}).GetOwnerReferences())
	return slices.ContainsFunc(references, func(reference metav1.OwnerReference) bool { return reference.UID == owner })
}

// hasBody says whether there is any value outside metadata.
func hasBody(content map[string]any) bool {
	for name := range content {
		if name != "metadata" {
			return true
		}
	}
	return false
}
