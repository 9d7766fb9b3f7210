package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/scenarios/internal/tree"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/scenario"
)

// hints are seeds.yaml, which explains them.
type hints struct {
	Exempt   map[string]string `json:"exempt"`
	Examples map[string][]any  `json:"examples"`
	Topics   []topic           `json:"topics"`
	// origin names the Kubernetes release and, by a digest, these hints.
	origin string
}

// A topic becomes one scenario.
type topic struct {
	Name   string   `json:"name"`
	Groups []string `json:"groups"`
	CRD    string   `json:"crd"`
	Needs  string   `json:"needs"`
	// MinKubernetes is the oldest release that has all of its kinds, fields and values.
	MinKubernetes string `json:"minKubernetes"`
	Seeds         []seed `json:"seeds"`
}

type seed struct {
	Manifest tree.Object `json:"manifest"`
	Hold     []string    `json:"hold"`
	Alone    bool        `json:"alone"`
}

// seedName is in the name of each seed. Wherever it stands in a manifest, it gets that object's number.
const seedName = "sample"

var namePath = tree.Path{"metadata", "name"}

func readHints(file string) (read hints, err error) {
	data, err := os.ReadFile(file)
	if err == nil {
		data, err = yaml.YAMLToJSON(data)
	}
	if err == nil {
		err = kubejson.Unmarshal(data, &read)
	}
	read.origin = fmt.Sprintf("Kubernetes %s, seeds %.6x", backend.KubernetesVersion, sha256.Sum256(data))
	return read, err
}

// A trip is one object at each stage. It is nil at those that leave the object out.
type trip struct {
	kind      apischema.Kind
	manifests [stageCount]tree.Object
	// stored is what the server made of each manifest.
	stored [stageCount]tree.Object
}

// A derivation makes the round trips of the fields, one topic after another.
type derivation struct {
	findings
	folder string
	// kinds are all that any topic's cluster stores.
	kinds []apischema.Kind
	trips map[string][]trip
	// gaps say what is not covered, and why.
	gaps []error
}

func deriveFields(ctx context.Context, folder string, given hints) (*derivation, error) {
	d := &derivation{folder: folder, trips: map[string][]trip{}, findings: findings{
		values: values{given.Examples, map[*apischema.Field][]any{}},
		exempt: given.Exempt, homes: map[string]witness{}, refused: map[string]answer{},
	}}
	clusters := memory.New()
	defer clusters.Close()
	for _, each := range given.Topics {
		cluster, err := clusters.Start(ctx, backend.Options{})
		if err != nil {
			return nil, err
		}
		if err := d.derive(ctx, cluster, each, given.Topics); err != nil {
			return nil, fmt.Errorf("%s: %w", each.Name, err)
		}
	}
	return d, nil
}

func (d *derivation) derive(ctx context.Context, cluster backend.Cluster, t topic, all []topic) error {
	config := cluster.Config()
	config.WarningHandler = rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	serverOf := func(manifest tree.Object) (server, error) { return d.serverOf(ctx, client, manifest) }
	if d.kinds == nil {
		if d.kinds, err = apischema.Read(config); err != nil {
			return err
		}
	}
	if t.CRD != "" {
		if err := storeFile(filepath.Join(d.folder, t.CRD), serverOf); err != nil {
			return err
		}
		if d.kinds, err = apischema.Read(config); err != nil {
			return err
		}
	}
	// Nothing is stored until all searches are over, since one object can get in the way of another.
	var searches []*search
	var starts []tree.Object
	for _, each := range slices.Concat(t.Seeds, d.unseeded(t, all)) {
		s := &search{findings: &d.findings, alone: each.Alone}
		if s.server, err = serverOf(each.Manifest); err != nil {
			return err
		}
		start, err := s.start(each)
		if err != nil {
			d.gaps = append(d.gaps, err)
			continue
		}
		searches, starts = append(searches, s), append(starts, start)
	}
	var bundles [][]bundle
	for i, s := range searches {
		if !s.alone {
			s.explore(starts[i], nil)
		}
		bundles = append(bundles, s.bundles(starts[i]))
	}
	for i, s := range searches {
		d.gaps = append(d.gaps, d.travel(t.Name, s, bundles[i]))
	}
	return nil
}

func (d *derivation) serverOf(ctx context.Context, client dynamic.Interface, manifest tree.Object) (server, error) {
	wanted := kindOf(manifest)
	for _, kind := range d.kinds {
		if kind.GroupVersionKind == wanted && kind.Namespaced {
			return server{ctx, kind, client.Resource(kind.Resource).Namespace(scenario.DefaultNamespace)}, nil
		} else if kind.GroupVersionKind == wanted {
			return server{ctx, kind, client.Resource(kind.Resource)}, nil
		}
	}
	return server{}, fmt.Errorf("the server does not store %s", wanted)
}

func storeFile(file string, serverOf func(tree.Object) (server, error)) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	manifests, err := scenario.ParseManifests(file, data)
	if err != nil {
		return err
	}
	to, err := serverOf(manifests[0].Object.Object)
	if err != nil {
		return err
	}
	_, err = to.store(manifests[0].Object.Object)
	return err
}

// unseeded starts each kind that no topic has a seed for from nothing, in the topic of its group, or else in the one for "*".
func (d *derivation) unseeded(t topic, all []topic) (seeds []seed) {
	for _, kind := range d.kinds {
		seeded := slices.ContainsFunc(all, func(other topic) bool {
			return slices.ContainsFunc(other.Seeds, func(s seed) bool { return kindOf(s.Manifest) == kind.GroupVersionKind })
		})
		group := kind.Group
		if !slices.ContainsFunc(all, func(other topic) bool { return slices.Contains(other.Groups, group) }) {
			group = "*"
		}
		if !seeded && d.exempt[kind.Kind] == "" && slices.Contains(t.Groups, group) {
			seeds = append(seeds, seed{Manifest: tree.Object{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind}})
		}
	}
	return seeds
}

// start returns a seed as the server accepts it, which is the witness of all that it holds.
func (s *search) start(from seed) (tree.Object, error) {
	for _, held := range from.Hold {
		s.held = append(s.held, strings.Split(held, ".")[1:])
	}
	manifest := from.Manifest
	for name, value := range (tree.Object{"name": seedName, "labels": tree.Object{"tier": "cedar"}, "annotations": tree.Object{"note": "cedar"}}) {
		if path := (tree.Path{"metadata", name}); tree.Get(manifest, path) == nil {
			manifest = tree.With(manifest, path, value)
		}
	}
	if spec := s.kind.Type.Field("spec"); spec != nil && manifest["spec"] == nil {
		manifest = tree.With(manifest, tree.Path{"spec"}, s.candidates(spec)[0])
	}
	start, valid := s.repair(s.attempt(manifest), nil)
	if !valid {
		return nil, fmt.Errorf("%s needs a seed that the server accepts: %s", s.kind.Kind, start)
	}
	s.adopt(start.manifest, nil)
	return start.manifest, nil
}

func (s *search) bundles(start tree.Object) []bundle {
	bundles := []bundle{{manifest: start}}
	for _, w := range s.witnesses {
		if w.field.Type.Element().IsScalar() || s.isLeaf(w) {
			bundles = s.pack(bundles, w)
		}
	}
	lengthened := map[*apischema.Field]bool{}
	for i := range bundles {
		bundles[i].manifest = s.lengthen(bundles[i].manifest, lengthened)
	}
	return bundles
}

// isLeaf says whether no other witness lies inside this one.
func (s *search) isLeaf(w witness) bool {
	return !slices.ContainsFunc(s.witnesses, func(other witness) bool { return len(other.path) > len(w.path) && w.path.Contains(other.path) })
}

// travel takes each bundle through the stages. New objects get the zero values that no object could be
// changed to, and lack the fields that every other has.
func (d *derivation) travel(topic string, s *search, bundles []bundle) error {
	zeroed := map[*apischema.Field]bool{}
	var own []trip
	for i, b := range bundles {
		whole, err := s.roundTrip(d.numbered(topic, s.kind, b.manifest))
		if err != nil {
			return err
		}
		// An object that is there for fields which cannot change, as a volume's source cannot, is only created.
		created := trip{kind: s.kind, manifests: [stageCount]tree.Object{stageSet: whole.manifests[stageSet]}}
		if i > 0 && reflect.DeepEqual(coverageOf(append(own, whole)), coverageOf(append(own, created))) {
			whole = created
		}
		own, d.trips[topic] = append(own, whole), append(d.trips[topic], whole)
		for node := range s.kind.Type.Nodes(whole.manifests[stageZero]) {
			zeroed[node.Field] = zeroed[node.Field] || !node.IsItem() && node.Type.IsScalar() && isZero(node)
		}
	}
	var zeros []bundle
	for _, w := range s.witnesses {
		if !zeroed[w.field] && slices.Equal(s.homes[w.field.ID].path, w.path) && !s.alone {
			for _, zero := range s.zeroWitnesses(w) {
				zeros = s.pack(zeros, zero)
			}
		}
	}
	covered := coverageOf(d.trips[topic])
	for _, w := range s.witnesses {
		lacking := witness{tree.With(w.manifest, w.path, nil), w.path, w.field}
		if !covered[fact{w.field.ID, omitted}] && !s.alone && s.mayReplace(w.path, w.field) && s.tryApply(lacking.manifest).accepted() {
			zeros = s.pack(zeros, lacking)
		}
	}
	for _, b := range zeros {
		manifest := d.numbered(topic, s.kind, b.manifest)
		if _, err := s.store(manifest); err != nil {
			return err
		}
		d.trips[topic] = append(d.trips[topic], trip{kind: s.kind, manifests: [stageCount]tree.Object{stageZero: manifest}})
	}
	return nil
}

func isZero(node apischema.Node) bool { return reflect.DeepEqual(node.Value, zeroOf(node.Type)) }

func (d *derivation) numbered(topic string, kind apischema.Kind, manifest tree.Object) (named tree.Object) {
	number := 1
	for _, earlier := range d.trips[topic] {
		if earlier.kind.Kind == kind.Kind {
			number++
		}
	}
	text, _ := json.Marshal(manifest) // It came from JSON.
	_ = kubejson.Unmarshal([]byte(strings.ReplaceAll(string(text), seedName, fmt.Sprint(seedName, number))), &named)
	return named
}

func kindOf(manifest tree.Object) schema.GroupVersionKind {
	return (&unstructured.Unstructured{Object: manifest}).GroupVersionKind()
}
