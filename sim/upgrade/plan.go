package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/clusterfile"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

// A plan is an upgrade whose input has been checked, and made ready for a simulated cluster.
type plan struct {
	Options
	*catalogue
	// platform are the objects of Cluster, and given what else the cluster holds before Old.
	platform, given, old, new []*item
	// oldOf and newOf find an object's manifest on each side.
	oldOf, newOf map[object.ID]*item
	// unchecked is known before anything runs.
	unchecked []reports.Note
	secrets   *strings.Replacer
}

func newPlan(ctx context.Context, options Options, builtin backend.Backend) (p *plan, err error) {
	if options, err = completed(options); err != nil {
		return nil, err
	}
	cluster, err := builtin.Start(ctx, backend.Options{Server: options.Cluster.Server(true)})
	if err != nil {
		return nil, err
	}
	kinds, err := object.NewMapper(cluster.Config())
	if err != nil {
		return nil, err
	}
	definitions := slices.DeleteFunc(slices.Clone(options.Definitions), func(manifest scenario.Manifest) bool { return !isDefinition(manifest) })
	if len(definitions) == 0 && len(options.Definitions) > 0 {
		return nil, &scenario.Error{File: options.Definitions[0].File, Cause: "there is no CustomResourceDefinition or StorageClass in it"}
	}
	p = &plan{Options: options, catalogue: newCatalogue(kinds, slices.Concat(options.Cluster.Objects, definitions, options.Old, options.New))}
	var faults [4]error
	p.platform, faults[3] = p.items(p.lastOfEach(options.Cluster.Objects), scenario.DefaultNamespace)
	p.given, faults[0] = p.items(p.lastOfEach(definitions), p.Namespace)
	p.old, faults[1] = p.items(options.Old, p.Namespace)
	p.new, faults[2] = p.items(options.New, p.Namespace)
	if err := errors.Join(faults[:]...); err != nil {
		return nil, err
	}
	p.secrets = content.Hider(secretsIn(slices.Concat(p.old, p.new)))
	p.prepare()
	return p, nil
}

func isDefinition(manifest scenario.Manifest) bool {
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

func completed(options Options) (Options, error) {
	options.Namespace = cmp.Or(options.Namespace, scenario.DefaultNamespace)
	options.Strategy = cmp.Or(options.Strategy, scenario.ServerSide)
	options.FromStrategy = cmp.Or(options.FromStrategy, options.Strategy)
	for _, strategy := range []scenario.Strategy{options.Strategy, options.FromStrategy} {
		if strategy != scenario.ClientSide && strategy != scenario.ServerSide {
			return options, fmt.Errorf("strategy %q is not client-side or server-side", strategy)
		}
	}
	switch {
	case len(validation.ValidateNamespaceName(options.Namespace, false)) > 0:
		return options, fmt.Errorf("%q cannot name a namespace; use up to 63 lower-case letters, digits and dashes", options.Namespace)
	case options.ForceConflicts && options.Strategy != scenario.ServerSide:
		return options, errors.New("only a server-side apply has conflicts to force")
	case len(options.New) == 0:
		return options, errors.New("there is no new manifest to apply")
	}
	return options, metavalidation.ValidateFieldManager(options.FieldManager, field.NewPath("fieldManager")).ToAggregate()
}

func (p *plan) prepare() {
	if p.HelmHooks {
		p.old, p.new = slices.DeleteFunc(p.old, isHook), withUpgradeHooks(p.new)
	}
	p.newOf = byID(p.new)
	p.old = slices.DeleteFunc(p.old, func(old *item) bool { return p.newOf[old.id()] == nil && isMadeByCluster(old.Object) })
	p.oldOf = byID(p.old)
	p.given = slices.DeleteFunc(p.given, func(given *item) bool { return p.oldOf[given.id()] != nil })
	givenOf := byID(p.given)
	p.platform = slices.DeleteFunc(p.platform, func(each *item) bool {
		return isDefinition(each.Manifest) && (p.oldOf[each.id()] != nil || givenOf[each.id()] != nil)
	})
	p.prepareExports()
	p.noteStrays()
	p.cutOffServers()
	p.given = slices.Concat(p.assumedNamespaces(), p.moreAddresses(), p.given)
}

// noteStrays catches a forgotten namespace, which would have everything created and no change checked.
func (p *plan) noteStrays() {
	elsewhere := map[object.ID]string{}
	unplaced := func(each *item) object.ID {
		return object.ID{Group: each.id().Group, Kind: each.id().Kind, Name: each.id().Name}
	}
	for _, old := range p.old {
		if p.newOf[old.id()] == nil {
			elsewhere[unplaced(old)] = old.Object.GetNamespace()
		}
	}
	for _, each := range p.new {
		namespace, found := elsewhere[unplaced(each)]
		if found && each.placed && p.oldOf[each.id()] == nil {
			p.unchecked = append(p.unchecked, each.note(reports.NoteOtherNamespace, "OLD has it in another namespace; to check the change, give -n %s", namespace))
		}
	}
}

func byID(items []*item) map[object.ID]*item {
	found := make(map[object.ID]*item, len(items))
	for _, each := range items {
		found[each.id()] = each
	}
	return found
}

const hookAnnotation = "helm.sh/hook"

func isHook(each *item) bool { return each.Object.GetAnnotations()[hookAnnotation] != "" }

// withUpgradeHooks drops the hooks that an upgrade does not run, and names those that would be given a name.
func withUpgradeHooks(items []*item) []*item {
	items = slices.DeleteFunc(items, func(each *item) bool {
		return isHook(each) && !strings.Contains(each.Object.GetAnnotations()[hookAnnotation], "-upgrade")
	})
	for i, each := range items {
		if isHook(each) && !each.named() {
			each.Object.SetName(fmt.Sprintf("%s%05d", each.Object.GetGenerateName(), i))
		}
	}
	return items
}

// assumedNamespaces are those in use before any manifest declares them.
func (p *plan) assumedNamespaces() []*item {
	exists := sets.New("", scenario.DefaultNamespace, "kube-system", "kube-public", "kube-node-lease")
	var namespaces []*item
	assume := func(name string) {
		if !exists.Has(name) && len(validation.ValidateNamespaceName(name, false)) == 0 {
			exists.Insert(name)
			namespaces = append(namespaces, assumed("v1", "Namespace", name, scenario.Content{}))
		}
	}
	for _, each := range p.platform {
		if exists.Insert(each.Object.GetNamespace()); object.KindOf(each.Object) == object.NamespaceKind {
			exists.Insert(each.Object.GetName())
		}
	}
	for _, side := range [][]*item{p.old, p.new} {
		for _, each := range side {
			if object.KindOf(each.Object) == object.NamespaceKind {
				exists.Insert(each.Object.GetName())
			}
		}
		for _, each := range side {
			assume(each.Object.GetNamespace())
		}
	}
	assume(p.Namespace)
	return namespaces
}

// moreAddresses adds a range for a bundle with more Services than the default one holds.
func (p *plan) moreAddresses() []*item {
	const defaultRange = 250
	services := slices.DeleteFunc(slices.Concat(p.old, p.new), func(each *item) bool { return !each.is("", "Service") })
	if len(byID(services)) <= defaultRange || len(p.Cluster.ServiceRanges) > 0 {
		return nil
	}
	return []*item{assumed("networking.k8s.io/v1", "ServiceCIDR", "applysim", scenario.Content{"cidrs": []any{"198.18.0.0/16"}})}
}

func assumed(apiVersion, kind, name string, spec scenario.Content) *item {
	return &item{Manifest: scenario.Manifest{Object: &unstructured.Unstructured{Object: scenario.Content{
		"apiVersion": apiVersion, "kind": kind, "metadata": scenario.Content{"name": name}, "spec": spec,
	}}}}
}

// The names of the apply steps.
const (
	stepGiven = "set up what the manifests assume"
	stepOld   = "install OLD"
	stepNew   = "apply NEW"
)

// itemsOf lists what an apply step sends.
func (p *plan) itemsOf(step string) []*item {
	items := map[string][]*item{stepGiven: p.given, stepOld: p.old, stepNew: p.new}[step]
	return slices.DeleteFunc(slices.Clone(items), func(each *item) bool { return !each.named() })
}

func (p *plan) draft() scenario.Scenario {
	draft := scenario.Scenario{
		Version: scenario.Version, Name: "upgrade", Strategies: []scenario.Strategy{p.Strategy},
		About: "NEW is applied over OLD as kubectl would, and each object has the outcome that it had when this was saved.",
	}
	apply := func(name string, step scenario.Apply) {
		for _, each := range p.itemsOf(name) {
			step.Objects = append(step.Objects, each.Object.Object)
		}
		if len(step.Objects) > 0 {
			draft.Steps = append(draft.Steps, scenario.Step{Name: name, Apply: &step, Expect: &scenario.Expect{MayFail: true}})
		}
	}
	for _, old := range p.itemsOf(stepOld) {
		if ttl, set := timeToLive(old); set && ttl == 0 {
			// Whether it is gone by the time of the upgrade is luck, so the check takes the worse case.
			draft.Steps = append(draft.Steps, scenario.Step{
				Name: "a Job that deletes itself is still running",
				Pods: &scenario.Pods{Of: scenarioName(old.Ref()), RunFor: scenario.Duration(time.Hour)},
			})
		}
	}
	apply(stepGiven, scenario.Apply{Strategy: scenario.ServerSide})
	apply(stepOld, scenario.Apply{Strategy: p.FromStrategy})
	apply(stepNew, scenario.Apply{Force: p.ForceConflicts})
	return draft
}

func timeToLive(job *item) (seconds int64, set bool) {
	seconds, set, _ = unstructured.NestedInt64(job.Object.Object, "spec", "ttlSecondsAfterFinished")
	return seconds, set && job.is("batch", "Job")
}

// scenarioName spells out the group, since another may have a kind of the same name.
func scenarioName(ref scenario.Ref) string {
	ref.Kind += "." + cmp.Or(ref.Group, "core")
	return ref.String()
}
