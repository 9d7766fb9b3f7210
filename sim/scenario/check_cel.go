package scenario

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/predicate"
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// checkCEL refuses an expression, or a part of one, that has the same value for every object.
// A plain read of a field that is not there needs no check: it is an error, and fails the step.
func (c *completion) checkCEL(kind schema.GroupVersionKind, expression string) error {
	compiled, err := predicate.Compile(expression)
	if err != nil {
		return err
	}
	reads := compiled.Reads()
	switch {
	case len(reads) == 0:
		return errors.New(`the expression reads neither "object" nor "before", so it checks nothing`)
	case compiled.ComparesWithItself():
		return errors.New(`the expression compares a value with itself; the object as it was is "before"`)
	}
	var samples []any
	for _, sample := range c.samples(kind.GroupKind()) {
		samples = append(samples, sample)
	}
	schemas := c.kinds.schemas(kind)
	for _, read := range reads {
		// Any of the kind's CRDs will do.
		for _, candidate := range schemas {
			if err = c.checkRead(kind, place{shape: candidate.Root(), samples: samples}, read); err == nil {
				break
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A place is a value in an object, with what the schema and the scenario's own content say of it.
type place struct {
	path    string
	shape   fieldmanager.Shape
	samples []any
}

var identifier = regexp.MustCompile(`^\w+$`)

// enter is false where the schema has no such field, or no list.
func (p place) enter(step predicate.Step) (inner place, known bool) {
	for _, sample := range p.samples {
		fields, _ := sample.(Content)
		if items, isList := sample.([]any); isList && step.IsItem {
			inner.samples = append(inner.samples, items...)
		} else if field, present := fields[step.Name]; present {
			inner.samples = append(inner.samples, field)
		}
	}
	if step.IsItem {
		inner.path, inner.shape = p.path+"[0]", p.shape.Item()
		return inner, inner.shape != fieldmanager.Shape{}
	}
	if inner.path = p.path + "." + step.Name; !identifier.MatchString(step.Name) {
		inner.path = fmt.Sprintf("%s[%q]", p.path, step.Name)
	}
	inner.shape, known = p.shape.Field(step.Name)
	return inner, known
}

func (c *completion) checkRead(kind schema.GroupVersionKind, at place, read predicate.Read) error {
	for _, step := range read.Steps {
		inner, known := at.enter(step)
		switch {
		case known:
			at = inner
		case step.IsItem || !read.Optional:
			return nil
		default:
			return at.checkUnknown(step.Name, inner)
		}
	}
	if read.Optional {
		if err := c.checkAbsent(kind, at.path); err != nil {
			return err
		}
	}
	for _, value := range read.Equals {
		if !at.shape.CanBe(value) {
			return fmt.Errorf("%s is of another type than %#v, so the two are never equal", at.path, value)
		}
	}
	if kind.GroupKind() == secretKind && c.takesDataForPlainText(read) {
		return fmt.Errorf("%s is stored in base64; compare string(base64.decode(...))", at.path)
	}
	for _, value := range read.Contains {
		if err := c.checkMember(kind, at, value); err != nil {
			return err
		}
	}
	return nil
}

// checkUnknown lets a scenario expect that the server prunes an unknown field that it writes.
func (p place) checkUnknown(name string, field place) error {
	if len(field.samples) > 0 {
		return nil
	}
	return fmt.Errorf("object%s has no field %q%s", p.path, name, yamlfile.Suggest(name, p.shape.FieldNames()))
}

// checkMember takes a key as it is spelt, so "in" is how a scenario says that it does mean a near miss of another.
func (c *completion) checkMember(kind schema.GroupVersionKind, holder place, value any) error {
	if item, isList := holder.enter(predicate.Step{IsItem: true}); isList {
		if !item.shape.CanBe(value) {
			return fmt.Errorf("the items of %s are of another type than %#v, so it is never among them", holder.path, value)
		}
		return nil
	}
	name, isName := value.(string)
	if !isName || holder.shape == (fieldmanager.Shape{}) {
		return nil
	}
	entry, known := holder.enter(predicate.Step{Name: name})
	if !known {
		return holder.checkUnknown(name, entry)
	}
	_, err := c.trace(kind, entry.path)
	return err
}

func (c *completion) takesDataForPlainText(read predicate.Read) bool {
	if len(read.Steps) != 2 || read.Steps[0].Name != "data" {
		return false
	}
	for _, value := range read.Equals {
		if _, err := base64.StdEncoding.DecodeString(fmt.Sprint(value)); err != nil {
			return true
		}
	}
	return slices.ContainsFunc(c.samples(secretKind), func(sample Content) bool {
		values, _ := sample["stringData"].(Content)
		plain, _ := values[read.Steps[1].Name].(string)
		encoded := base64.StdEncoding.EncodeToString([]byte(plain))
		return slices.ContainsFunc(slices.Concat(read.Equals, read.Substrings), func(value any) bool {
			return strings.Contains(plain, fmt.Sprint(value)) && !strings.Contains(encoded, fmt.Sprint(value))
		})
	})
}
