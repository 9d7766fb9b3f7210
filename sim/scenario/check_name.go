package scenario

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// knownObjects are those that some step writes, or expects to exist.
type knownObjects struct {
	list []Ref
	set  map[Ref]bool
}

func (c *completion) knownObjects() *knownObjects {
	if c.known != nil {
		return c.known
	}
	c.known = &knownObjects{set: map[Ref]bool{}}
	add := func(ref Ref) {
		if ref = ref.identity(); !c.known.set[ref] {
			c.known.list, c.known.set[ref] = append(c.known.list, ref), true
		}
	}
	for _, written := range c.Written() {
		add(refOf(written))
	}
	for _, step := range c.Steps {
		if step.Expect == nil {
			continue
		}
		for _, name := range sortedKeys(step.Expect.Objects) {
			if ref, err := c.Ref(name); err == nil && !step.Expect.Objects[name].isGone() {
				add(ref)
			}
		}
	}
	return c.known
}

// checkWritten is for the places where a misspelt name fails nothing: a setting
// for an object that never comes to be, or the absence of one that never was.
// Controllers and subjects make objects too, so only a near miss is surely a typo.
func (c *completion) checkWritten(at yamlfile.Node, name string) {
	c.checkName(at, name, yamlfile.Near)
}

// checkMeant is for a step that is expected to fail, as it would for any misspelt name.
// It may also be about an object that is missing on purpose, so less counts as a typo.
func (c *completion) checkMeant(at yamlfile.Node, name string) {
	c.checkName(at, name, yamlfile.IsTypo)
}

func (c *completion) checkName(at yamlfile.Node, name string, isTypo func(typed, meant string) bool) {
	ref, err := c.Ref(name)
	ref, known := ref.identity(), c.knownObjects()
	if err != nil || known.set[ref] {
		return
	}
	if ref.Kind == "Pod" || ref.Kind == "PersistentVolumeClaim" {
		// These come in numbered series, of which a scenario may name one that is never made.
		isTypo = yamlfile.IsTypo
	}
	for _, other := range known.list {
		switch {
		case ref.isMistakeFor(other, isTypo):
			c.refuse(at, "no step writes %s; did you mean %q?", name, other)
			return
		case ref.Kind == "Pod" && makesPods(other) && other.Name == ref.Name:
			c.refuse(at, "no step writes %s, and the pods of %s have longer names", name, other)
			return
		}
	}
	if !ref.isValid() {
		c.refuse(at, "no step writes %s, and no object can have that name; a name has no wildcards, and stands for one object", name)
	}
}

func (r Ref) isMistakeFor(other Ref, isTypo func(typed, meant string) bool) bool {
	if other.GroupKind() != r.GroupKind() {
		return other.Group == "apps" && r.Group == "apps" && other.Name == r.Name
	}
	swapped := other.Name == r.Namespace && other.Namespace == r.Name
	dotted := r.Name == other.Namespace+"."+other.Name || r.Name == other.Name+"."+other.Namespace
	noGroup := r.GroupKind() == crdKind.GroupKind() && strings.HasPrefix(other.Name, r.Name+".")
	return other.Name == r.Name || swapped || dotted || noGroup || other.Namespace == r.Namespace && isTypo(r.Name, other.Name)
}

func makesPods(r Ref) bool { return r.Group == "apps" || r.Group == "batch" }

var (
	// looseNames are the API groups in which some names need not be DNS subdomains, as system:node is not.
	looseNames = []string{"rbac.authorization.k8s.io", "certificates.k8s.io", "coordination.k8s.io", "apiregistration.k8s.io", "networking.k8s.io", "policy"}
	looseName  = regexp.MustCompile(`^[\w.:@-]+$`)
)

func (r Ref) isValid() bool {
	if len(validation.IsDNS1123Label(r.Namespace)) > 0 {
		return false
	}
	if slices.Contains(looseNames, r.Group) || r.Kind == "Event" {
		return looseName.MatchString(r.Name)
	}
	return len(validation.IsDNS1123Subdomain(r.Name)) == 0
}
