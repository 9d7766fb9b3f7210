package scenario

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

const accountKind = "ServiceAccount"

// UserName is what the server calls the user that a step names under "as".
func (s *Scenario) UserName(as string) string {
	if ref, err := s.Ref(as); err == nil && ref.Kind == accountKind {
		return serviceaccount.MakeUsername(cmp.Or(ref.Namespace, DefaultNamespace), ref.Name)
	}
	return as
}

// checkUser refuses the typos after which a step would be forbidden for the wrong reason.
func (c *completion) checkUser(at yamlfile.Node, as string, groups []string) {
	kind, _, isObject := strings.Cut(as, "/")
	switch {
	case as == "" && (len(groups) > 0 || !at.At("as").IsNull()):
		c.refuse(at, `"as" needs a user or a ServiceAccount`)
	case slices.ContainsFunc(append([]string{as}, groups...), func(name string) bool { return strings.ContainsFunc(name, unicode.IsControl) }):
		c.refuse(at.At("as"), "a user or a group is named on one line")
	case isObject && kind == accountKind:
		c.ref(at.At("as"), as)
		c.checkMeant(at.At("as"), as)
		if len(groups) > 0 {
			c.refuse(at.At("asGroups"), "a ServiceAccount has the groups that the server gives it")
		}
	case isObject && (yamlfile.Near(kind, accountKind) || slices.Contains([]string{"sa", "user", "group"}, strings.ToLower(kind))):
		c.refuse(at.At("as"), "%q is neither a user's plain name nor a ServiceAccount such as ServiceAccount/ci/deployer", as)
	case as != "":
		c.checkBound(at.At("as"), "User", as)
		for i, group := range groups {
			c.checkBound(at.At("asGroups").Index(i), "Group", group)
		}
	}
}

// checkBound refuses a near miss of a name that one of the scenario's role bindings has.
func (c *completion) checkBound(at yamlfile.Node, kind, name string) {
	var bound []string
	for _, written := range c.Written() {
		subjects, _ := written.Object["subjects"].([]any)
		for _, each := range subjects {
			if fields, _ := each.(Content); fields["kind"] == kind {
				other, _ := fields["name"].(string)
				bound = append(bound, other)
			}
		}
	}
	if meant := slices.IndexFunc(bound, func(other string) bool { return yamlfile.IsTypo(name, other) }); meant >= 0 && !slices.Contains(bound, name) {
		c.refuse(at, "no step binds a role to %q; did you mean %q?", name, bound[meant])
	}
}
