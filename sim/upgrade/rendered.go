package upgrade

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/input"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/upgrade/internal/helm"
	"github.com/applysim/applysim/sim/upgrade/internal/plain"
)

func isHook(each *item) bool   { return helm.HookOf(each.Object).Is() }
func isNoHook(each *item) bool { return !isHook(each) }

// withHooksOf drops the hooks that a deploy does not run, and those that share their name with another object of the release.
func withHooksOf(verb helm.Verb, items []*item) []*item {
	last := byID(slices.Concat(where(items, func(each *item) bool { return helm.HookOf(each.Object).RunsIn(verb) }), where(items, isNoHook)))
	return where(items, func(each *item) bool {
		each.hook = isHook(each)
		return !each.hook || helm.HookOf(each.Object).RunsIn(verb) && (!each.named() || last[each.id()] == each)
	})
}

// nameHooks names those that the server would give a name.
func nameHooks(items []*item) {
	for i, each := range items {
		if each.hook && !each.named() {
			each.Object.SetName(fmt.Sprintf("%s%05d", each.Object.GetGenerateName(), i))
		}
	}
}

// releaseToUpgrade has no name if Helm's marks are on neither side, as with two rendered files.
func (p *plan) releaseToUpgrade() helm.Release {
	// An export may hold several releases. The one that NEW's objects belong to counts most.
	named := map[[2]string]bool{}
	for _, each := range p.New {
		named[[2]string{each.Object.GetKind(), each.Object.GetName()}] = true
	}
	votes, best := map[string]int{}, ""
	for _, each := range p.Old {
		name := helm.ReleaseOf(each.Object).Name
		if !wasStored(each.Object) && p.NewChart != nil {
			name = cmp.Or(name, each.Object.GetLabels()["app.kubernetes.io/instance"])
		}
		if name == "" || isMadeByCluster(each.Object) {
			continue
		}
		if votes[name]++; named[[2]string{each.Object.GetKind(), each.Object.GetName()}] {
			votes[name] += len(p.Old)
		}
		if votes[name] > votes[best] {
			best = name
		}
	}
	if chart := cmp.Or(p.OldChart, p.NewChart); chart != nil {
		best = cmp.Or(best, chart.chart.Name)
	}
	return helm.Release{Name: cmp.Or(p.Release, best), Namespace: p.Namespace}
}

// markRelease gives rendered manifests the marks that Helm would add, and sets apart what an export holds besides the release.
func (p *plan) markRelease() {
	if p.release.Name == "" {
		return
	}
	for _, old := range p.old {
		if own := helm.ReleaseOf(old.Object); own.Name == p.release.Name && p.NewChart == nil {
			p.release = own // Its objects may be in another namespace than it is.
		}
	}
	for _, each := range slices.Concat(p.old, p.new) {
		if wasStored(each.Object) && p.oldOf[each.id()] == each {
			each.foreign = !p.release.Owns(each.Object)
		} else if !each.hook {
			p.release.Mark(each.Object)
		}
	}
}

// noteWhatOnlyHelmCanTell finds the changes between rendered manifests whose end depends on how Helm runs hooks, and on what it owns.
// The maps have each side's objects that are no hooks.
func (p *plan) noteWhatOnlyHelmCanTell(oldPlain, newPlain map[object.ID]*item) {
	if p.FieldManager != "" && p.FieldManager != plain.HelmManager {
		return
	}
	note := func(about *item, format string, args ...any) {
		found := about.note(reports.NoteNeedsHelm, format, args...)
		found.Remedy = "give the charts themselves as OLD and NEW, or allow this if Helm is not what deploys them"
		p.unchecked = append(p.unchecked, found)
	}
	left := byID(where(p.oldHooks, func(hook *item) bool {
		return hook.named() && helm.HookOf(hook.Object).Stays() && oldPlain[hook.id()] == nil
	}))
	for _, each := range p.new {
		old := oldPlain[each.id()]
		switch {
		case newPlain[each.id()] == nil:
		case left[each.id()] != nil:
			note(each, "it was a hook, which Helm leaves behind and does not take into a release")
		case input.InCRDsFolder(each.Template) && len(p.old) > 0 && (old == nil || !definesAlike(old.Object, each.Object)):
			note(each, "it changes in crds/, which Helm never upgrades; it was upgraded here")
		}
	}
	for _, each := range p.newHooks {
		switch hook := helm.HookOf(each.Object); {
		case oldPlain[each.id()] != nil && newPlain[each.id()] == nil:
			note(each, "it becomes a hook, so Helm deletes it as an object that has left the release")
		case !hook.RunsIn(helm.Upgrade):
		case newPlain[each.id()] != nil:
			note(each, "a hook has the name of another object of the release, which Helm may delete or refuse")
		case left[each.id()] != nil && !hook.Replaces():
			note(each, "the hook's delete policy leaves the last run's object in its way")
		case hook.RunsBefore(helm.Upgrade) && len(p.old) > 0:
			for _, need := range needsOf(each) {
				if newPlain[need.ID] != nil && oldPlain[need.ID] == nil {
					note(each, "the hook needs %s, which Helm creates only after it", newPlain[need.ID].name())
				}
			}
		}
	}
}
