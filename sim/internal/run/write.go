package run

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
)

// refOf names the object that a request is about. The name is empty if it is about many, and the kind if that is not served.
func (t *tracker) refOf(request journal.Entry) scenario.Ref {
	name := journal.Name(request.Action)
	if name == "" && request.Action.GetVerb() == "create" {
		if made := request.Reply(); made != nil {
			name = made.GetName()
		}
	}
	url := request.Action.GetResource()
	resource, _ := t.mapper.ByName(url)
	return scenario.Ref{GroupVersionKind: url.GroupVersion().WithKind(resource.Kind), Namespace: request.Action.GetNamespace(), Name: name}
}

// concerns says whether a request is about an object, or about a collection that may hold it.
func (t *tracker) concerns(action clienttesting.Action, id object.ID) bool {
	ref := t.refOf(journal.Entry{Action: action})
	if ref.Name != "" {
		return ref.Kind == id.Kind && t.identify(ref) == id
	}
	return ref.GroupKind() == id.GroupKind() && action.GetVerb() != "create" && (ref.Namespace == "" || ref.Namespace == id.Namespace)
}

// targetsOf follows the objects that a write is about to touch.
func (r *Runner) targetsOf(ctx context.Context, request journal.Entry) (targets []*tracked, err error) {
	ref := r.refOf(request)
	refs := []scenario.Ref{ref}
	if many, ok := request.Action.(clienttesting.DeleteCollectionActionImpl); ok {
		list, refused := r.mapper.Client(object.Resource{GroupVersionResource: many.Resource}, many.Namespace).List(ctx,
			metav1.ListOptions{LabelSelector: many.ListOptions.LabelSelector, FieldSelector: many.ListOptions.FieldSelector})
		// If the list is refused, so is the delete.
		for i := 0; refused == nil && i < len(list.Items); i++ {
			refs = append(refs, scenario.Manifest{Object: &list.Items[i]}.Ref())
		}
	}
	for _, ref := range refs {
		if ref.Kind != "" && ref.Name != "" && err == nil {
			var each *tracked
			each, err = r.follow(ctx, ref, false)
			targets = append(targets, each)
		}
	}
	return targets, err
}

// serveWrite records a write by an editor, or by the subject if there is none, with the state of each object on either side of it.
func (r *Runner) serveWrite(ctx context.Context, editor string, request journal.Entry, serve func() journal.Entry) error {
	targets, err := r.targetsOf(ctx, request)
	if err != nil {
		return err
	}
	stores := !journal.IsDryRun(request.Action)
	deletes := journal.IsDelete(request.Action) || request.Action.GetSubresource() == "eviction"
	writes := make([]record.Write, len(targets))
	for i, each := range targets {
		if writes[i].Before, err = r.current(ctx, each); err != nil {
			return err
		}
		// This must be asked while the object is still there.
		if deletes && stores && editor == "" && each.record.Manifest != nil && each.live != nil && r.step.Apply.OnImmutable == scenario.Recreate {
			writes[i].CouldUpdate = r.accepts(ctx, each, record.ForceApply) && r.accepts(ctx, each, record.Replace)
		}
		if editor == "" {
			each.record.WritesSeen = len(each.record.Writes)
		}
	}
	reply, mutations := r.shadowed(ctx, request, serve)
	if !reply.Served || !stores {
		return nil
	}
	if len(targets) == 0 && !deletes {
		// The server chose the name.
		if targets, err = r.targetsOf(ctx, reply); len(targets) > 0 {
			targets[0].record.Began, writes = nil, []record.Write{{}}
		}
	}
	for i, each := range targets {
		err = errors.Join(err, r.readReply(ctx, each, reply))
		writes[i].Editor, writes[i].Request, writes[i].Deletes, writes[i].After = editor, reply, deletes, each.live
		writes[i].Mutations = mutations
		if writes[i].Before != nil || each.live != nil {
			each.record.Writes = append(each.record.Writes, writes[i])
		}
	}
	if editor != "" || err != nil {
		return err
	}
	for i := 0; r.afterWrite != nil && i < len(targets); i++ {
		r.afterWrite(ctx, targets[i])
	}
	err = r.timeline.advance(ctx, 0)
	deleted, updated := r.takeControllerWrites()
	for _, each := range targets {
		if last := each.record.LastWrite(); last >= 0 {
			if each.record.WritesSeen = last + 1; deletes {
				each.record.Writes[last].Deleted, each.record.Writes[last].Updated = deleted, updated
			}
		}
	}
	return err
}

// readReply spares a read where the reply is the object as it is stored.
func (r *Runner) readReply(ctx context.Context, each *tracked, reply journal.Entry) error {
	stored := reply.Reply()
	if object.IsGoneOrGoing(stored) || journal.IsDelete(reply.Action) || each.id.GroupKind() == object.CRDKind ||
		stored.GroupVersionKind() != each.id.GroupKind().WithVersion(each.version) {
		return r.read(ctx, each)
	}
	each.live = r.fields.share(stored)
	return nil
}

func (r *Runner) accepts(ctx context.Context, each *tracked, verb record.DryRunVerb) bool {
	answer, err := r.dryRun(ctx, record.DryRun{Object: each.id, Verb: verb, Body: content.Render(content.Of(each.record.Manifest))})
	r.fail(err)
	return answer.Stored != nil
}

// shadowed serves a request, and notes what the fake field manager needs to predict a server-side apply on the real server.
func (r *Runner) shadowed(ctx context.Context, request journal.Entry, serve func() journal.Entry) (journal.Entry, []record.Mutation) {
	r.standIns.takeMutations() // Those are of other requests.
	if r.options.Backend.Name() != "envtest" || journal.Verb(request.Action) != "apply" {
		return serve(), r.standIns.takeMutations()
	}
	ref := r.refOf(request)
	schema, known := r.schemaOf(ctx, ref.GroupVersionKind)
	if !known {
		return serve(), r.standIns.takeMutations()
	}
	live, err := r.get(ctx, r.identify(ref), ref.Version)
	r.fail(err)
	reply, mutations := serve(), r.standIns.takeMutations()
	if len(mutations) == 0 { // The fake knows of no webhook.
		r.step.Applies = append(r.step.Applies, record.ServerSideApply{Object: r.identify(ref), State: record.State{Live: live, Schema: schema}, Entry: reply})
	}
	return reply, mutations
}
