package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/clusterfile"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/footprint"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade/internal/helm"
	"github.com/applysim/applysim/sim/upgrade/internal/plain"
)

// A plan is an upgrade whose input has been checked, and made ready for one simulated cluster.
// The side of a chart stays empty until Helm has rendered it.
type plan struct {
	Options
	*catalogue
	on      backend.Backend
	program helm.Program
	// release has no name unless Helm has a part in the upgrade.
	release helm.Release
	// platform are the objects of Cluster, and given what else the cluster holds before Old.
	platform, given, old, new []*item
	// oldOf and newOf find an object's manifest on each side.
	oldOf, newOf map[object.ID]*item
	// oldHooks and newHooks are all that each side has, whether or not they are sent.
	oldHooks, newHooks []*item
	// assumed are the objects that were made for the releases, which no manifest holds.
	assumed []*item
	// encrypted are the objects that could not be read.
	encrypted map[object.ID]bool
	// staleCRDs are the kinds whose CRD in the new chart's crds/ is not the one in the cluster.
	staleCRDs map[schema.GroupKind]bool
	// These are the notes that need no outcome.
	warned, unchecked, failed []reports.Note
	secrets                   *strings.Replacer
}

func newPlan(ctx context.Context, options Options, builtin, on backend.Backend) (*plan, error) {
	p := &plan{Options: options, on: on, encrypted: map[object.ID]bool{}, staleCRDs: map[schema.GroupKind]bool{}}
	if err := p.complete(ctx); err != nil {
		return nil, err
	}
	if err := scenario.Weigh(&footprint.Estimate{}, slices.Concat(p.Cluster.Objects, p.Definitions, p.OldChart.crds(), p.Old, p.NewChart.crds(), p.New)); err != nil {
		return nil, err
	}
	cluster, err := builtin.Start(ctx, backend.Options{Server: p.Cluster.Server(true)})
	if err != nil {
		return nil, err
	}
	kinds, err := object.NewMapper(cluster.Config())
	if err != nil {
		return nil, err
	}
	given := slices.DeleteFunc(slices.Clone(p.Definitions), func(manifest scenario.Manifest) bool { return !isCRD(manifest) })
	if len(given) == 0 && len(p.Definitions) > 0 {
		return nil, &scenario.Error{File: p.Definitions[0].File, Cause: "there is no CustomResourceDefinition or StorageClass in it"}
	}
	p.catalogue = &catalogue{kinds, map[schema.GroupKind]bool{}}
	p.define(slices.Concat(p.Cluster.Objects, given, p.Old, p.New))
	p.platform, p.given = p.items(p.lastOfEach(p.Cluster.Objects), scenario.DefaultNamespace), p.items(p.lastOfEach(given), p.Namespace)
	p.old, p.new = p.items(p.Old, p.Namespace), p.items(p.New, p.Namespace)
	p.hideSecrets()
	p.prepare()
	return p, kinds.Err()
}

func (p *plan) hideSecrets() {
	p.secrets = content.Hider(secretsIn(slices.Concat(p.platform, p.old, p.new, p.oldHooks, p.newHooks)))
}

func isCRD(manifest scenario.Manifest) bool {
	return object.KindOf(manifest.Object) == object.CRDKind || manifest.Object.GetKind() == "StorageClass"
}

// cluster is Cluster as the plan has prepared it.
func (p *plan) cluster() clusterfile.Cluster {
	prepared := p.Cluster
	prepared.Objects = nil
	for _, each := range p.platform {
		prepared.Objects = append(prepared.Objects, each.Manifest)
	}
	return prepared
}

// knowsCluster says whether the user has said what the cluster holds, so that what it lacks is really missing.
func (p *plan) knowsCluster() bool { return p.Cluster.File != "" || len(p.Cluster.Objects) > 0 }

// complete checks the options, and fills in their defaults.
func (p *plan) complete(ctx context.Context) error {
	p.Namespace = cmp.Or(p.Namespace, scenario.DefaultNamespace)
	for _, strategy := range []scenario.Strategy{p.Strategy, p.FromStrategy} {
		if strategy != "" && strategy != scenario.ClientSide && strategy != scenario.ServerSide {
			return fmt.Errorf("strategy %q is not client-side or server-side", strategy)
		}
	}
	if p.OldChart != nil || p.NewChart != nil {
		if err := p.completeForHelm(ctx); err != nil {
			return err
		}
	}
	manager, exported := applierOf(p.Old, p.FieldManager)
	if p.FieldManager == "" && manager != plain.Manager {
		p.FieldManager = manager
	}
	p.Strategy = cmp.Or(p.Strategy, exported, scenario.ServerSide)
	p.FromStrategy = cmp.Or(p.FromStrategy, exported, p.Strategy)
	if p.FieldManager == plain.HelmManager {
		p.release = p.releaseToUpgrade()
	}
	switch {
	case len(validation.ValidateNamespaceName(p.Namespace, false)) > 0:
		return fmt.Errorf("%q cannot name a namespace; use up to 63 lower-case letters, digits and dashes", p.Namespace)
	case p.ForceConflicts && p.Strategy != scenario.ServerSide:
		return errors.New("only a server-side apply has conflicts to force; add --strategy server-side")
	case len(p.New) == 0 && p.NewChart == nil:
		return errors.New("there is no new manifest to apply")
	}
	return metavalidation.ValidateFieldManager(p.FieldManager, field.NewPath("fieldManager")).ToAggregate()
}

func (p *plan) prepare() {
	p.old, p.new = p.withoutEncrypted(p.old, false), p.withoutEncrypted(p.new, true)
	p.oldHooks, p.newHooks = where(p.old, isHook), where(p.new, isHook)
	oldPlain, newPlain := where(p.old, isNoHook), where(p.new, isNoHook)
	if p.HelmHooks || p.OldChart != nil || p.NewChart != nil {
		// The hooks in an export are what Helm really left behind.
		p.old = where(p.old, func(old *item) bool { return isNoHook(old) || p.NewChart != nil && wasStored(old.Object) })
		p.new = withHooksOf(helm.Upgrade, p.new)
		nameHooks(p.new)
	}
	p.old, _ = withoutRepeats(p.old)
	p.new, p.warned = withoutRepeats(p.new)
	p.newOf = byID(p.new)
	p.old = slices.DeleteFunc(p.old, func(old *item) bool {
		return p.newOf[old.id()] == nil && isMadeByCluster(old.Object) && helm.ReleaseOf(old.Object).Name == ""
	})
	p.oldOf = byID(p.old)
	p.given = slices.DeleteFunc(p.given, func(given *item) bool { return p.oldOf[given.id()] != nil })
	givenOf := byID(p.given)
	p.platform = slices.DeleteFunc(p.platform, func(each *item) bool {
		return isCRD(each.Manifest) && (p.oldOf[each.id()] != nil || givenOf[each.id()] != nil)
	})
	if p.NewChart == nil && p.OldChart == nil {
		p.noteWhatOnlyHelmCanTell(byID(oldPlain), byID(newPlain))
	}
	p.markRelease()
	p.prepareExports()
	p.noteStrays()
	p.cutOffServers(slices.Concat(p.new, p.old, p.given, p.platform))
}

// noteStrays catches a forgotten namespace, which would have everything created and no change checked.
func (p *plan) noteStrays() {
	elsewhere := map[object.ID]*item{}
	unplaced := func(each *item) object.ID {
		return object.ID{Group: each.id().Group, Kind: each.id().Kind, Name: each.id().Name}
	}
	for _, old := range p.old {
		if p.newOf[old.id()] == nil {
			elsewhere[unplaced(old)] = old
		}
	}
	for _, each := range p.new {
		switch old := elsewhere[unplaced(each)]; {
		case old == nil || p.oldOf[each.id()] != nil:
		case each.placed:
			p.unchecked = append(p.unchecked, each.note(reports.NoteOtherNamespace, "OLD has it in another namespace; to check the change, give -n %s", old.Object.GetNamespace()))
		case old.placed:
			p.unchecked = append(p.unchecked, each.note(reports.NoteOtherNamespace, "OLD names no namespace for it; to check the change, give -n %s", each.Object.GetNamespace()))
		}
	}
}

// The names of the apply steps.
const (
	stepGiven = "set up what the manifests assume"
	stepOld   = "install OLD"
	stepNew   = "apply NEW"
)

// applySteps have no objects: those are declared, or saved, when they are known.
func (p *plan) applySteps() []scenario.Step {
	step := func(name string, apply scenario.Apply) scenario.Step {
		return scenario.Step{Name: name, Apply: &apply, Expect: &scenario.Expect{MayFail: true}}
	}
	return []scenario.Step{
		step(stepGiven, scenario.Apply{Strategy: scenario.ServerSide}),
		step(stepOld, scenario.Apply{Strategy: p.FromStrategy}),
		step(stepNew, scenario.Apply{Force: p.ForceConflicts}),
	}
}

// itemsOf lists what an apply step sends, and the judge is asked about.
func (p *plan) itemsOf(step string) []*item {
	byHelm := step == stepOld && p.OldChart != nil || step == stepNew && p.NewChart != nil
	return where(map[string][]*item{stepGiven: p.given, stepOld: p.old, stepNew: p.new}[step], func(each *item) bool {
		return each.named() && (!byHelm || !each.undefined())
	})
}

func timeToLive(job *item) (seconds int64, set bool) {
	seconds, set, _ = unstructured.NestedInt64(job.Object.Object, "spec", "ttlSecondsAfterFinished")
	return seconds, set && job.is("batch", "Job")
}
