package scenario

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// Fault disturbs requests of the subject's next apply or wait, or of the next step in which an operator runs. It has exactly one effect.
type Fault struct {
	Verb     RequestVerb `json:"verb,omitempty" doc:"The requests to inject the fault into. read and write stand for all such verbs. Default: any."`
	Object   string      `json:"object,omitempty" doc:"Only requests about this object. Lists and watches of its kind count."`
	DryRuns  bool        `json:"dryRuns,omitempty" doc:"Count dry runs too."`
	Skip     int         `json:"skip,omitempty" doc:"How many matching requests to let through first."`
	Times    int         `json:"times,omitempty" doc:"How many requests to inject the fault into. Default: 1."`
	Optional bool        `json:"optional,omitempty" doc:"Do not fail the step if no request matched."`

	Status     int      `json:"status,omitempty" doc:"Answer with this HTTP error, such as 409, 429 or 500, and store nothing."`
	RetryAfter Duration `json:"retryAfter,omitempty" doc:"The pause that a 429 or 5xx answer asks for. It passes in virtual time."`
	Delay      Duration `json:"delay,omitempty" doc:"Delay the request by this much virtual time."`
	LoseReply  bool     `json:"loseReply,omitempty" doc:"Serve the request, then break the connection."`
	DropWatch  bool     `json:"dropWatch,omitempty" doc:"End a watch as soon as it opens."`
	Before     []Edit   `json:"before,omitempty" doc:"Writes by others, made just before the request."`
	Kill       bool     `json:"kill,omitempty" doc:"End the subject before the request is served, then run it again."`

	Cache    string   `json:"cache,omitempty" doc:"Delay the watch events that reach an operator's cache of this kind."`
	Lag      Duration `json:"lag,omitempty" doc:"How late each event reaches that cache. Default: 5s."`
	Collapse bool     `json:"collapse,omitempty" doc:"The events of one object that are delayed together arrive as one."`

	noApplyFollows bool
}

func (fault *Fault) check(c *completion, at yamlfile.Node) {
	c.exactlyOne(at, "a fault", given(map[string]bool{
		"status": fault.Status != 0, "delay": fault.Delay != 0, "loseReply": fault.LoseReply,
		"dropWatch": fault.DropWatch, "before": len(fault.Before) > 0, "kill": fault.Kill, "cache": fault.Cache != "",
	}), "status, delay, loseReply, dropWatch, before, kill or cache")
	fault.checkCache(c, at)
	if fault.Status != 0 && (fault.Status < http.StatusBadRequest || http.StatusText(fault.Status) == "") {
		c.refuse(at.At("status"), "%d is not an HTTP error such as 409, 429 or 500", fault.Status)
	}
	if fault.RetryAfter != 0 && fault.Status != http.StatusTooManyRequests && fault.Status < http.StatusInternalServerError {
		c.refuse(at.At("retryAfter"), `"retryAfter" goes with a status of 429 or 5xx`)
	}
	if fault.DropWatch {
		if fault.Verb != "" && fault.Verb != "watch" {
			c.refuse(at.At("verb"), `"dropWatch" applies only to watches`)
		}
		fault.Verb = "watch"
	}
	if fault.Times == 0 && !at.At("times").IsNull() {
		c.refuse(at.At("times"), `"times" must be at least 1`)
	}
	fault.Verb, fault.Times = cmp.Or(fault.Verb, "any"), cmp.Or(fault.Times, 1)
	if fault.Object != "" {
		c.ref(at.At("object"), fault.Object)
		if fault.Optional {
			c.checkWritten(at.At("object"), fault.Object)
		}
	}
	for i := range fault.Before {
		fault.Before[i].check(c, at.At("before").Index(i))
	}
}

func (fault *Fault) checkCache(c *completion, at yamlfile.Node) {
	const defaultLag = Duration(5 * time.Second)
	if fault.Cache == "" {
		if fault.Lag != 0 || fault.Collapse {
			c.refuse(at, `"lag" and "collapse" go with "cache"`)
		}
		return
	}
	if _, err := c.Kind(fault.Cache); err != nil {
		c.refuse(at.At("cache"), "%v", err)
	}
	if cmp.Or(fault.Verb, "any") != "any" || fault.Object != "" || fault.Skip != 0 || fault.Times > 1 || fault.DryRuns {
		c.refuse(at, `"cache" delays every event of its kind, and selects no requests`)
	}
	fault.Lag = cmp.Or(fault.Lag, defaultLag)
}

func (fault *Fault) gather(c *completion, at yamlfile.Node) {
	fault.Before = slices.Clone(fault.Before) // A draft's are not ours to fill in.
	for i := range fault.Before {
		fault.Before[i].gather(c, at.At("before").Index(i))
	}
}
