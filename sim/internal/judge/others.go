package judge

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// mayGo is the model of what a strategy stores. A replacement stores the manifest alone. A merge keeps every
// value but those that the manifest names, makes null, or has dropped since an earlier one.
func (s *step) mayGo(c change) bool {
	o, path := c.of, c.Path.Owned()
	if path.Under("metadata", "annotations", corev1.LastAppliedConfigAnnotation) || s.isDeclared(o, path) {
		return true
	}
	if o.manifest() == nil {
		return false
	}
	now := content.Asked(o.manifest())
	if _, named := path.Lookup(now); named || o.isReplaced() {
		return true
	}
	// A subject that takes over from kubectl takes over its last manifest too.
	recorded := []map[string]any{content.LastApplied(o.Writes[c.index].Before), content.LastApplied(cmp.Or(o.found, o.Writes[c.index].Before))}
	return slices.ContainsFunc(path.Prefixes(), func(prefix object.Path) bool {
		if value, named := prefix.Lookup(now); named || !prefix.IsItem() && len(prefix.Elements) < len(path.Elements) {
			return named && value == nil
		}
		names := func(manifest map[string]any) bool { return prefix.In(manifest) != nil }
		// A server-side apply drops only its share in a value.
		return slices.ContainsFunc(recorded, names) || (prefix.IsItem() || o.Strategy != scenario.ServerSide || len(s.sharers(o, prefix)) == 0) &&
			slices.ContainsFunc(o.History.Manifests, func(earlier *unstructured.Unstructured) bool { return names(content.Asked(earlier)) })
	})
}

// writerOf finds the write that gave a path the value that it has in a state, looking back from the write with the given index.
// A value that came about between two writes is a controller's.
func (o *Object) writerOf(index int, path object.Path, state *unstructured.Unstructured) (record.Write, bool) {
	value := path.In(state.Object)
	for _, writes := range [][]record.Write{o.Writes[:index], o.History.Writes} {
		for _, write := range slices.Backward(writes) {
			if write.After == nil || !content.Equal(path.In(write.After.Object), value) {
				return write, false
			}
			if write.Before == nil || !content.Equal(path.In(write.Before.Object), value) {
				return write, true
			}
		}
	}
	return record.Write{}, false
}

// isSubjects goes by the journal, since a subject can write under any manager's name. An edit under its own name is its own.
func (s *step) isSubjects(o *Object, index int, path object.Path, state *unstructured.Unstructured) bool {
	write, known := o.writerOf(index, path, state)
	return known && (write.BySubject() || write.Editor == s.Subject.Manager())
}

func (s *step) editorsOf(o *Object) (editors []string) {
	for _, write := range slices.Concat(o.History.Writes, o.Writes) {
		if !write.BySubject() && write.Editor != s.Subject.Manager() {
			editors = append(editors, write.Editor)
		}
	}
	return editors
}

// sharers are the editors that managedFields gave a share in a value when the subject found it.
func (s *step) sharers(o *Object, path object.Path) []string {
	editors := s.editorsOf(o)
	if len(editors) == 0 || o.found == nil {
		return nil
	}
	return slices.DeleteFunc(path.Managers(o.found), func(manager string) bool { return !slices.Contains(editors, manager) })
}

// holderOf says whose a lost value was, or is empty if it was the subject's. Controllers put their own annotations back.
func (s *step) holderOf(c change) string {
	o, path, before := c.of, c.Path.Owned(), c.of.Writes[c.index].Before
	if sharers := s.sharers(o, path); len(sharers) > 0 {
		return strings.Join(sharers, " and ")
	}
	switch write, known := o.writerOf(c.index, path, before); {
	case s.isSubjects(o, c.index, path, before):
		return ""
	case known:
		return write.Editor
	case path.Under("metadata", "annotations") && len(o.History.Writes) > 0:
		return ""
	}
	return theCluster
}

const theCluster = "the cluster"

func (s *step) othersFieldsSurvive() {
	for _, o := range s.objects {
		if o.IsBookkeeping {
			continue
		}
		creator, known := o.Creator(cmp.Or(o.found, o.After))
		isChild := known && creator.BySubject() && s.ownsWhole(o)
		var lost []object.Change
		holders := map[string]string{}
		for _, c := range o.accountOf().lost {
			path := c.Path.Owned()
			was, is := path.In(o.Writes[c.index].Before.Object), path.In(cmp.Or(o.Writes[o.LastWrite()].After, &unstructured.Unstructured{}).Object)
			// Whoever owns an empty map owns only that it is there.
			if holders[path.String()] != "" || content.Equal(was, is) || content.Render(was) == "{}" && is != nil || s.isOperators(c) && path.Under("status") || s.mayGo(c) {
				continue
			}
			// What an operator means its child to hold is not known without a manifest, but the marks of others on it are theirs.
			isMark := is == nil && (path.Under("metadata", "labels") || path.Under("metadata", "annotations") || path.Under("metadata", "finalizers"))
			if isChild && (!isMark || s.holderOf(c) == theCluster) {
				continue
			}
			if holders[path.String()] = s.holderOf(c); holders[path.String()] != "" {
				lost = append(lost, object.Change{Path: path, Before: was, After: path.In(cmp.Or(o.Writes[c.index].After, &unstructured.Unstructured{}).Object)})
			}
		}
		// What the subject made impossible by a write of its own is no leftover.
		if len(lost) > 0 && o.manifest() != nil && object.SameUID(o.found, o.After) && len(s.unexplained(o)) == 0 {
			lost = s.keepable(o, lost, 0)
		}
		for _, each := range lost {
			s.report(reports.Mismatch{
				Object: o.ID.String(), Path: each.Path.String(),
				Expected: content.Shown(each.Before) + ", as " + holders[each.Path.String()] + " left it", Actual: content.Shown(each.After),
			})
		}
	}
}

// keepable leaves out the leftovers: the lost values that the server will not store beside what the manifest asked for.
// It tries them all back at once, since one may need another, and then by the parts in which their paths differ.
func (s *step) keepable(o *Object, lost []object.Change, depth int) (kept []object.Change) {
	restored := &unstructured.Unstructured{Object: content.Copy(content.Of(o.After))}
	for _, each := range lost {
		for _, write := range slices.Backward(o.Writes) {
			if write.Before != nil && content.Equal(each.Path.In(write.Before.Object), each.Before) {
				each.Path.Copy(write.Before.Object, restored.Object)
				break
			}
		}
	}
	if stored := s.ask(o, record.Replace, restored.Object).Stored; stored != nil {
		return slices.DeleteFunc(lost, func(each object.Change) bool { return !content.Equal(each.Path.In(stored.Object), each.Before) })
	}
	// A value that cannot be changed back is no leftover, so it must be invalid in a new object too.
	if refusal := s.tryCreate(o, restored).Refusal; refusal == nil || refusal.Reason != metav1.StatusReasonInvalid {
		return lost
	}
	for ; len(lost) > 1; depth++ {
		if whole := lost[0].Path.Prefixes()[max(depth-1, 0)]; depth > 0 && whole.IsItem() && whole.In(o.After.Object) == nil {
			return nil // A list item goes as a whole.
		}
		parts := partsAt(lost, depth)
		if len(parts) > 1 {
			for _, part := range parts {
				kept = append(kept, s.keepable(o, part, depth+1)...)
			}
			break
		}
	}
	return kept
}

// partsAt groups changes, whose paths agree up to a depth and none of which lies within another, by the element at that depth.
func partsAt(changes []object.Change, depth int) (parts [][]object.Change) {
	for _, each := range changes {
		at := slices.IndexFunc(parts, func(part []object.Change) bool {
			return depth < len(each.Path.Elements) && part[0].Path.Within(each.Path.Prefixes()[depth])
		})
		if at < 0 {
			at, parts = len(parts), append(parts, nil)
		}
		parts[at] = append(parts[at], each)
	}
	return parts
}

// takenBack lists the subject's own values that it removed for no cause: those that an
// earlier step's manifest still asks for, and finalizers, which are there to hold a deletion up.
func (s *step) takenBack(o *Object) []change {
	if s.ownsWhole(o) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.accountOf().lost), func(c change) bool {
		stillAsked := o.Manifest == nil && o.History.Stored != nil && c.Path.In(content.Asked(o.History.Stored)) != nil
		isFinalizer := c.Path.Under("metadata", "finalizers") && !s.isOperators(c) && !s.mayGo(c) && s.holderOf(c) == ""
		return c.After != nil || !stillAsked && !isFinalizer
	})
}
