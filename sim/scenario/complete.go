package scenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

const (
	maxSteps       = 10_000
	maxApplied     = 1_000_000
	defaultManager = "editor"
	defaultTimeout = Duration(5 * time.Minute)
)

// completion checks a decoded scenario, and fills in what its steps leave to be looked up.
type completion struct {
	*Scenario
	read   manifestReader
	files  map[string][]Manifest
	faults []error
	// draft lets expectations be missing.
	draft bool
	// applied counts the manifests of all steps so far.
	applied int
	known   *knownObjects
	sampled map[schema.GroupKind][]Content
}

func checkStepCount(at yamlfile.Node, count int) error {
	if count > maxSteps {
		return at.Errorf("%d steps are over the limit of %d", count, maxSteps)
	}
	return nil
}

func complete(s *Scenario, read manifestReader, draft bool) (*Scenario, error) {
	s.kinds = &kinds{
		own:         map[string][]schema.GroupVersionKind{},
		definitions: map[schema.GroupKind][]*unstructured.Unstructured{},
	}
	c := &completion{Scenario: s, read: read, draft: draft, files: map[string][]Manifest{}}
	c.header()
	steps := s.at.At("steps")
	for i := range s.Steps {
		s.Steps[i].at = steps.Index(i)
	}
	// Each pass needs all of the one before: a step may name a kind that a later one defines.
	for _, pass := range []func(Step){c.gatherManifests, c.applyOverlay, c.checkStep} {
		for _, step := range s.Steps {
			pass(step)
		}
		if len(c.faults) > 0 {
			return nil, yamlfile.Join(c.faults...)
		}
	}
	c.checkStory()
	if len(c.faults) > 0 {
		return nil, yamlfile.Join(c.faults...)
	}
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

func (c *completion) gatherManifests(step Step) {
	switch {
	case step.Apply != nil:
		at := step.at.At("apply")
		step.Apply.manifests = nil
		for i, name := range step.Apply.Files {
			found := c.file(at.At("files").Index(i), name)
			if c.applied += len(found); c.applied > maxApplied {
				c.refuse(c.at.At("steps"), "the steps apply more manifests than the limit of %d", maxApplied)
				return
			}
			step.Apply.manifests = append(step.Apply.manifests, found...)
		}
		objects := at.At("objects")
		for i, object := range step.Apply.Objects {
			found, err := expand(objects.Index(i), object)
			c.note(err)
			step.Apply.manifests = append(step.Apply.manifests, found...)
		}
		for _, manifest := range step.Apply.manifests {
			c.note(manifest.checkNamed())
			c.kinds.learn(manifest.Object)
		}
	case step.Edit != nil:
		c.gatherEdit(step.at.At("edit"), step.Edit)
	case step.Fault != nil:
		for i := range step.Fault.Before {
			c.gatherEdit(step.at.At("fault", "before").Index(i), &step.Fault.Before[i])
		}
	}
}

func (c *completion) file(at yamlfile.Node, name string) []Manifest {
	if strings.Contains(name, "://") {
		c.refuse(at, "%q is a URL; a scenario reads only files", name)
		return nil
	}
	if manifests, known := c.files[name]; known {
		return manifests
	}
	manifests, err := c.read(name)
	if whole, ok := errors.AsType[*Error](err); ok && whole.Line == 0 {
		c.refuse(at, "cannot read %s: %s", whole.File, whole.Cause)
	} else if c.note(err) && len(manifests) == 0 {
		c.refuse(at, "%s holds no object", name)
	}
	c.files[name] = manifests
	return manifests
}

func (c *completion) gatherEdit(at yamlfile.Node, edit *Edit) {
	edit.target = Ref{}
	key, object := "apply", edit.Apply
	if object == nil {
		key, object = "create", edit.Create
	}
	if object == nil {
		return
	}
	if manifest, err := manifestAt(at.At(key), object); c.note(err) && c.note(manifest.checkNamed()) {
		c.kinds.learn(manifest.Object)
		edit.target = manifest.Ref()
	}
}

func (c *completion) applyOverlay(step Step) {
	apply, at := step.Apply, step.at.At("apply")
	if apply == nil {
		return
	}
	for i, name := range apply.Without {
		if found := c.findManifest(at.At("without").Index(i), apply.manifests, name); found >= 0 {
			apply.manifests = slices.Delete(apply.manifests, found, found+1)
		}
	}
	// Looked up first, because an overlay may rename its object.
	targets := map[string]int{}
	for _, name := range sortedKeys(apply.Overlay) {
		targets[name] = c.findManifest(at.At("overlay", name), apply.manifests, name)
	}
	for _, name := range sortedKeys(apply.Overlay) {
		if targets[name] < 0 {
			continue
		}
		target := &apply.manifests[targets[name]]
		patched, err := mergePatch(target.Object.Object, apply.Overlay[name])
		if err != nil {
			c.refuse(at.At("overlay", name), "cannot apply the overlay: %v", err)
		} else if manifest, err := manifestAt(at.At("overlay", name), patched); c.note(err) && c.note(manifest.checkNamed()) {
			target.Object = manifest.Object
			c.kinds.learn(manifest.Object)
		}
	}
	first := map[Ref]Manifest{}
	for _, manifest := range apply.manifests {
		if earlier, repeated := first[manifest.Ref().identity()]; repeated {
			c.note(manifest.errorf("%s is repeated in one apply; it is first at %s:%d", manifest.Ref(), earlier.File, earlier.Line))
		} else {
			first[manifest.Ref().identity()] = manifest
		}
	}
}

func (c *completion) findManifest(at yamlfile.Node, manifests []Manifest, name string) int {
	ref, ok := c.ref(at, name)
	if !ok {
		return -1
	}
	for i, manifest := range manifests {
		if manifest.Object.GetName() == ref.Name && manifest.Ref().identity() == ref.identity() {
			return i
		}
	}
	var names []string
	for _, manifest := range manifests {
		names = append(names, manifest.Ref().String())
	}
	c.refuse(at, "this step applies no %s%s", name, yamlfile.Suggest(name, names))
	return -1
}

func (c *completion) ref(at yamlfile.Node, text string) (Ref, bool) {
	ref, err := c.Ref(text)
	if err != nil {
		c.refuse(at, "%v", err)
	}
	return ref, err == nil
}

func mergePatch(object, patch Content) (Content, error) {
	objectJSON, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	patchJSON, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	patchedJSON, err := jsonpatch.MergePatch(objectJSON, patchJSON)
	if err != nil {
		return nil, err
	}
	var patched Content
	err = kubejson.Unmarshal(patchedJSON, &patched)
	return patched, err
}

func sortedKeys[Key ~string, Value any](entries map[Key]Value) []Key {
	return slices.Sorted(maps.Keys(entries))
}
