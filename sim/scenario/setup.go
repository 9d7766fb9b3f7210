package scenario

import (
	"cmp"
	"slices"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// Setup stores manifests without the subject.
type Setup struct {
	Files            []string           `json:"files,omitempty" doc:"Manifest files, relative to the scenario file."`
	Kustomize        string             `json:"kustomize,omitempty" doc:"A folder with a kustomization, relative to the scenario file. What it builds comes after the files."`
	Objects          []Content          `json:"objects,omitempty" doc:"Manifests written in place, which come after the files."`
	Overlay          map[string]Content `json:"overlay,omitempty" doc:"A JSON merge patch for each named object, applied to its manifest first."`
	StrategicOverlay map[string]Content `json:"strategicOverlay,omitempty" doc:"As overlay, but a strategic merge patch, which merges lists such as containers by key. It is applied after the overlay."`
	Without          []string           `json:"without,omitempty" doc:"Objects of the files to leave out."`
	Namespace        string             `json:"namespace,omitempty" doc:"The namespace of the manifests that name none. Default: default."`
	Manager          string             `json:"manager,omitempty" doc:"The field manager that writes. Default: editor, or kubectl-client-side-apply on the client side."`
	ClientSide       bool               `json:"clientSide,omitempty" doc:"Apply as kubectl does on the client side, with its annotation, and not on the server side."`
	Force            bool               `json:"force,omitempty" doc:"Lets a server-side apply take conflicting fields."`

	// read is an apply of the same manifests.
	read  Apply
	edits []Edit
}

func (setup *Setup) gather(c *completion, at yamlfile.Node) {
	setup.read = Apply{
		Files: setup.Files, Kustomize: setup.Kustomize, Objects: setup.Objects, Without: setup.Without,
		Overlay: setup.Overlay, StrategicOverlay: setup.StrategicOverlay, Namespace: setup.Namespace,
	}
	setup.read.gather(c, at)
}

// reshape makes an edit of each manifest. Those that others need come first, since order is not the point of a scene.
func (setup *Setup) reshape(c *completion, at yamlfile.Node) {
	setup.read.reshape(c, at)
	setup.edits = nil
	for _, manifest := range setup.read.manifests {
		setup.edits = append(setup.edits, Edit{
			Manager: managerOr(setup.Manager, setup.ClientSide), Apply: manifest.Object.Object, ClientSide: setup.ClientSide, Force: setup.Force, target: manifest.Ref(),
		})
	}
	rank := func(edit Edit) uint {
		return uint(slices.Index([]string{"Namespace", "CustomResourceDefinition.apiextensions.k8s.io", "ServiceAccount"}, edit.target.GroupKind().String()))
	}
	slices.SortStableFunc(setup.edits, func(a, b Edit) int { return cmp.Compare(rank(a), rank(b)) })
}

func (setup *Setup) check(c *completion, at yamlfile.Node) {
	setup.read.check(c, at)
	c.checkManager(at, setup.Manager, setup.ClientSide, setup.Force)
}
