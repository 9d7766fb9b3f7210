package judge

import (
	"slices"
	"strings"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
)

// Uncalled fails a scenario that ends before the server has called one of its webhooks, since it never met that webhook.
func Uncalled(hooks []record.Webhook) (mismatches []reports.Mismatch) {
	for _, hook := range hooks {
		if !hook.Called && !hook.Optional {
			mismatches = append(mismatches, reports.Mismatch{
				Check: "webhook", Line: hook.Line, Expected: "a write of " + strings.Join(hook.Kinds, " or ") + " that " + hook.Name + " sees", Actual: "none",
			})
		}
	}
	return mismatches
}

// patchedIn lists the values that webhooks changed in a write. They are the server's doing.
func (o *Object) patchedIn(write record.Write) (patched []object.Change) {
	for _, mutation := range write.Mutations {
		patched = append(patched, object.Changes(mutation.Before.Object, mutation.After.Object, o.Schema.Root())...)
	}
	return patched
}

func isAmong(patched []object.Change, path object.Path) bool {
	return slices.ContainsFunc(patched, func(each object.Change) bool { return path.Within(each.Path) })
}

// withoutPatched drops what is missing only because a webhook changed the subject's last write: the manifest's value was there before it did.
func (o *Object) withoutPatched(missing []content.Difference, asked map[string]any) []content.Difference {
	last := o.LastWrite()
	if last < 0 || len(o.Writes[last].Mutations) == 0 {
		return missing
	}
	unpatched := content.UnstoredOrEmpty(asked, o.Writes[last].Mutations[0].Before.Object, o.Schema.Root())
	return slices.DeleteFunc(missing, func(each content.Difference) bool {
		return !slices.ContainsFunc(unpatched, func(was content.Difference) bool { return was.Path.Within(each.Path) || each.Path.Within(was.Path) }) &&
			slices.ContainsFunc(o.patchedIn(o.Writes[last]), func(c object.Change) bool { return c.Path.Within(each.Path) || each.Path.Within(c.Path) })
	})
}
