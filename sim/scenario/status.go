package scenario

import (
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// Status plays the controller of a custom resource.
type Status struct {
	Of     string     `json:"of" doc:"The custom resource."`
	Script []StatusAt `json:"script" doc:"Its statuses, in order of time."`
}

// StatusAt is one moment of a Status script.
type StatusAt struct {
	After    Duration `json:"after,omitempty" doc:"Virtual time since the step."`
	Status   Content  `json:"status" doc:"The whole status to write."`
	Observed bool     `json:"observed,omitempty" doc:"Also set status.observedGeneration to the object's generation."`
	Truth    Truth    `json:"truth" doc:"The object's actual state from then on. Waiters are graded against it."`
}

func (status *Status) check(c *completion, at yamlfile.Node) {
	c.ref(at.At("of"), status.Of)
	c.checkWritten(at.At("of"), status.Of)
	if len(status.Script) == 0 {
		c.refuse(at.At("script"), "the script is empty")
	}
	for i := 1; i < len(status.Script); i++ {
		if status.Script[i].After < status.Script[i-1].After {
			c.refuse(at.At("script").Index(i), `"after" counts from the step, so it cannot go down`)
		}
	}
}
