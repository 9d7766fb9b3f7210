package scenario

import (
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// Merge has the subject do a three-way merge.
type Merge struct {
	Recorded        Content `json:"recorded,omitempty" doc:"What was last applied. Default: nothing."`
	Desired         Content `json:"desired" doc:"What is being applied."`
	Live            Content `json:"live" doc:"The live object in the cluster."`
	CRD             Content `json:"crd,omitempty" doc:"The CRD of the kind, if it is a custom one."`
	DetectConflicts bool    `json:"detectConflicts,omitempty" doc:"Refuse to overwrite what someone else changed."`
}

func (merge *Merge) check(c *completion, at yamlfile.Node) {
	c.note(checkType(at.At("desired"), merge.Desired))
	if merge.CRD != nil {
		if manifest, err := manifestAt(at.At("crd"), merge.CRD); c.note(err) && manifest.Ref().GroupVersionKind != crdKind {
			c.refuse(at.At("crd"), `"crd" must be a %s of %s`, crdKind.Kind, crdKind.GroupVersion())
		}
	}
}
