// Package scenario is the scenario file format: its types, and how files are
// found, read and checked. docs/scenarios.md describes it for authors.
package scenario

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// Version is the version of the format.
const Version = 1

// An Error is bad input: a file, a line and a cause. Functions that find
// several join them.
type Error = yamlfile.Error

// Content is unstructured Kubernetes content.
type Content = map[string]any

// A Scenario is a sequence of steps on one cluster. Only one that comes from Load,
// Parse or New can be replayed, and it must not be changed afterwards.
type Scenario struct {
	Version       int                  `json:"version" doc:"The version of the format, which is 1."`
	Name          string               `json:"name" doc:"Names the scenario in reports, filters and baselines. Unique in a run."`
	About         string               `json:"about,omitempty" doc:"The one point that the scenario makes."`
	Level         Level                `json:"level,omitempty" doc:"required (the default) for a matter of safety; optional for a convenience, or a policy on which good tools differ."`
	Tags          []string             `json:"tags,omitempty" doc:"Tags to filter scenarios by."`
	Incidents     []string             `json:"incidents,omitempty" doc:"Links to public reports of what the scenario replays. They are never fetched."`
	Strategies    []Strategy           `json:"strategies,omitempty" doc:"The scenario runs once for each, on a clean cluster. Default: client-side and server-side."`
	Needs         []Feature            `json:"needs,omitempty" doc:"Features that the subject must have, beyond those that the steps imply."`
	MinKubernetes string               `json:"minKubernetes,omitempty" doc:"The oldest Kubernetes that the scenario is for, such as \"1.36\". On an older one it is unsupported."`
	Waive         map[Invariant]string `json:"waive,omitempty" doc:"Invariants that do not apply here, each with the reason."`
	Steps         []Step               `json:"steps" doc:"What happens, in order."`

	at     yamlfile.Node
	kinds  *kinds
	onDisk bool
	// inputs are the files that its steps read.
	inputs        []string
	memoryPercent int64
}

// File is the path that the scenario was read from.
func (s *Scenario) File() string { return s.at.File() }

// OnDisk says whether File can be passed to Load.
func (s *Scenario) OnDisk() bool { return s.onDisk }

// Files lists what was read from disk: File, and the manifest files that it names.
func (s *Scenario) Files() []string {
	if !s.onDisk {
		return nil
	}
	return append([]string{s.File()}, s.inputs...)
}

// Written lists every manifest that the subject or anyone else writes.
func (s *Scenario) Written() []*unstructured.Unstructured {
	var written []*unstructured.Unstructured
	for _, step := range s.Steps {
		if step.Apply != nil {
			for _, manifest := range step.Apply.manifests {
				written = append(written, manifest.Object)
			}
		}
		for _, edit := range step.Edits() {
			for _, object := range []Content{edit.Apply, edit.Create} {
				if object != nil {
					written = append(written, &unstructured.Unstructured{Object: object})
				}
			}
		}
	}
	return written
}
