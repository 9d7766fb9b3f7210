package scenario

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// Apply has the subject apply manifests.
type Apply struct {
	Files            []string           `json:"files,omitempty" doc:"Manifest files, relative to the scenario file."`
	Kustomize        string             `json:"kustomize,omitempty" doc:"A folder with a kustomization, relative to the scenario file. What it builds comes after the files."`
	Objects          []Content          `json:"objects,omitempty" doc:"Manifests written in place, applied after the files. An empty list applies nothing, which lets a step prune everything."`
	Overlay          map[string]Content `json:"overlay,omitempty" doc:"A JSON merge patch for each named object, applied to its manifest first."`
	StrategicOverlay map[string]Content `json:"strategicOverlay,omitempty" doc:"As overlay, but a strategic merge patch, which merges lists such as containers by key. It is applied after the overlay."`
	Without          []string           `json:"without,omitempty" doc:"Objects of the files to leave out."`
	Namespace        string             `json:"namespace,omitempty" doc:"The namespace of the manifests that name none. Default: default."`
	As               string             `json:"as,omitempty" doc:"Who the subject applies as: a user's name, or a ServiceAccount such as ServiceAccount/ci/deployer. Default: an administrator."`
	AsGroups         []string           `json:"asGroups,omitempty" doc:"The groups of that user."`
	Strategy         Strategy           `json:"strategy,omitempty" doc:"Overrides the scenario's strategy for this step."`
	Force            bool               `json:"force,omitempty" doc:"Take conflicting fields from their managers, and nothing more."`
	OnImmutable      OnImmutable        `json:"onImmutable,omitempty" doc:"What to do about a change to an immutable field: fail (the default) or recreate."`
	AllowDataLoss    bool               `json:"allowDataLoss,omitempty" doc:"Also allow deleting a PersistentVolumeClaim, PersistentVolume, Namespace or CustomResourceDefinition."`
	Prune            bool               `json:"prune,omitempty" doc:"Delete what earlier steps applied and this one does not."`
	DryRun           bool               `json:"dryRun,omitempty" doc:"Check everything and store nothing."`
	CreateNamespace  bool               `json:"createNamespace,omitempty" doc:"Create the namespaces that the manifests assume."`

	manifests []Manifest
}

// Manifests returns what the step applies: files and objects, after the overlays, and each in the step's namespace if it named none.
func (apply *Apply) Manifests() []Manifest { return apply.manifests }

func (apply *Apply) check(c *completion, at yamlfile.Node) {
	if len(apply.manifests) == 0 && !apply.Prune {
		c.refuse(at, `there is nothing to apply; give "files", "kustomize" or "objects"`)
	}
	c.checkUser(at, apply.As, apply.AsGroups)
}

func (apply *Apply) gather(c *completion, at yamlfile.Node) {
	apply.manifests = nil
	if apply.Namespace == DefaultNamespace {
		apply.Namespace = ""
	}
	if faults := validation.IsDNS1123Label(apply.Namespace); apply.Namespace != "" && len(faults) > 0 {
		c.refuse(at.At("namespace"), "%q is not the name of a namespace: %s", apply.Namespace, faults[0])
	}
	add := func(found []Manifest) {
		if c.applied += len(found); c.applied > maxApplied {
			c.refuse(c.at.At("steps"), "the steps apply more manifests than the limit of %d", maxApplied)
		} else {
			apply.manifests = append(apply.manifests, found...)
		}
	}
	for i, name := range apply.Files {
		add(c.manifestsIn(at.At("files").Index(i), name, (*completion).readFile))
	}
	if apply.Kustomize != "" {
		add(c.manifestsIn(at.At("kustomize"), apply.Kustomize, (*completion).build))
	}
	objects := at.At("objects")
	for i, object := range apply.Objects {
		found, err := expand(objects.Index(i), object)
		c.note(err)
		apply.manifests = append(apply.manifests, found...)
	}
	for _, manifest := range apply.manifests {
		c.note(manifest.checkNamed())
		c.kinds.learn(manifest.Object)
	}
}

// manifestsIn reads each name once.
func (c *completion) manifestsIn(at yamlfile.Node, name string, read func(*completion, string) ([]Manifest, error)) []Manifest {
	if strings.Contains(name, "://") {
		c.refuse(at, "%q is a URL; a scenario reads only files", name)
		return nil
	}
	if manifests, known := c.files[name]; known {
		return manifests
	}
	if c.read.Exceeded() {
		return nil
	}
	manifests, err := read(c, c.source.locate(name))
	if whole, ok := errors.AsType[*Error](err); ok && whole.Line == 0 {
		c.refuse(at, "cannot read %s: %s", whole.File, whole.Cause)
	} else if c.note(err) && len(manifests) == 0 {
		c.refuse(at, "%s holds no object", name)
	}
	c.files[name] = manifests
	c.note(Weigh(&c.read, manifests))
	return manifests
}

func (c *completion) readFile(file string) ([]Manifest, error) {
	data, err := c.source.read(file)
	if err != nil {
		return nil, err
	}
	c.inputs = append(c.inputs, file)
	return ParseManifests(file, data)
}

func (c *completion) build(folder string) ([]Manifest, error) {
	built, err := c.source.build(folder)
	if err != nil {
		return nil, err
	}
	c.inputs = append(c.inputs, built.Files...)
	return ParseManifests(folder+" (as built)", built.YAML)
}
