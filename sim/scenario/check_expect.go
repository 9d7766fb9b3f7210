package scenario

import (
	"regexp"
	"slices"
	"strings"

	"github.com/applysim/applysim/fieldmanager"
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
	"objects":  {"apply", "edit", "pods", "status", "load", "wait", "advance", "fault"},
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
	c.note(step.at.CheckKept("expect"))
	if !c.note(at.CheckWhole()) {
		return
	}
	if restOfReason.MatchString(at.At("reason").Comment()) {
		c.refuse(at.At("reason"), cutByComment)
	}
	c.checkFailureMeant(step)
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

const cutByComment = `YAML takes " #" for the start of a comment, and drops the rest; put quotes round the whole text`

// These match a comment that is more likely the rest of the value before it.
var (
	restOfExpression = regexp.MustCompile(`^\s*(&&|\|\|)`)
	restOfReason     = regexp.MustCompile(`^\d`)
)

// checkFailureMeant looks at the names in a step that need not succeed.
func (c *completion) checkFailureMeant(step Step) {
	switch expect := step.Expect; {
	case step.Edit != nil && (expect.Error != nil || expect.MayFail):
		c.checkMeant(step.at.At("edit", "object"), step.Edit.Object)
		c.checkMeant(step.at.At("edit", "delete"), step.Edit.Delete)
	case step.Wait != nil && !step.Wait.Deleted && slices.ContainsFunc(expect.Verdict, func(v Verdict) bool { return v != VerdictReady }):
		for i, name := range step.Wait.Objects {
			c.checkMeant(step.at.At("wait", "objects").Index(i), name)
		}
	}
}

func (c *completion) checkExpectedObject(at yamlfile.Node, ref Ref, expected ExpectedObject) {
	checksContent := len(expected.Match)+len(expected.Absent)+len(expected.Owners)+len(expected.CEL) > 0
	switch {
	case expected.Exists == nil && !checksContent:
		c.refuse(at, "nothing is expected of %s", ref)
	case expected.isGone() && checksContent:
		c.refuse(at.At("exists"), "an object that does not exist has no content to check")
	}
	refuse := func(at yamlfile.Node, err error) {
		if err != nil {
			c.refuse(at, "%v", err)
		}
	}
	for i, text := range expected.Absent {
		refuse(at.At("absent").Index(i), c.checkAbsent(ref.GroupVersionKind, text))
	}
	for _, text := range sortedKeys(expected.Owners) {
		refuse(at.At("owners", text), c.checkOwners(ref.GroupVersionKind, text, expected.Owners[text]))
	}
	for i, expression := range expected.CEL {
		item := at.At("cel").Index(i)
		err := c.checkCEL(ref.GroupVersionKind, expression)
		if rest := item.Comment(); restOfExpression.MatchString(rest) || err != nil && strings.ContainsAny(rest, `"'`) {
			c.refuse(item, cutByComment)
		}
		refuse(item, err)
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
