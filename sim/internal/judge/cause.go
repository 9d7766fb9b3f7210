package judge

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// An account sorts what the subject's writes changed in one object, less what its manifest asks.
type account struct {
	// added are the values that it set, and lost those that it removed or overwrote.
	added, lost []change
}

// A change is one value in one of the subject's writes.
type change struct {
	object.Change
	of *Object
	// index is that of the write.
	index int
	// sent is the object as the request has it, or nil if the request does not show that.
	sent func() map[string]any
}

// manifest is the one that explains writes to an object: the step's, or else the last stored, which a tool that takes whole sets sends again.
func (o *Object) manifest() *unstructured.Unstructured { return cmp.Or(o.Manifest, o.History.Stored) }

// fieldsOf is what a write can change in an object. The status counts only where the server would store it.
func (o *Object) fieldsOf(state *unstructured.Unstructured, write record.Write) map[string]any {
	if state == nil {
		return nil
	}
	fields := content.Asked(state)
	if write.Request.Action.GetSubresource() == "status" || !object.IsBuiltin(o.ID.Group) && !o.Schema.HasStatusSubresource() {
		fields["status"] = state.Object["status"]
	}
	return fields
}

func (o *Object) accountOf() *account {
	if o.account != nil {
		return o.account
	}
	o.account = &account{}
	for i, write := range o.Writes {
		if !write.BySubject() || write.Deletes {
			continue
		}
		asked, before, after := o.fieldsOf(o.manifest(), write), o.fieldsOf(write.Before, write), o.fieldsOf(cmp.Or(write.After, write.Request.Reply()), write)
		if write.Before == nil {
			before = asked // What equals the manifest needs no second look.
		}
		sent := sync.OnceValue(func() map[string]any { return o.fieldsOf(sentBy(write), write) })
		patched := o.patchedIn(write)
		for _, found := range object.Changes(before, after, o.Schema.Root()) {
			if isAmong(patched, found.Path) {
				continue
			}
			each := change{found, o, i, sent}
			if found.After != nil && !content.Equal(found.Path.In(asked), found.After) {
				o.account.added = append(o.account.added, each)
			}
			if found.Before != nil && write.Before != nil && after != nil {
				o.account.lost = append(o.account.lost, each)
			}
		}
	}
	return o.account
}

// sentBy is the object that a request asks for, as far as that shows without a server.
func sentBy(write record.Write) *unstructured.Unstructured {
	sent := &unstructured.Unstructured{}
	switch action := write.Request.Action.(type) {
	case clienttesting.CreateAction: // An update too.
		sent, _ = action.GetObject().(*unstructured.Unstructured)
	case clienttesting.PatchAction:
		if journal.Verb(action) == "apply" {
			_ = yaml.Unmarshal(action.GetPatch(), &sent.Object) // What cannot be read has no kind.
		} else if write.Before != nil && action.GetResource().Version == write.Before.GroupVersionKind().Version && action.GetSubresource() != "scale" {
			sent = content.Patched(write.Before, action.GetPatchType(), action.GetPatch())
		}
	}
	if sent == nil || write.After == nil || sent.GroupVersionKind() != write.After.GroupVersionKind() {
		return nil
	}
	return sent
}

// unexplained lists the values that the subject set for no cause.
func (s *step) unexplained(o *Object) []change {
	if s.ownsWhole(o) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.accountOf().added), func(added change) bool {
		return slices.ContainsFunc(exemptions, func(each exemption) bool { return each.covers(s, added) })
	})
}

func (s *step) changesHaveACause() {
	for _, o := range s.objects {
		if s.isStray(o) {
			s.report(reports.Mismatch{
				Object: o.ID.String(), Actual: "created",
				Expected: "no such object, since no manifest names it. " + s.howToDeclare(o.ID.Kind+"/"+cmp.Or(starred(o), o.ID.Name)),
			})
			continue
		}
		reported := map[string]bool{}
		for _, each := range slices.Concat(s.unexplained(o), s.takenBack(o)) {
			if path := each.Path.String(); !reported[path] && !s.isReportedUnstored(each) {
				reported[path] = true
				s.report(reports.Mismatch{
					Object: o.ID.String(), Path: path, Actual: content.Shown(each.After),
					Expected: fmt.Sprintf("%s, since no manifest asks for this. %s", content.Shown(each.expected()), s.howToDeclare(o.ID.Kind+"/* "+path)),
				})
			}
		}
		for _, write := range o.Writes {
			if o.Manifest == nil && o.History.Stored != nil && write.BySubject() && len(write.Updated) > 0 && !object.HoldsData(write.Before) &&
				write.After != nil && slices.Contains(write.After.GetFinalizers(), metav1.FinalizerOrphanDependents) {
				if orphans := slices.DeleteFunc(slices.Clone(write.Updated), func(id object.ID) bool { return id == o.ID }); runsPods(orphans) {
					s.report(reports.Mismatch{Object: o.ID.String(), Expected: "to be pruned with all that it owns", Actual: orphans[0].String() + " is left with no owner"})
				}
			}
		}
	}
}

// runsPods says whether orphans go on running. A tool may have cause to orphan a claim.
func runsPods(orphans []object.ID) bool {
	return slices.ContainsFunc(orphans, func(id object.ID) bool { return id.Kind == "Pod" || id.Kind == "ReplicaSet" || id.Kind == "Job" }) &&
		!slices.ContainsFunc(orphans, func(id object.ID) bool { return object.DataIn(id.GroupKind()) != "" })
}

func (c change) expected() any {
	if manifest := c.of.manifest(); manifest != nil {
		if asked := c.Path.In(content.Asked(manifest)); asked != nil {
			return asked
		}
	}
	return c.Before
}

// isReportedUnstored spares a second mismatch for one value.
func (s *step) isReportedUnstored(c change) bool {
	return s.stores() && s.enforces(scenario.SuccessMeansStored) && slices.ContainsFunc(c.of.Unstored, func(missing content.Difference) bool {
		return len(missing.Path.Elements) > 0 && c.Path.Within(missing.Path)
	})
}

// isStray says whether the subject created an object that nothing explains.
func (s *step) isStray(o *Object) bool {
	return o.manifest() == nil && !s.ownsWhole(o) && !s.isAssumedNamespace(o) &&
		slices.ContainsFunc(o.Writes, func(write record.Write) bool { return write.BySubject() && write.Before == nil })
}

// starred is a pattern for an object whose name the server chose, or "".
func starred(o *Object) string {
	if made := o.Writes[0].After; made != nil && made.GetGenerateName() != "" {
		return made.GetGenerateName() + "*"
	}
	return ""
}

func (s *step) howToDeclare(entry string) string {
	if !s.Subject.Reconciles.Empty() {
		return "If the operator is meant to write such objects, list their kind in Operator.Owns"
	}
	return fmt.Sprintf("If it is the tool's own record, add '%s' to \"bookkeeping\" in its subject file (in Go, to its subject.Subject)", entry)
}
