package scenario

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// SubjectManager stands for the subject's field manager in expectations.
const SubjectManager = "subject"

// verbsOf says which verbs an expectation can follow. Any other can follow each verb that has a cluster.
var verbsOf = map[string][]string{
	"outcomes":  {"apply"},
	"error":     {"apply", "edit", "merge"},
	"errors":    {"apply"},
	"mayFail":   {"apply", "edit"},
	"verdict":   {"wait"},
	"reason":    {"wait", "apply"},
	"elapsed":   {"wait", "apply"},
	"result":    {"merge"},
	"warnings":  {"apply", "edit", "setup"},
	"maxWrites": {"apply"},
}

// IsEmpty reports whether nothing is expected.
func (e *Expect) IsEmpty() bool { return len(e.keys()) == 0 }

func (e *Expect) keys() []string {
	return given(map[string]bool{
		"outcomes": len(e.Outcomes) > 0, "error": e.Error != nil, "errors": len(e.Errors) > 0,
		"objects": len(e.Objects) > 0, "verdict": len(e.Verdict) > 0, "reason": e.Reason != "",
		"elapsed": e.Elapsed != nil, "result": e.Result != nil, "mayFail": e.MayFail,
		"selected": len(e.Selected) > 0, "always": e.Always != nil, "warnings": e.Warnings != nil, "maxWrites": e.MaxWrites != nil, "checks": len(e.Checks) > 0,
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
		verbs, limited := verbsOf[key]
		if !limited {
			verbs = slices.DeleteFunc(verbKeys(), func(verb string) bool { return verb == "merge" })
		}
		if !slices.Contains(verbs, step.Verb()) {
			c.refuse(at.At(key), "%q cannot be expected of %q, only of %s", key, step.Verb(), strings.Join(verbs, ", "))
		}
	}
	if expect.Error != nil && (len(expect.Errors) > 0 || expect.Result != nil || step.Edit != nil && step.Edit.After != 0) {
		c.refuse(at.At("error"), `"error" cannot go with "errors", with "result", or with a delayed edit`)
	}
	if expect.MayFail && (expect.Error != nil || len(expect.Errors) > 0) {
		c.refuse(at.At("mayFail"), `"mayFail" cannot go with an expected error`)
	}
	if expect.MayFail && step.Edit != nil && step.Edit.After != 0 {
		c.refuse(at.At("mayFail"), "a delayed edit must succeed")
	}
	if bounds := expect.Elapsed; bounds != nil && (bounds.Min == nil || *bounds.Min == 0) && bounds.Max == nil {
		c.refuse(at.At("elapsed"), `"elapsed" needs a "max", or a "min" above 0s`)
	}
	for _, name := range sortedKeys(expect.Outcomes) {
		c.ref(at.At("outcomes", name), name)
	}
	for _, name := range sortedKeys(expect.Errors) {
		c.ref(at.At("errors", name), name)
		c.checkError(at.At("errors", name), step, expect.Errors[name])
	}
	if expect.Error != nil {
		c.checkError(at.At("error"), step, *expect.Error)
	}
	if len(expect.Warnings) == 0 && expect.Warnings != nil && step.Edit != nil && step.Edit.After != 0 {
		c.refuse(at.At("warnings"), "a delayed edit gets no reply in its own step")
	}
	if blank := slices.IndexFunc(expect.Warnings, func(text string) bool { return strings.TrimSpace(text) == "" }); blank >= 0 {
		c.refuse(at.At("warnings").Index(blank), "an empty string matches every warning")
	}
	c.checkStates(at, expect.Objects, expect.Selected)
	if always := expect.Always; always != nil {
		if c.checkStates(at.At("always"), always.Objects, always.Selected); len(always.Objects)+len(always.Selected) == 0 {
			c.refuse(at.At("always"), `"always" needs "objects" or "selected"`)
		}
	}
}

func (c *completion) checkError(at yamlfile.Node, step Step, expected ExpectedError) {
	switch {
	case step.Merge != nil && (expected.Code != 0 || expected.Reason != "" || expected.Message != ""):
		c.refuse(at, "a merge asks no server, so its error has no code, reason or message")
	case !at.At("code").IsNull() && (expected.Code < http.StatusBadRequest || http.StatusText(expected.Code) == ""):
		c.refuse(at.At("code"), "%d is not an HTTP error such as 403, 409 or 422", expected.Code)
	case !at.At("message").IsNull() && strings.TrimSpace(expected.Message) == "":
		c.refuse(at.At("message"), "an empty string matches every message")
	case restOfReason.MatchString(at.At("message").Comment()):
		c.refuse(at.At("message"), cutByComment)
	}
}

func (c *completion) checkStates(at yamlfile.Node, objects map[string]ExpectedObject, selected []Selection) {
	for _, name := range sortedKeys(objects) {
		if ref, ok := c.ref(at.At("objects", name), name); ok {
			c.checkExpectedObject(at.At("objects", name), ref, objects[name])
		}
		if objects[name].isGone() {
			c.checkWritten(at.At("objects", name), name)
		}
	}
	for i, selection := range selected {
		c.checkSelection(at.At("selected").Index(i), selection)
	}
}

func (c *completion) checkExpression(at yamlfile.Node, kind schema.GroupVersionKind, expression string) {
	err := c.checkCEL(kind, expression)
	if rest := at.Comment(); restOfExpression.MatchString(rest) || err != nil && strings.ContainsAny(rest, `"'`) {
		c.refuse(at, cutByComment)
	}
	if err != nil {
		c.refuse(at, "%v", err)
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
		c.checkExpression(at.At("cel").Index(i), ref.GroupVersionKind, expression)
	}
	if expected.Match == nil {
		return
	}
	var fault error
	for _, candidate := range slices.Backward(c.kinds.schemas(ref.GroupVersionKind)) {
		if fault = checkFields(at.At("match"), expected.Match, candidate.Root()); fault == nil {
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
