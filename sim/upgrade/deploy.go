package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/upgrade/internal/helm"
)

// A deploy is one run of Helm in a step of the check.
type deploy struct {
	*check
	helm    helm.Deploy
	request subject.ApplyRequest
	// sent is all that Helm means to send, hooks included, and at finds it by its address.
	sent []*item
	at   map[address][]*item
	// tried are the objects that Helm did send.
	tried map[scenario.Ref]bool
	// cut are those that point at another server, and are sent without that.
	cut []*item
	// recorded says that Helm got as far as to record the release. stopped is why it failed, and unrendered that the chart does not render.
	recorded, unrendered bool
	stopped              error
}

func (c *check) newDeploy(verb helm.Verb, chart *Chart, request subject.ApplyRequest) *deploy {
	return &deploy{check: c, request: request, tried: map[scenario.Ref]bool{}, helm: helm.Deploy{
		Program: c.program, Release: c.release, Verb: verb, Chart: chart.chart, Values: chart.values, Strategy: request.Strategy, ForceConflicts: request.Force,
	}}
}

// run returns only a fault of the harness. If Helm fails before it has begun, for a cause that is ours, it gets another try.
func (d *deploy) run(ctx context.Context) error {
	if address := d.helm.Chart.RemoteSchema; address != "" && d.step == stepNew {
		d.unchecked = append(d.unchecked, reports.Note{
			Kind: reports.NoteValuesSchema, Message: "the values were not checked against the chart's schema, which needs " + address,
		})
	}
	d.define(d.helm.Chart.CRDs)
	if err := d.assumeNamespace(ctx, d.release.Namespace); err != nil {
		return err
	}
	if err := d.attempt(ctx); err != nil || d.stopped == nil || d.recorded {
		return err
	}
	manifests, err := d.helm.Render(ctx, d.request.Config)
	if _, d.unrendered = errors.AsType[*helm.Error](err); d.unrendered {
		return nil
	} else if err != nil {
		return err
	}
	d.live.Forget()
	d.take(manifests)
	if made, err := d.makeRoom(ctx); err != nil {
		return err
	} else if made {
		if err := d.attempt(ctx); err != nil || d.recorded {
			return err
		}
	}
	return d.begin(ctx, d.sent)
}

var (
	jobs        = schema.GroupResource{Group: "batch", Resource: "jobs"}
	apiServices = schema.GroupResource{Group: registrationGroup, Resource: "apiservices"}
)

func (d *deploy) attempt(ctx context.Context) error {
	clear(d.failures)
	err := d.helm.Watch(ctx, d.request.Config, helm.Watcher{
		Recorded: func(manifests []scenario.Manifest) error {
			d.recorded = true
			d.live.Forget()
			d.take(manifests)
			return d.begin(ctx, d.sent)
		},
		Resources: []schema.GroupResource{object.CRDs.GroupResource(), apiServices, jobs},
		Sending:   d.edit,
		Sent:      func(entry journal.Entry) error { return d.notice(ctx, entry) },
	})
	if _, failed := errors.AsType[*helm.Error](err); failed {
		d.stopped = err
		return nil
	}
	if d.stopped = nil; err != nil || !d.recorded {
		return cmp.Or(err, errors.New("there is no record of a release, though Helm succeeded"))
	}
	// Helm has got past any refusal on the way.
	clear(d.failures)
	return d.assumeNeeds(ctx, d.sent)
}

// take makes what Helm rendered the plan's side.
func (d *deploy) take(manifests []scenario.Manifest) {
	d.define(manifests)
	all := d.items(manifests, d.Namespace)
	hooks, side := where(all, isHook), withHooksOf(d.helm.Verb, all)
	side, repeats := withoutRepeats(side)
	for _, each := range where(side, isNoHook) {
		d.release.Mark(each.Object)
	}
	if d.step == stepOld {
		d.old, d.oldHooks = where(side, isNoHook), hooks
		d.oldOf = byID(d.old)
	} else {
		d.new, d.newHooks, d.warned = side, hooks, repeats
		d.newOf = byID(d.new)
	}
	d.hideSecrets()
	d.sent, d.at = where(all, func(each *item) bool { return !each.hook || helm.HookOf(each.Object).RunsIn(d.helm.Verb) }), map[address][]*item{}
	for _, each := range d.sent {
		at := each.address()
		at.name = each.key().Name
		d.at[at] = append(d.at[at], each)
	}
	d.cut = d.cutOffServers(d.sent)
	for _, crd := range d.items(d.helm.Chart.CRDs, d.Namespace) {
		if hasConversionWebhook(crd.Object) && d.needsConversion(crd.Object) {
			d.noteOnce(conversionNote(crd))
		}
	}
}

// edit changes the few things in Helm's requests that cannot work on a simulated cluster.
func (d *deploy) edit(resource schema.GroupResource, name string, body *unstructured.Unstructured) bool {
	if resource == jobs {
		// A Job ends at once here, and with no time to live it would be gone before Helm could see that.
		ttl, set, _ := unstructured.NestedInt64(body.Object, "spec", "ttlSecondsAfterFinished")
		return set && ttl == 0 && helm.HookOf(body).Is() && unstructured.SetNestedField(body.Object, int64(1), "spec", "ttlSecondsAfterFinished") == nil
	}
	// What comes before the record is crds/, and nothing shows yet whether its objects will need a conversion.
	if !d.recorded || slices.ContainsFunc(d.cut, func(each *item) bool { return each.plural == resource.Resource && each.Object.GetName() == name }) {
		cutOff(body)
		return true
	}
	return false
}

// notice keeps the server's reply for each object, and ends Helm where it would wait for a hook in vain.
func (d *deploy) notice(ctx context.Context, entry journal.Entry) error {
	resource := entry.Action.GetResource()
	at := address{resource.Group, resource.Resource, entry.Action.GetNamespace(), journal.Name(entry.Action)}
	if create, creates := entry.Action.(clienttesting.CreateActionImpl); creates && at.name == "" {
		at.name = create.Object.(*unstructured.Unstructured).GetGenerateName()
	}
	for _, each := range d.at[at] {
		deletes := journal.IsDelete(entry.Action)
		if entry.Refusal != nil && (!deletes || entry.Code != http.StatusNotFound) {
			d.tried[each.key()], d.failures[each.key()] = true, &apierrors.StatusError{ErrStatus: *entry.Refusal}
		} else if entry.Served && !deletes {
			d.tried[each.key()] = true
			delete(d.failures, each.key())
		}
		if !each.hook || !entry.Served {
			continue
		}
		if why, err := d.holdUp(ctx, each, entry); err != nil {
			return err
		} else if why != nil {
			d.tried[each.key()] = true
			if d.step == stepNew {
				d.failed = append(d.failed, *why)
			}
			return &helm.Error{Message: why.Object + ": " + why.Message}
		}
	}
	return nil
}

// holdUp says why Helm's wait after a write to a hook would not end. The controllers are at rest, so what is not done now never will be.
func (d *deploy) holdUp(ctx context.Context, hook *item, entry journal.Entry) (*reports.Note, error) {
	if journal.IsDelete(entry.Action) {
		stored, err := d.get(ctx, hook.id())
		if !object.IsTerminating(stored) || !hook.named() || object.KindOf(stored) == object.CRDKind {
			return nil, err
		}
		return new(hook.note(reports.NoteHelmFails, "Helm deletes the hook, and times out waiting for it to go: it is held by %s", few(stored.GetFinalizers()))), nil
	}
	stored := entry.Reply()
	if stored == nil || !helm.HookOf(stored).Is() || !object.RunsOnce(hook.id()) {
		return nil, nil
	}
	if err := d.assumeNeeds(ctx, d.sent); err != nil {
		return nil, err
	}
	truth, err := d.runner.Controllers().Truth(ctx, controllers.Ref(object.IDOf(stored)))
	switch {
	case err != nil:
		return nil, err
	case truth.Refusal != "":
		return new(hook.note(reports.NotePodsRefused, "Helm times out waiting for the hook, whose pods are refused: %s", d.shownMessage(hook, truth.Refusal))), nil
	case truth.State == controllers.Progressing || truth.State == controllers.Paused:
		return new(hook.note(reports.NoteCannotStart, "Helm times out waiting for the hook: %s", d.shownMessage(hook, truth.Reason))), nil
	case object.Text(stored, "spec", "restartPolicy") == "Always":
		return new(hook.note(reports.NoteHelmFails, "Helm times out waiting for the hook, a pod that never ends: its restartPolicy is Always")), nil
	}
	return nil, nil
}

var errNotOwned = errors.New("it exists and cannot be imported into the release")

// goOn sends what Helm did not get to, in Helm's way, so that one run shows every object that would be refused.
func (d *deploy) goOn(ctx context.Context) error {
	left := where(d.sent, func(each *item) bool { return each.named() && !each.undefined() && !d.tried[each.key()] })
	early := func(each *item) bool { return helm.HookOf(each.Object).RunsBefore(d.helm.Verb) }
	objects := where(left, isNoHook)
	for _, each := range objects {
		if old := d.oldOf[each.id()]; d.recorded || d.step == stepOld || old != nil && !old.foreign {
			continue
		}
		if stored, err := d.get(ctx, each.id()); err != nil {
			return err
		} else if stored != nil && !isStandIn(stored) && !d.release.Owns(stored) {
			d.failures[each.key()] = fmt.Errorf("%w %s", errNotOwned, d.release.Name)
		}
	}
	if !d.recorded {
		// Helm looks up the kind of every object before it sends any, so a CRD among them comes too late.
		for _, each := range objects {
			if _, served := d.live.ByKind(each.Ref().GroupVersionKind); !served && d.step == stepNew {
				d.failures[each.key()] = fmt.Errorf("the server has no kind %s in %s when Helm begins", each.Object.GetKind(), each.Object.GetAPIVersion())
			}
		}
	}
	hooks := where(left, isHook)
	for _, group := range [][]*item{where(hooks, early), objects, where(hooks, func(each *item) bool { return !early(each) })} {
		for _, hook := range where(group, isHook) {
			if err := d.clearFor(ctx, hook); err != nil {
				return err
			}
		}
		if err := d.send(ctx, d.request, where(group, func(each *item) bool { return d.failures[each.key()] == nil })); err != nil {
			return err
		}
	}
	return d.assumeNeeds(ctx, d.sent)
}

// clearFor does what a hook's delete policy asks. Client-side, Helm only ever creates a hook.
func (d *deploy) clearFor(ctx context.Context, hook *item) error {
	if helm.HookOf(hook.Object).Replaces() && object.KindOf(hook.Object) != object.CRDKind {
		return d.delete(ctx, hook.id())
	}
	stored, err := d.get(ctx, hook.id())
	if stored != nil && d.request.Strategy == scenario.ClientSide {
		d.failures[hook.key()] = errors.New("it already exists")
	}
	return err
}
