package scenario

import (
	"regexp"
	"slices"
	"strings"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/predicate"
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// SubjectManager stands for the subject's field manager in expectations.
const SubjectManager = "subject"

// verbsOf says which verbs each expectation can follow.
var verbsOf = map[string][]string{
	"outcomes": {"apply"},
	"error":    {"apply", "edit", "merge"},
	"errors":   {"apply"},
	"mayFail":  {"apply", "edit"},
	"objects":  {"apply", "edit", "pods", "status", "wait", "advance", "fault"},
	"verdict":  {"wait"},
	"reason":   {"wait", "apply"},
	"elapsed":  {"wait", "apply"},
	"result":   {"merge"},
}

func (e *Expect) keys() []string {
	return given(map[string]bool{
		"outcomes": len(e.Outcomes) > 0, "error": e.Error != nil, "errors": len(e.Errors) > 0,
		"objects": len(e.Objects) > 0, "verdict": len(e.Verdict) > 0, "reason": e.Reason != "",
		"elapsed": e.Elapsed != nil, "result": e.Result != nil, "mayFail": e.MayFail,
	})
}

func (c *completion) checkExpect(step Step) {
	expect, at := step.Expect, step.at.At("expect")
	keys := expect.keys()
	if len(keys) == 0 && !c.draft {
		c.refuse(at, `"expect" expects nothing; fill it in, or have "applysim run --update" do so`)
	}
	for _, key := range keys {
		if !slices.Contains(verbsOf[key], step.Verb()) {
			c.refuse(at.At(key), "%q cannot be expected of %q, only of %s", key, step.Verb(), strings.Join(verbsOf[key], ", "))
		}
	}
	if expect.Error != nil && (len(expect.Errors) > 0 || expect.Result != nil || step.Edit != nil && step.Edit.After != 0) {
		c.refuse(at.At("error"), `"error" cannot go with "errors", with "result", or with an edit that is put off`)
	}
	if expect.MayFail && (expect.Error != nil || len(expect.Errors) > 0) {
		c.refuse(at.At("mayFail"), "a step cannot both have to fail and be free to")
	}
	if expect.MayFail && step.Edit != nil && step.Edit.After != 0 {
		c.refuse(at.At("mayFail"), "an edit that is put off must succeed")
	}
	if bounds := expect.Elapsed; bounds != nil && (bounds.Min == nil || *bounds.Min == 0) && bounds.Max == nil {
		c.refuse(at.At("elapsed"), `"elapsed" needs a "max", or a "min" above 0s`)
	}
	for _, name := range sortedKeys(expect.Outcomes) {
		c.ref(at.At("outcomes", name), name)
	}
	for _, name := range sortedKeys(expect.Errors) {
		c.ref(at.At("errors", name), name)
	}
	for _, name := range sortedKeys(expect.Objects) {
		if ref, ok := c.ref(at.At("objects", name), name); ok {
			c.checkExpectedObject(at.At("objects", name), ref, expect.Objects[name])
		}
		if expect.Objects[name].isGone() {
			c.checkWritten(at.At("objects", name), name)
		}
	}
}

func (e ExpectedObject) isGone() bool { return e.Exists != nil && !*e.Exists }

var readsObject = regexp.MustCompile(`\b(object|before)\b`)

func (c *completion) checkExpectedObject(at yamlfile.Node, ref Ref, expected ExpectedObject) {
	checksContent := len(expected.Match)+len(expected.Absent)+len(expected.Owners)+len(expected.CEL) > 0
	switch {
	case expected.Exists == nil && !checksContent:
		c.refuse(at, "nothing is expected of %s", ref)
	case expected.isGone() && checksContent:
		c.refuse(at.At("exists"), "an object that does not exist has no content to check")
	}
	for i, text := range expected.Absent {
		if _, err := c.Path(ref.GroupVersionKind, text); err != nil {
			c.refuse(at.At("absent").Index(i), "%v", err)
		}
	}
	for _, text := range sortedKeys(expected.Owners) {
		if _, err := c.Path(ref.GroupVersionKind, text); err != nil {
			c.refuse(at.At("owners", text), "%v", err)
		}
	}
	for i, expression := range expected.CEL {
		if _, err := predicate.Compile(expression); err != nil {
			c.refuse(at.At("cel").Index(i), "%v", err)
		} else if !readsObject.MatchString(expression) {
			c.refuse(at.At("cel").Index(i), `the expression reads neither "object" nor "before", so it checks nothing`)
		}
	}
	if expected.Match == nil {
		return
	}
	var fault error
	for _, schema := range c.kinds.schemas(ref.GroupVersionKind) {
		if fault = checkFields(at.At("match"), expected.Match, schema.Root()); fault == nil {
			break
		}
	}
	c.note(fault)
}

func checkFields(at yamlfile.Node, value any, shape fieldmanager.Shape) error {
	switch value := value.(type) {
	case Content:
		for _, name := range sortedKeys(value) {
			field, known := shape.Field(name)
			if !known {
				return at.At(name).Errorf("unknown field %q%s", name, yamlfile.Suggest(name, shape.FieldNames()))
			}
			if err := checkFields(at.At(name), value[name], field); err != nil {
				return err
			}
		}
	case []any:
		for i, item := range value {
			fields, _ := item.(Content)
			keys := shape.Keys()
			if len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return fields[key] != nil }) {
				return at.Index(i).Errorf("items of this list are matched by key, so give %s", strings.Join(keys, " and "))
			}
			if err := checkFields(at.Index(i), item, shape.Item()); err != nil {
				return err
			}
		}
	}
	return nil
}
