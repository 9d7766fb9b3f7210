package scenario

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/sim/internal/predicate"
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

const (
	defaultTimeout = Duration(5 * time.Minute)
	// maxTimeout keeps a typo from simulating a million polls.
	maxTimeout = Duration(24 * time.Hour)
)

// Wait has the subject wait.
type Wait struct {
	Objects  []string        `json:"objects,omitempty" doc:"The objects to wait for."`
	Applied  bool            `json:"applied,omitempty" doc:"Also wait for all that earlier steps had the subject apply, and that none has pruned."`
	Timeout  Duration        `json:"timeout,omitempty" doc:"The most virtual time to wait. Default: 5m."`
	Deleted  bool            `json:"deleted,omitempty" doc:"Wait until the objects are gone, instead of ready."`
	Rules    map[string]Rule `json:"rules,omitempty" doc:"How to judge readiness, for each named kind."`
	As       string          `json:"as,omitempty" doc:"Who the subject waits as: a user's name, or a ServiceAccount such as ServiceAccount/ci/deployer. Default: an administrator."`
	AsGroups []string        `json:"asGroups,omitempty" doc:"The groups of that user."`

	names []string
	// anyKind says that what was applied holds more than Deployments, StatefulSets and DaemonSets.
	anyKind bool
}

// Names lists all that is waited for.
func (wait *Wait) Names() []string { return wait.names }

// A Rule judges readiness by CEL expressions, which see the object as self.
type Rule struct {
	Ready  string `json:"ready" doc:"A CEL expression that is true when the object, self, is ready."`
	Failed string `json:"failed,omitempty" doc:"True when it never will be."`
}

func (wait *Wait) check(c *completion, at yamlfile.Node) {
	if wait.Timeout == 0 && !at.At("timeout").IsNull() {
		c.refuse(at.At("timeout"), "the timeout must be above 0s")
	}
	if wait.Timeout = cmp.Or(wait.Timeout, defaultTimeout); wait.Timeout > maxTimeout {
		c.refuse(at.At("timeout"), "%s is over the limit of %s for one wait", wait.Timeout, maxTimeout)
	}
	c.checkUser(at, wait.As, wait.AsGroups)
	wait.names, wait.anyKind = slices.Clone(wait.Objects), false
	awaited, named := map[schema.GroupKind]bool{}, map[Ref]bool{}
	for i, name := range wait.Objects {
		ref, _ := c.ref(at.At("objects").Index(i), name)
		awaited[ref.GroupKind()], named[ref.identity()] = true, true
		if wait.Deleted {
			c.checkWritten(at.At("objects").Index(i), name)
		}
	}
	var applied []Ref
	if wait.Applied {
		applied = c.stillApplied()
	}
	for _, each := range applied {
		if awaited[each.GroupKind()] = true; !named[each.identity()] {
			wait.names, named[each.identity()] = append(wait.names, c.NameOf(each)), true
			wait.anyKind = wait.anyKind || each.Group != "apps" || each.Kind == "ReplicaSet" || each.Kind == "ControllerRevision"
		}
	}
	if len(wait.names) == 0 {
		c.refuse(at.At("objects"), "there is nothing to wait for")
	}
	for _, kind := range sortedKeys(wait.Rules) {
		if ruled, err := c.Kind(kind); err != nil {
			c.refuse(at.At("rules", kind), "%v", err)
		} else if wait.Deleted || !awaited[ruled.GroupKind()] {
			c.refuse(at.At("rules", kind), "the rule would judge nothing: this step waits for no %s to be ready", kind)
		}
		c.checkRule(at.At("rules", kind, "ready"), wait.Rules[kind].Ready)
		if failed := wait.Rules[kind].Failed; failed != "" {
			c.checkRule(at.At("rules", kind, "failed"), failed)
		}
	}
}

func (c *completion) checkRule(at yamlfile.Node, expression string) {
	if err := predicate.CheckRule(expression); err != nil {
		c.refuse(at, "%v", err)
	}
}

// stillApplied goes through the steps checked so far. It leaves out dry runs, and what is expected to fail.
func (c *completion) stillApplied() (applied []Ref) {
	pruned := map[string]bool{}
	for _, step := range slices.Backward(c.Steps[:c.checked]) {
		expect := cmp.Or(step.Expect, &Expect{})
		if step.Apply == nil || step.Apply.DryRun || expect.Error != nil || pruned[step.Apply.Namespace] {
			continue
		}
		failing := map[Ref]bool{}
		for name := range expect.Errors {
			ref, _ := c.Ref(name)
			failing[ref.identity()] = true
		}
		for _, manifest := range slices.Backward(step.Apply.manifests) {
			if !failing[manifest.Ref().identity()] {
				applied = append(applied, manifest.Ref())
			}
		}
		pruned[step.Apply.Namespace] = step.Apply.Prune && len(failing) == 0
	}
	slices.Reverse(applied)
	return applied
}
