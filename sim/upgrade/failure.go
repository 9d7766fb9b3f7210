package upgrade

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/clientside"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade/internal/helm"
	"github.com/applysim/applysim/sim/upgrade/internal/plain"
)

// isRefusal says whether an error is the server's answer.
func isRefusal(err error) bool {
	_, refused := errors.AsType[*apierrors.StatusError](err)
	return refused
}

func unnamed(each *item) reports.UpgradeChange {
	change := each.change(scenario.Failed)
	change.Class, change.Message = string(scenario.ClassOther), "kubectl cannot apply an object that has only a generateName"
	change.Remedy = "give it a name, or create it apart from the rest"
	if helm.HookOf(each.Object).Is() {
		change.Remedy = hookRemedy
	}
	return change
}

func (p *plan) failure(ctx context.Context, t transition) reports.UpgradeChange {
	change := t.change(scenario.Failed)
	change.Class, change.Fields, change.Conflicts = t.refusal.Class, t.refusal.Fields, t.refusal.Conflicts
	message := t.refusal.Message
	if !isRefusal(t.cause) {
		message = t.cause.Error()
	}
	switch {
	case errors.Is(t.cause, clientside.ErrNoPatch):
	case len(change.Conflicts) > 0:
		message, change.Changed = "another manager holds what NEW changes", p.conflicting(t)
	case change.Class == string(scenario.ClassImmutable) && t.after != nil:
		change.Changed = p.shown(t.item, t.immutableChanges(ctx))
	}
	change.Message, change.Remedy = p.shownMessage(t.item, message), p.remedy(t)
	change.Unchecked = t.undefined()
	return change
}

// conflicting gives the fields in conflict their values, where the stored object shows which are meant.
func (p *plan) conflicting(t transition) (changes []reports.FieldChange) {
	held := object.Changes(t.before.Object, nil, t.shape)
	for _, field := range t.refusal.Fields {
		change := reports.FieldChange{Path: field}
		if i := slices.IndexFunc(held, func(value object.Change) bool { return value.Path.Owned().String() == field }); i >= 0 {
			path := held[i].Path.Owned()
			change = p.shown(t.item, []content.Difference{{
				Path: path, Expected: content.Shown(path.In(t.before.Object)), Actual: content.Shown(path.In(content.Asked(t.Object))),
			}})[0]
		}
		changes = append(changes, change)
	}
	return changes
}

// immutableChanges are the values that differ inside the fields which the server named.
func (t transition) immutableChanges(ctx context.Context) []content.Difference {
	fields := t.refusal.Fields
	if slices.Equal(fields, []string{".spec"}) {
		fields = t.fixedInSpec(ctx)
	}
	asked := content.Asked(t.Object)
	// Comparing manifests leaves the defaults out. Where that shows nothing, a default is what differs.
	var candidates [][]content.Difference
	if t.old != nil && !t.old.exported {
		candidates = append(candidates, content.Diff(content.Asked(t.old.Object), asked, t.shape))
	}
	added := content.Unstored(asked, t.after.Object, t.shape)
	for i, each := range added {
		added[i].Expected, added[i].Actual = each.Actual, each.Expected
	}
	for _, differences := range append(candidates, added, content.Diff(content.Asked(t.after), asked, t.shape)) {
		differences = slices.DeleteFunc(differences, func(difference content.Difference) bool {
			return len(fields) > 0 && !slices.ContainsFunc(fields, func(field string) bool {
				return content.Touches(difference.Path, field)
			})
		})
		if len(differences) > 0 {
			return differences
		}
	}
	return nil
}

// fixedInSpec narrows a refusal of the whole spec, by trying each of its fields alone.
func (t transition) fixedInSpec(ctx context.Context) []string {
	asked, _ := t.Object.Object["spec"].(map[string]any)
	stored, _ := t.after.Object["spec"].(map[string]any)
	names := maps.Clone(asked)
	if t.old != nil && !t.old.exported && names != nil {
		former, _ := t.old.Object.Object["spec"].(map[string]any)
		maps.Copy(names, former)
	}
	var fixed []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		trial, spec := maps.Clone(t.after.Object), map[string]any{}
		maps.Copy(spec, stored)
		trial["spec"], spec[name] = spec, asked[name]
		if t.replaced(ctx, trial) == nil {
			fixed = append(fixed, ".spec."+name)
		}
	}
	if len(fixed) == 0 {
		return []string{".spec"}
	}
	return fixed
}

var (
	// objectPrefix is how the server starts a message about an object, which the report has named already.
	objectPrefix = regexp.MustCompile(`^\S+ ("[^"]*" is (invalid|forbidden)|in version "[^"]*" cannot be handled as a \S+): `)
	invalidValue = regexp.MustCompile(`Invalid value: (&?[\w.\[\]]*\{.*\}: |["{\[])`)
)

// shorten drops from a message the values that the server repeats in full, such as a whole pod template.
func shorten(message string) string {
	const longestValue, longestMessage = 80, 400
	rest, _, _ := strings.Cut(objectPrefix.ReplaceAllString(message, ""), "\n")
	var short strings.Builder
	for {
		at := invalidValue.FindStringSubmatchIndex(rest)
		if at == nil {
			break
		}
		end := at[3]
		if decoder := json.NewDecoder(strings.NewReader(rest[at[2]:])); decoder.Decode(new(json.RawMessage)) == nil {
			end = at[2] + int(decoder.InputOffset())
		}
		if end-at[2] <= longestValue && rest[at[2]] == '"' {
			short.WriteString(rest[:end])
			rest = rest[end:]
		} else {
			short.WriteString(rest[:at[0]])
			rest = strings.TrimPrefix(rest[end:], ": ")
		}
	}
	if short.WriteString(rest); short.Len() > longestMessage {
		return strings.ToValidUTF8(short.String()[:longestMessage], "") + "..."
	}
	return short.String()
}

const hookRemedy = "it is a Helm hook, which Helm creates afresh; if Helm applies it, check with --helm-hooks"

func (p *plan) remedy(t transition) string {
	kind := t.Object.GroupVersionKind()
	_, served := p.kinds.ByKind(kind)
	fromServer := isRefusal(t.cause)
	names := func(field string) bool {
		return slices.ContainsFunc(t.refusal.Fields, func(named string) bool { return strings.HasPrefix(named, field) })
	}
	switch class := scenario.Class(t.refusal.Class); {
	case errors.Is(t.cause, clientside.ErrNoPatch):
		return "look for a list item whose key is repeated or missing, in OLD too; or replace the object"
	case errors.Is(t.cause, errNotOwned):
		return "delete it first, or give it Helm's label and annotations, or deploy with --take-ownership"
	case p.staleCRDs[kind.GroupKind()] && (class == scenario.ClassInvalid || !fromServer && !t.hook):
		return staleCRDRemedy
	case t.hook && t.after != nil && !helm.HookOf(t.Object).Replaces():
		return "an earlier run left the hook behind; add before-hook-creation to its helm.sh/hook-delete-policy"
	case !served && !fromServer:
		return p.remedyForKind(t)
	case strings.Contains(t.refusal.Message, "ValidatingAdmissionPolicy '"):
		return "the policy is in force when NEW is applied; meet it, or change it in a deploy of its own first"
	case t.Object.GetResourceVersion() == staleVersion && class == scenario.ClassConflict, t.Object.GetUID() != "" && !t.exported:
		return "take metadata.resourceVersion and metadata.uid out of the manifest"
	case names(".spec.conversion") && strings.Contains(t.refusal.Message, "caBundle"):
		return "leave caBundle out, or give it a real certificate; a CRD that is in use takes no placeholder"
	case !t.exported && len(t.Object.GetManagedFields()) > 0 && p.Strategy == scenario.ServerSide:
		return "take metadata.managedFields out of the manifest; a server-side apply refuses it"
	case len(t.refusal.Conflicts) > 0 && !slices.ContainsFunc(t.refusal.Conflicts, func(c reports.Conflict) bool { return c.Manager != plain.ClientSideManager }):
		return "the earlier client-side apply holds it, as a default or in another spelling; migrate with --force-conflicts once"
	case class == scenario.ClassConflict && names(".spec.replicas"):
		return "leave replicas out of the manifest if it is autoscaled; --force-conflicts would scale it back"
	case class == scenario.ClassConflict && len(t.refusal.Conflicts) > 0:
		return "leave the field out of the manifest or give it the same value, or take it with --force-conflicts; if that manager is your own tool, name it with --field-manager"
	case names(".status.storedVersions"):
		return "keep the version, with served: false if need be, until its objects are rewritten and it is taken out of status.storedVersions"
	case class == scenario.ClassImmutable:
		return remedyForImmutable(t.item, t.old)
	case class == scenario.ClassTooLarge && names(".metadata.annotations") && len(content.Render(t.Object.GetAnnotations())) < 128<<10:
		return "apply it server-side, which does not copy the manifest into the last-applied annotation"
	case class == scenario.ClassTooLarge:
		return "make the object smaller, or split it"
	case t.refusal.Leftover:
		return "the manifest is valid, but not once merged with what is stored; remove the old field by a patch first, or replace the object"
	case t.is("", "Service") && names(".spec.clusterIP"):
		return "leave clusterIP out, or give your cluster's serviceRanges with --cluster; the default here is 10.0.0.0/24"
	case class == scenario.ClassInvalid && !object.IsBuiltin(kind.Group):
		return "fix the manifest, or include the CRD that accepts it"
	case class == scenario.ClassInvalid:
		return "fix the manifest; a fresh install would be refused too"
	case t.is("", "PersistentVolumeClaim") && t.before != nil:
		return "a claim grows only if its StorageClass has allowVolumeExpansion; if yours has, pass that StorageClass with --crds or --cluster"
	}
	return "this needs a change to the manifest, or to what the cluster holds before it"
}

func (p *plan) remedyForKind(t transition) string {
	kind := t.Object.GroupVersionKind()
	switch current, exists := p.successor(kind); {
	case exists:
		return fmt.Sprintf("move it to %s", current.GroupVersion())
	case object.IsBuiltin(kind.Group):
		return "check the spelling of the kind; if Kubernetes has removed it, drop the object"
	case p.defined[kind.GroupKind()]:
		return "its CRD must be installed by then, and serve this version"
	}
	return "give its CRD with --crds"
}

func remedyForImmutable(each, old *item) string {
	if old != nil {
		if ttl, set := timeToLive(old); set && !helm.HookOf(each.Object).Is() {
			return fmt.Sprintf("the old Job deletes itself %ds after it ends, and then this applies; to be safe, delete it first or give the new one another name", ttl)
		}
	}
	immutable, _, _ := unstructured.NestedBool(each.Object.Object, "immutable")
	switch {
	case helm.HookOf(each.Object).Is() && !each.hook:
		return "delete it first; " + hookRemedy
	case each.is("batch", "Job"):
		return "delete the Job first, or give the new one another name"
	case each.is("apps", "StatefulSet"):
		return "keep the old value, or delete it first with --cascade=orphan, which keeps its pods and claims"
	case object.DataIn(object.KindOf(each.Object)) != "":
		return "keep the old value; deleting it would lose " + object.DataIn(object.KindOf(each.Object))
	case each.Ref().Group == "apps":
		return "keep the old value, or delete it first, which stops its pods"
	case immutable:
		return "give the new version another name, and point its users at that"
	}
	return "keep the old value, or delete the object first"
}
