package scenario

import (
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// A Demand is the load on an autoscaler, in replicas.
type Demand struct {
	Of       string `json:"of" doc:"A HorizontalPodAutoscaler, which need not exist yet."`
	Replicas int32  `json:"replicas" doc:"How many replicas it takes to meet its targets."`
}

func (load *Demand) check(c *completion, at yamlfile.Node) {
	if ref, ok := c.ref(at.At("of"), load.Of); ok && ref.GroupKind().String() != "HorizontalPodAutoscaler.autoscaling" {
		c.refuse(at.At("of"), "a %s measures no load; name a HorizontalPodAutoscaler", ref.Kind)
	}
	c.checkWritten(at.At("of"), load.Of)
	if load.Replicas < 0 {
		c.refuse(at.At("replicas"), "a load cannot call for %d replicas", load.Replicas)
	}
}
