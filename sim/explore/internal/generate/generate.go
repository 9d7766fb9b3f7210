// Package generate makes up the steps of scenarios. It says what happens, and
// expects nothing: judging is for the invariants and the laws.
package generate

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/sim/explore/internal/mutate"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

//go:embed stock.yaml
var stock []byte

// A Generator is safe for concurrent use.
type Generator struct {
	// crds include those of which there is no manifest, as an operator's children may need.
	crds       []*unstructured.Unstructured
	who        subject.Subject
	strategies []scenario.Strategy
	// models are the objects that scenarios are about, and awaited those that the subject can wait for.
	models, awaited []*model
	validator       *validator
}

// A model is an object as every scenario first finds it.
type model struct {
	scenario.Manifest
	shape mutate.Shape
	// crd and namespace must exist before the object can. Either may be nil.
	crd, namespace *unstructured.Unstructured
}

// New prepares to generate over the manifests, or over a stock of its own if there are none.
// Strategies narrow those that the subject claims.
func New(ctx context.Context, who subject.Subject, strategies []scenario.Strategy, manifests []scenario.Manifest) (*Generator, error) {
	g := &Generator{who: who}
	for _, strategy := range strategies {
		if !who.Has(scenario.Feature(strategy)) {
			return nil, fmt.Errorf("%s does not declare support for the strategy %q", who.Name, strategy)
		}
	}
	for _, word := range scenario.Strategy("").Choices() {
		if strategy := scenario.Strategy(word); who.Has(scenario.Feature(word)) && (len(strategies) == 0 || slices.Contains(strategies, strategy)) {
			g.strategies = append(g.strategies, strategy)
		}
	}
	var err error
	if len(manifests) == 0 {
		if manifests, err = scenario.ParseManifests("stock.yaml", stock); err != nil {
			return nil, err
		}
	}
	for _, manifest := range manifests {
		if manifest.Ref().GroupKind() == crdKind {
			g.crds = append(g.crds, &unstructured.Unstructured{Object: content.Of(manifest.Object.DeepCopy())})
		}
	}
	if g.models, err = modelsOf(manifests); err != nil {
		return nil, err
	}
	g.models = slices.DeleteFunc(g.models, func(m *model) bool {
		return m.crd != nil && who.Applier != nil && !who.Has(scenario.FeatureCustomResources)
	})
	g.awaited = slices.DeleteFunc(slices.Clone(g.models), func(m *model) bool { return !g.canAwait(m) })
	if len(g.models) == 0 || len(g.strategies) == 0 && len(g.awaited) == 0 && who.Merger == nil {
		return nil, fmt.Errorf("there is nothing to explore: apart from Namespaces and CRDs, the manifests have no object that %s supports", who.Name)
	}
	if g.validator, err = newValidator(ctx, g.models); err != nil {
		return nil, err
	}
	return g, nil
}

// Close ends the generator's own cluster.
func (g *Generator) Close() error { return g.validator.close() }

var (
	crdKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
)

func modelsOf(manifests []scenario.Manifest) ([]*model, error) {
	crds := map[schema.GroupKind]*unstructured.Unstructured{}
	namespaces := map[string]*unstructured.Unstructured{}
	seen := map[scenario.Ref]bool{}
	secrets := content.StandIns{}
	var models []*model
	var faults []error
	for _, manifest := range manifests {
		manifest.Object = &unstructured.Unstructured{Object: content.Of(manifest.Object.DeepCopy())}
		// The annotation is a record of some other cluster's past, and a Secret's holds its values.
		unstructured.RemoveNestedField(manifest.Object.Object, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
		if content.IsSecret(manifest.Object) {
			secrets.ReplaceIn(manifest.Object.Object)
		}
		ref := manifest.Ref()
		ref.Version, ref.Namespace = "", cmp.Or(ref.Namespace, scenario.DefaultNamespace)
		switch {
		case ref.Name == "":
			faults = append(faults, faultOf(manifest, "the manifest has no metadata.name; generateName cannot stand in for it"))
		case seen[ref]:
			faults = append(faults, faultOf(manifest, "%s is repeated", ref))
		case ref.GroupKind() == crdKind:
			group, _, _ := unstructured.NestedString(manifest.Object.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(manifest.Object.Object, "spec", "names", "kind")
			crds[schema.GroupKind{Group: group, Kind: kind}] = manifest.Object
		case ref.GroupKind() == namespaceKind:
			namespaces[ref.Name] = manifest.Object
		default:
			models = append(models, &model{Manifest: manifest})
		}
		seen[ref] = true
	}
	for _, m := range models {
		faults = append(faults, m.complete(crds, namespaces))
	}
	return models, errors.Join(faults...)
}

func (m *model) complete(crds map[schema.GroupKind]*unstructured.Unstructured, namespaces map[string]*unstructured.Unstructured) (err error) {
	ref := m.Ref()
	if !slices.Contains([]string{"", scenario.DefaultNamespace, "kube-system", "kube-public", "kube-node-lease"}, ref.Namespace) {
		if namespaces[ref.Namespace] == nil {
			namespaces[ref.Namespace] = &unstructured.Unstructured{Object: scenario.Content{
				"apiVersion": "v1", "kind": namespaceKind.Kind, "metadata": scenario.Content{"name": ref.Namespace},
			}}
		}
		m.namespace = namespaces[ref.Namespace]
	}
	if m.crd = crds[ref.GroupKind()]; m.crd == nil {
		m.shape = mutate.Builtin(ref.GroupVersionKind)
	} else if m.shape, err = mutate.Custom(m.crd, ref.Version); err != nil {
		return faultOf(m.Manifest, "%v", err)
	}
	return nil
}

func faultOf(manifest scenario.Manifest, format string, args ...any) error {
	return &scenario.Error{File: manifest.File, Line: manifest.Line, Cause: fmt.Sprintf(format, args...)}
}

// Draft makes the scenario that has the given index under a seed. It has no name yet.
func (g *Generator) Draft(ctx context.Context, seed uint64, index int) (scenario.Scenario, error) {
	s := &builder{Generator: g, ctx: ctx, Dice: mutate.NewDice(seed, index), strategy: scenario.ServerSide}
	if len(g.strategies) > 0 {
		// The strategies that merge have the most ways to go wrong.
		merging := slices.DeleteFunc(slices.Clone(g.strategies), func(each scenario.Strategy) bool {
			return each != scenario.ClientSide && each != scenario.ServerSide
		})
		s.strategy = mutate.Pick(s.Dice, slices.Concat(g.strategies, merging, merging)...)
	}
	s.Choose(
		when(len(g.strategies) > 0, 55, s.applies),
		when(len(g.awaited) > 0, 35, s.rollouts),
		when(g.who.Merger != nil, 10, s.merges),
	)
	return scenario.Scenario{Version: scenario.Version, Strategies: []scenario.Strategy{s.strategy}, Steps: s.steps}, s.err
}

// when is a choice that is open only on a condition.
func when(open bool, weight int, do func()) mutate.Choice {
	if !open {
		weight = 0
	}
	return mutate.Choice{Weight: weight, Do: do}
}

// Name is a reference as a scenario writes it, with its group if asked.
func Name(ref scenario.Ref, withGroup bool) string {
	if withGroup {
		ref.Kind += "." + cmp.Or(ref.Group, "core")
	}
	return ref.String()
}
