package scenario

import (
	"cmp"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// Edit is a write by someone other than the subject.
type Edit struct {
	Manager     string      `json:"manager,omitempty" doc:"The field manager that writes. Default: editor, or kubectl-client-side-apply on the client side."`
	Object      string      `json:"object,omitempty" doc:"The object to patch or delete."`
	Patch       Content     `json:"patch,omitempty" doc:"A strategic merge patch for a built-in kind, or else a JSON merge patch."`
	Subresource string      `json:"subresource,omitempty" doc:"Sends the patch or apply to a subresource, such as scale or status."`
	Apply       Content     `json:"apply,omitempty" doc:"A manifest to apply on the server side."`
	ClientSide  bool        `json:"clientSide,omitempty" doc:"Makes that apply as kubectl does on the client side, with its annotation."`
	Force       bool        `json:"force,omitempty" doc:"Lets the apply take conflicting fields."`
	Create      Content     `json:"create,omitempty" doc:"A manifest to create."`
	Delete      string      `json:"delete,omitempty" doc:"The object to delete, or true to delete the one under object."`
	Propagation Propagation `json:"propagation,omitempty" doc:"What a delete does to dependents. Default: Background."`
	As          string      `json:"as,omitempty" doc:"Who writes: a user's name, or a ServiceAccount such as ServiceAccount/ci/deployer. Default: an administrator."`
	AsGroups    []string    `json:"asGroups,omitempty" doc:"The groups of that user."`
	After       Duration    `json:"after,omitempty" doc:"Delays the write by this much virtual time, so that it happens during a later step."`

	target Ref
}

// Target is the object that the edit writes.
func (edit *Edit) Target() Ref { return edit.target }

func (edit *Edit) gather(c *completion, at yamlfile.Node) {
	edit.target = Ref{}
	key, object := "apply", edit.Apply
	if object == nil {
		key, object = "create", edit.Create
	}
	if object == nil {
		return
	}
	if manifest, err := manifestAt(at.At(key), object); c.note(err) && c.note(manifest.checkNamed()) {
		c.kinds.learn(manifest.Object)
		edit.target = manifest.Ref()
	}
}

func (edit *Edit) check(c *completion, at yamlfile.Node) {
	writes := given(map[string]bool{
		"patch": edit.Patch != nil, "apply": edit.Apply != nil, "create": edit.Create != nil, "delete": edit.Delete != "",
	})
	if !c.exactlyOne(at, "an edit", writes, "patch, apply, create or delete") {
		return
	}
	edit.Manager = managerOr(edit.Manager, edit.ClientSide)
	c.checkManager(at, edit.Manager, edit.ClientSide, edit.Force)
	c.checkUser(at, edit.As, edit.AsGroups)
	for _, key := range given(map[string]bool{
		"force":       edit.Force && edit.Apply == nil,
		"clientSide":  edit.ClientSide && edit.Apply == nil,
		"subresource": edit.Subresource != "" && edit.Patch == nil && (edit.Apply == nil || edit.ClientSide),
		"propagation": edit.Propagation != "" && edit.Delete == "",
	}) {
		c.refuse(at.At(key), "%q means nothing beside %q", key, writes[0])
	}

	if edit.Delete != "" && edit.Delete != "true" {
		edit.target, _ = c.ref(at.At("delete"), edit.Delete)
	}
	if edit.Object != "" {
		named, ok := c.ref(at.At("object"), edit.Object)
		if edit.target == (Ref{}) {
			edit.target = named
		} else if ok && named.identity() != edit.target.identity() {
			c.refuse(at.At("object"), "%q writes %s, not %s", writes[0], edit.target, edit.Object)
		}
	} else if edit.Patch != nil || edit.Delete == "true" {
		c.refuse(at, `%q needs an "object"`, writes[0])
	}
	for _, written := range []Content{edit.Patch, edit.Apply, edit.Create} {
		if written != nil && c.note(checkReplicas(at, edit.target, written)) {
			c.note(weigh(&c.written, at, edit.target, written))
		}
	}
}

func managerOr(manager string, clientSide bool) string {
	if clientSide {
		return cmp.Or(manager, "kubectl-client-side-apply")
	}
	return cmp.Or(manager, "editor")
}

func (c *completion) checkManager(at yamlfile.Node, manager string, clientSide, force bool) {
	if manager == SubjectManager {
		c.refuse(at.At("manager"), "%q stands for the subject; an edit is by someone else", SubjectManager)
	}
	if clientSide && force {
		c.refuse(at.At("force"), `"force" means nothing on the client side, which has no conflicts`)
	}
}
