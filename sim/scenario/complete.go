package scenario

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/internal/footprint"
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

const (
	maxSteps   = 10_000
	maxApplied = 1_000_000
)

// completion checks a decoded scenario, and fills in what its steps leave to be looked up.
type completion struct {
	*Scenario
	source source
	files  map[string][]Manifest
	faults []error
	// draft lets expectations be missing.
	draft bool
	// applied counts the manifests of all steps so far.
	applied int
	// read is for the files so far, and written for what the steps send.
	read, written footprint.Estimate
	known         *knownObjects
	sampled       map[schema.GroupKind][]Content
	// checked counts the steps that the last pass is done with.
	checked int
}

func checkStepCount(at yamlfile.Node, count int) error {
	if count > maxSteps {
		return at.Errorf("%d steps are over the limit of %d", count, maxSteps)
	}
	return nil
}

func complete(s *Scenario, from source, draft bool) (*Scenario, error) {
	s.inputs, s.kinds = nil, &kinds{
		own:      map[string][]schema.GroupVersionKind{},
		versions: map[schema.GroupKind][]string{},
		crds:     map[schema.GroupKind][]*unstructured.Unstructured{},
	}
	c := &completion{Scenario: s, source: from, draft: draft, files: map[string][]Manifest{}, written: footprint.Estimate{KeepsVersions: true}}
	c.header()
	steps := s.at.At("steps")
	for i := range s.Steps {
		s.Steps[i].at = steps.Index(i)
	}
	// Each pass needs all of the one before: a step may name a kind that a later one defines.
	for _, pass := range []func(Step){c.gatherManifests, c.reshape, c.checkStep} {
		for _, step := range s.Steps {
			pass(step)
		}
		if len(c.faults) > 0 {
			return nil, yamlfile.Join(c.faults...)
		}
	}
	c.checkWhole()
	if len(c.faults) > 0 {
		return nil, yamlfile.Join(c.faults...)
	}
	s.memoryPercent = c.written.Percent()
	return s, nil
}

func (c *completion) refuse(at yamlfile.Node, format string, args ...any) {
	c.note(at.Errorf(format, args...))
}

// note keeps an error, and says whether there was none.
func (c *completion) note(err error) bool {
	if err != nil {
		c.faults = append(c.faults, err)
	}
	return err == nil
}

func (c *completion) header() {
	if c.Version != Version {
		c.refuse(c.at.At("version"), "version must be %d", Version)
	}
	if strings.TrimSpace(c.Name) == "" || strings.ContainsFunc(c.Name, unicode.IsControl) {
		c.refuse(c.at.At("name"), "the name must be one line of text")
	}
	if c.MinKubernetes != "" && backend.ReleaseOf(c.MinKubernetes) == 0 {
		c.refuse(c.at.At("minKubernetes"), `minKubernetes %q is not a version such as "%s"`, c.MinKubernetes, backend.Latest)
	}
	c.Level = cmp.Or(c.Level, Required)
	if c.Strategies == nil {
		c.Strategies = []Strategy{ClientSide, ServerSide}
	}
	if len(c.Strategies) == 0 {
		c.refuse(c.at.At("strategies"), "with no strategy the scenario would never run")
	}
	for i, strategy := range c.Strategies {
		if slices.Index(c.Strategies, strategy) < i {
			c.refuse(c.at.At("strategies").Index(i), "strategy %q is repeated", strategy)
		}
	}
	for _, invariant := range sortedKeys(c.Waive) {
		if strings.TrimSpace(c.Waive[invariant]) == "" {
			c.refuse(c.at.At("waive", string(invariant)), "waiving %s needs a reason", invariant)
		}
	}
}

func (c *completion) ref(at yamlfile.Node, text string) (Ref, bool) {
	ref, err := c.Ref(text)
	if err != nil {
		c.refuse(at, "%v", err)
	}
	return ref, err == nil
}

func sortedKeys[Key ~string, Value any](entries map[Key]Value) []Key {
	return slices.Sorted(maps.Keys(entries))
}

func (c *completion) exactlyOne(at yamlfile.Node, what string, found []string, choices string) bool {
	switch len(found) {
	case 0:
		c.refuse(at, "%s needs one of %s", what, choices)
	case 1:
		return true
	default:
		c.refuse(at, "%s takes only one of %s", what, strings.Join(found, " and "))
	}
	return false
}
