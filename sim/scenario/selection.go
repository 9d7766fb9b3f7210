package scenario

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// A Selection expects something of objects whose names a scenario cannot know.
type Selection struct {
	Kind      string `json:"kind" doc:"The kind of the objects, such as Pod."`
	Namespace string `json:"namespace,omitempty" doc:"Their namespace, or * for all. Default: default."`
	Selector  string `json:"selector,omitempty" doc:"A label selector, as kubectl takes one. Default: all objects."`
	Ready     *bool  `json:"ready,omitempty" doc:"Only those that have the condition Ready and are not being deleted or, if false, only the others."`
	Where     string `json:"where,omitempty" doc:"Only those for which this CEL expression over object is true."`

	Count *int            `json:"count,omitempty" doc:"Exactly this many must be found."`
	Min   *int            `json:"min,omitempty" doc:"At least this many must be found. Default: 1."`
	Max   *int            `json:"max,omitempty" doc:"At most this many may be found."`
	Each  *ExpectedObject `json:"each,omitempty" doc:"The state of each that is found."`
}

// AllNamespaces is what a Selection has for its namespace if any will do.
const AllNamespaces = "*"

// Bounds are inclusive. Finding nothing fails, unless the selection says that it may.
func (s Selection) Bounds() (least, most int) {
	return *cmp.Or(s.Count, s.Min, new(1)), *cmp.Or(s.Count, s.Max, new(math.MaxInt))
}

func (c *completion) checkSelection(at yamlfile.Node, s Selection) {
	kind, err := c.Kind(s.Kind)
	if err != nil {
		c.refuse(at.At("kind"), "%v", err)
		return
	}
	least, most := s.Bounds()
	switch {
	case s.Count != nil && (s.Min != nil || s.Max != nil):
		c.refuse(at.At("count"), `"count" cannot go with "min" or "max"`)
	case least > most:
		c.refuse(at.At("max"), `no number is at least %d and at most %d; for none, write "count: 0"`, least, most)
	case least == 0 && s.Count == nil && s.Max == nil && s.Each == nil:
		c.refuse(at.At("min"), `a "min" of 0 with no "max" checks nothing`)
	case s.Each != nil && (most == 0 || s.Each.Exists != nil):
		c.refuse(at.At("each"), `"each" is about the content of the objects that are found; "count" says whether there are any`)
	case s.Each != nil:
		c.checkExpectedObject(at.At("each"), Ref{GroupVersionKind: kind, Name: "*"}, *s.Each)
	}
	if s.Where != "" {
		c.checkExpression(at.At("where"), kind, s.Where)
	}
	if s.Ready != nil && kind.Group == "apps" {
		c.refuse(at.At("ready"), `a %s has no condition Ready; select its pods, or use "where"`, kind.Kind)
	}
	selector, err := labels.Parse(s.Selector)
	if err != nil {
		c.refuse(at.At("selector"), "%v", err)
		return
	}
	c.checkSelectedNamespace(at.At("namespace"), kind, s.Namespace)
	c.checkSelector(at.At("selector"), selector)
}

func (c *completion) checkSelectedNamespace(at yamlfile.Node, kind schema.GroupVersionKind, namespace string) {
	if c.kinds.isClusterScoped(kind) {
		if namespace != "" {
			c.refuse(at, "a %s has no namespace", kind.Kind)
		}
		return
	}
	var used []string
	for _, known := range c.knownObjects().list {
		if known.Kind == "Namespace" {
			used = append(used, known.Name)
		} else if !c.kinds.isClusterScoped(c.preferred(known)) {
			used = append(used, known.Namespace)
		}
	}
	// In a namespace that no step uses, any selector finds nothing.
	if namespace = cmp.Or(namespace, DefaultNamespace); namespace != AllNamespaces && !strings.HasPrefix(namespace, "kube-") && !slices.Contains(used, namespace) {
		c.refuse(at, "no step writes to the namespace %q%s", namespace, cmp.Or(yamlfile.Suggest(namespace, used), `; name another, or "*" for all`))
	}
}

func (c *completion) preferred(ref Ref) schema.GroupVersionKind {
	kind, _ := c.Kind(ref.Kind + "." + cmp.Or(ref.Group, "core"))
	return kind
}

// checkSelector refuses a near miss of a label that some step writes, since that would quietly select nothing, or too much.
func (c *completion) checkSelector(at yamlfile.Node, selector labels.Selector) {
	written := map[string][]string{}
	for _, value := range c.writtenUnder("labels") {
		set, _ := value.(Content)
		for key, value := range set {
			text, _ := value.(string)
			written[key] = append(written[key], text)
		}
	}
	check := func(what, typed string, known []string) {
		slip := func(meant string) bool { return yamlfile.IsTypo(typed, meant) || strings.HasSuffix(meant, "/"+typed) }
		if meant := slices.IndexFunc(known, slip); meant >= 0 && !slices.Contains(known, typed) {
			c.refuse(at, "no step writes the %s %q; did you mean %q?", what, typed, known[meant])
		}
	}
	requirements, _ := selector.Requirements()
	for _, each := range requirements {
		check("label", each.Key(), sortedKeys(written))
		for _, value := range each.ValuesUnsorted() {
			check("value", value, written[each.Key()])
		}
	}
}
