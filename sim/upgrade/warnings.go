package upgrade

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade/internal/plain"
)

// warnings are about an object that was applied without an error.
func (p *plan) warnings(ctx context.Context, t transition, said map[address][]string, scaler *item, sameConfig bool) []reports.Note {
	var notes []reports.Note
	warn := func(kind reports.NoteKind, message string, differences []content.Difference) {
		if len(differences) > 0 {
			note := t.note(kind, "%s", message)
			note.Changed, note.VersionOnly = p.shown(t.item, differences), kind == reports.NoteRestart && isVersionOnly(differences, sameConfig)
			notes = append(notes, note)
		}
	}
	for _, text := range said[t.address()] {
		kind := reports.NoteServerWarning
		if webhookWarning.MatchString(text) {
			continue // It is listed as unchecked.
		} else if strings.Contains(text, "deprecated") {
			kind = reports.NoteDeprecated
		}
		notes = append(notes, t.note(kind, "%s", p.shownMessage(t.item, text)))
	}
	if t.after == nil || t.hook {
		// Helm or a controller may have removed it already, as happens to a Job with no time to live.
		return notes
	}
	lost, dropped := t.unstored(ctx)
	// Whether a gate is on is a setting of the user's cluster, which only a cluster file tells.
	gated := slices.DeleteFunc(dropped, func(each content.Difference) bool {
		return p.knowsCluster() || !isGated(t.Object.GroupVersionKind(), each)
	})
	lost = slices.DeleteFunc(lost, func(each content.Difference) bool {
		return slices.ContainsFunc(gated, func(other content.Difference) bool { return other.Path.Elements.Equals(each.Path.Elements) })
	})
	warn(reports.NoteFeatureGate, "the server drops this unless your cluster has its feature gate on; a cluster file settles that", gated)
	warn(reports.NoteNotStored, "the apply succeeds, but stores something else (asked -> stored)", lost)
	if last := len(notes) - 1; last >= 0 && notes[last].Kind == reports.NoteNotStored && p.staleCRDs[object.KindOf(t.Object)] {
		notes[last].Remedy = staleCRDRemedy
	}
	if t.before != nil {
		warn(reports.NoteStuck, "NEW drops this, but it stays (asked -> stored); remove it by a patch", t.stuck(ctx, p.ownManagers()))
		warn(reports.NoteRestart, "its pods will restart", t.restarts())
		notes = append(notes, t.narrowings()...)
	}
	if message, differences := t.replicasReset(p.ownManagers()); message != "" {
		warn(reports.NoteReplicas, message, differences)
	} else if _, pinned := replicasOf(t.Object); pinned && scaler != nil {
		notes = append(notes, t.note(reports.NoteReplicas,
			"NEW sets .spec.replicas, which %s scales; once it has, an apply conflicts or resets them", scaler.name()))
	}
	return notes
}

func (p *plan) ownManagers() []string {
	if cmp.Or(p.FieldManager, plain.Manager) == plain.Manager {
		return []string{plain.Manager, plain.ClientSideManager}
	}
	return []string{p.FieldManager}
}

// An address is an object as a request names it.
type address struct{ group, plural, namespace, name string }

func (i *item) address() address {
	return address{i.Ref().Group, i.plural, i.Object.GetNamespace(), i.Object.GetName()}
}

func serverWarnings(entries []journal.Entry) map[address][]string {
	said := map[address][]string{}
	for _, entry := range entries {
		resource := entry.Action.GetResource()
		about := address{resource.Group, resource.Resource, entry.Action.GetNamespace(), journal.Name(entry.Action)}
		if resource.Group == "" && resource.Resource == "namespaces" {
			about.namespace = ""
		}
		for _, text := range entry.Warnings {
			if !slices.Contains(said[about], text) {
				said[about] = append(said[about], text)
			}
		}
	}
	return said
}

// autoscalers finds the autoscaler of each workload that has one.
func (p *plan) autoscalers() map[object.ID]*item {
	scalers := map[object.ID]*item{}
	for _, each := range p.new {
		if each.is("autoscaling", "HorizontalPodAutoscaler") {
			target := func(key string) string { return object.Text(each.Object, "spec", "scaleTargetRef", key) }
			kind := schema.FromAPIVersionAndKind(target("apiVersion"), target("kind"))
			scalers[object.ID{Group: kind.Group, Kind: kind.Kind, Namespace: each.Object.GetNamespace(), Name: target("name")}] = each
		}
	}
	return scalers
}

// unstored leaves out the values that the server merely spells another way, as a dry run shows.
// Dropped are those of them that the server would not store by any kind of write.
func (t transition) unstored(ctx context.Context) (lost, dropped []content.Difference) {
	asked := content.Asked(t.Object)
	missing := content.Unstored(asked, t.after.Object, t.shape)
	if len(missing) == 0 {
		return nil, nil
	}
	ideal, err := t.client.Apply(ctx, t.Object.GetName(), &unstructured.Unstructured{Object: content.Of(t.Object)},
		metav1.ApplyOptions{DryRun: dryRun, Force: true, FieldManager: "applysim"})
	if err != nil {
		ideal = t.replaced(ctx, content.Of(t.Object))
	}
	if ideal == nil {
		return missing, nil
	}
	respelt := content.Unstored(asked, ideal.Object, t.shape)
	isUnavoidable := func(found content.Difference) bool {
		return slices.ContainsFunc(respelt, func(other content.Difference) bool {
			return other.Path.Elements.Equals(found.Path.Elements) && other.Actual == found.Actual
		})
	}
	lost = slices.DeleteFunc(missing, func(found content.Difference) bool {
		// The server leaves out most zero values of the fields that it knows. Anything else that it leaves out is lost.
		isZero := found.Expected == `""` || (found.Expected == "false" || found.Expected == "0") && declares(t.shape, found.Path)
		return (found.Actual != content.Absent || isZero) && isUnavoidable(found)
	})
	return lost, slices.DeleteFunc(slices.Clone(lost), func(found content.Difference) bool { return !isUnavoidable(found) })
}

func declares(shape fieldmanager.Shape, path object.Path) (known bool) {
	for _, element := range path.Elements {
		if element.FieldName == nil {
			shape = shape.Item()
		} else if shape, known = shape.Field(*element.FieldName); !known {
			return false
		}
	}
	return true
}

// stuck lists what Old asked for and New does not, that is still stored, and that a whole replacement would remove.
func (t transition) stuck(ctx context.Context, own []string) []content.Difference {
	if t.old == nil || t.old.guessed {
		return nil
	}
	former := content.Asked(t.old.Object)
	if t.old.Object.GetAPIVersion() != t.Object.GetAPIVersion() {
		// Old's paths may mean nothing in this version, so all that is stored is suspect.
		former = map[string]any{"spec": t.after.Object["spec"]}
	}
	lacking := func(stored map[string]any) *fieldpath.Set {
		paths := fieldpath.NewSet()
		for _, difference := range content.Unstored(former, stored, t.shape) {
			paths.Insert(difference.Path.Elements)
		}
		return paths
	}
	gone := lacking(t.after.Object)
	stayed := slices.DeleteFunc(content.Unstored(former, content.Asked(t.Object), t.shape), func(dropped content.Difference) bool {
		return dropped.Actual != content.Absent || gone.Has(dropped.Path.Elements) || dropped.Path.Under("metadata", "annotations", lastApplied) ||
			t.old.exported && !slices.ContainsFunc(dropped.Path.Managers(t.before), func(manager string) bool { return slices.Contains(own, manager) })
	})
	if len(stayed) == 0 {
		return nil
	}
	if ideal := t.replaced(ctx, content.Of(t.Object)); ideal != nil {
		unwanted := lacking(ideal.Object)
		stayed = slices.DeleteFunc(stayed, func(each content.Difference) bool { return !unwanted.Has(each.Path.Elements) })
	} else {
		// Its immutable fields hold generated values, as a Job's do. They cannot have changed.
		stayed = slices.DeleteFunc(stayed, func(each content.Difference) bool { return each.Path.Under("spec") })
	}
	for i := range stayed {
		stayed[i].Expected, stayed[i].Actual = content.Absent, stayed[i].Expected
	}
	return stayed
}

// restarts lists the changes to a pod template that its controller will roll out.
func (t transition) restarts() []content.Difference {
	paused, _, _ := unstructured.NestedBool(t.after.Object, "spec", "paused")
	replicas, counted := replicasOf(t.before)
	rolls := t.is("apps", "Deployment") || t.is("apps", "StatefulSet") || t.is("apps", "DaemonSet")
	if !rolls || paused || counted && replicas == 0 || object.Text(t.after, "spec", "updateStrategy", "type") == "OnDelete" {
		return nil
	}
	template := func(object *unstructured.Unstructured) map[string]any {
		value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template")
		return map[string]any{"spec": map[string]any{"template": value}}
	}
	return content.Diff(template(t.before), template(t.after), t.shape)
}

// versionLabels are those that charts give their own version, or their application's.
var versionLabels = []string{"helm.sh/chart", "chart", "app.kubernetes.io/version", "version"}

// isVersionOnly also counts a checksum where no configuration changes: it then covers the labels of a ConfigMap or Secret.
func isVersionOnly(restarts []content.Difference, sameConfig bool) bool {
	return !slices.ContainsFunc(restarts, func(each content.Difference) bool {
		names := each.Path.Names()
		key := names[len(names)-1]
		return (!each.Path.Under("spec", "template", "metadata", "labels") || !slices.Contains(versionLabels, key)) &&
			(!each.Path.Under("spec", "template", "metadata", "annotations") || !sameConfig || !strings.HasPrefix(key, "checksum/"))
	})
}

// onlyRelabelsConfig says whether some ConfigMap or Secret changes, and none in more than its labels.
func onlyRelabelsConfig(transitions map[*item]transition) (relabels bool) {
	for _, t := range transitions {
		if t.hook || !t.is("", "ConfigMap") && !t.is("", "Secret") || t.outcome == scenario.Unchanged {
			continue
		}
		if t.before == nil || t.after == nil || slices.ContainsFunc(content.Diff(content.Of(t.before), content.Of(t.after), t.shape), func(each content.Difference) bool {
			return !each.Path.Under("metadata")
		}) {
			return false
		}
		relabels = true
	}
	return relabels
}

func replicasOf(object *unstructured.Unstructured) (count int64, set bool) {
	count, set, _ = unstructured.NestedInt64(object.Object, "spec", "replicas")
	return count, set
}

// replicasReset is silent about a count that the manifests themselves change.
func (t transition) replicasReset(own []string) (message string, differences []content.Difference) {
	if t.before == nil {
		return "", nil
	}
	path := object.PathOf("spec", "replicas")
	was, wasSet := replicasOf(t.before)
	is, isSet := replicasOf(t.after)
	if !wasSet || !isSet || was == is {
		return "", nil
	}
	differences = []content.Difference{{Path: path, Expected: content.Render(was), Actual: content.Render(is)}}
	if _, pinned := replicasOf(t.Object); !pinned {
		return "NEW leaves replicas out, which resets them; hand the field to another manager first", differences
	}
	if others := slices.DeleteFunc(path.Managers(t.before), func(manager string) bool { return slices.Contains(own, manager) }); len(others) > 0 {
		return "NEW resets the replicas that " + strings.Join(others, " and ") + " set", differences
	}
	return "", nil
}
