package waiter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/deploy/internal/kinds"
	"github.com/applysim/applysim/deploy/internal/mapper"
)

// A poll is the state of one wait.
type poll struct {
	*Waiter
	deletion  bool
	targets   []*target
	resources *mapper.Mapper
	// missing holds what discovery did not find this round.
	missing map[schema.GroupKind]error
}

type target struct {
	ref    Ref
	status Status // the last judgement; zero before the first
	err    error  // why this round has no judgement

	// The last reply. Most rounds get the same again, and need not decode it.
	body   []byte
	object *unstructured.Unstructured
	alone  Status // the judgement of object without its dependents

	since time.Time // when the generation of object was first seen

	// bookmark is the latest resourceVersion at which a Job is known to have existed.
	bookmark string

	explained bool // status takes this round's dependents into account
}

func (w *Waiter) newPoll(objects []Ref, deletion bool) (*poll, error) {
	p := &poll{Waiter: w, deletion: deletion, missing: map[schema.GroupKind]error{}}
	p.resources = mapper.New(func(ctx context.Context, path string) ([]byte, error) { return w.reader.get(ctx, path, nil) })
	seen := make(map[Ref]bool, len(objects))
	for _, ref := range objects {
		if err := ref.validate(); err != nil {
			return nil, fmt.Errorf("cannot wait for %q: %w", ref, err)
		}
		key := ref
		if key.ResourceVersion = ""; !seen[key] {
			seen[key] = true
			p.targets = append(p.targets, &target{ref: ref, bookmark: ref.ResourceVersion})
		}
	}
	return p, nil
}

// round reads every object once. It returns the pause that the server asked
// for, if any, and then sends it no further request.
func (p *poll) round(ctx context.Context, remaining time.Duration) (retryAfter time.Duration) {
	// However many requests hang, the round outlasts the deadline by one at most.
	ctx, cancel := context.WithTimeout(ctx, max(remaining, remaining+p.options.RequestTimeout, p.options.RequestTimeout))
	defer cancel()
	clear(p.missing)
	var throttled error
	for _, t := range p.targets {
		if throttled != nil {
			t.err = throttled
			continue
		}
		t.explained = false
		t.err = p.observe(ctx, t)
		if seconds, asked := apierrors.SuggestsClientDelay(t.err); asked && seconds > 0 {
			throttled, retryAfter = t.err, time.Duration(seconds)*time.Second
		}
	}
	// Pods are listed to confirm a ready status only when the wait would end on it.
	for _, t := range p.targets {
		if t.status.provisional && !t.explained && p.verdict() == VerdictReady {
			t.err = p.consultDependents(ctx, t)
		}
	}
	return retryAfter
}

func (p *poll) observe(ctx context.Context, t *target) error {
	where, err := p.locate(ctx, t.ref.groupKind())
	switch {
	case meta.IsNoMatchError(err):
		t.forget(p.unserved(t.ref))
		return nil
	case err != nil:
		return err
	case !where.Namespaced:
		t.ref.Namespace = ""
	case t.ref.Namespace == "":
		t.forget(failed("the kind is namespaced; name the object's namespace"))
		return nil
	}

	body, err := p.reader.get(ctx, where.Path(t.ref.Namespace, t.ref.Name), nil)
	if mapper.IsAbsence(err, t.ref.Name) {
		if !p.deletion && t.ref.groupKind() == kinds.Job && t.bookmark != "" {
			return p.recallJob(ctx, t)
		}
		t.forget(p.absent("not found"))
		return nil
	}
	if err != nil {
		if _, fixed := wellKnown[t.ref.groupKind()]; apierrors.IsNotFound(err) && !fixed {
			_, _ = p.resources.Refresh(ctx, t.ref.groupKind()) // The kind or its version may have gone, which the next round shows.
		}
		return err
	}
	if t.object == nil || !bytes.Equal(body, t.body) {
		object := &unstructured.Unstructured{}
		// The decoder's error would quote the reply, which may be a Secret.
		if object.UnmarshalJSON(body) != nil || object.GetName() != t.ref.Name {
			return errors.New("the server's reply is not the object")
		}
		if t.ref.UID == "" {
			t.ref.UID = object.GetUID()
		}
		if t.object == nil || t.object.GetGeneration() != object.GetGeneration() {
			t.since = p.options.Clock.Now()
		}
		t.body, t.object, t.alone = body, object, p.judge(t.ref, where, object)
	}
	if !p.deletion && t.ref.groupKind() == kinds.Job && t.object.GetUID() == t.ref.UID {
		p.bookmarkJob(ctx, t)
	}
	if t.alone.provisional && t.alone.State != Ready {
		return p.consultDependents(ctx, t)
	}
	t.status = t.alone
	return nil
}

func (t *target) forget(status Status) { t.object, t.alone, t.status = nil, status, status }

func (p *poll) absent(reason string) Status {
	if p.deletion {
		return ready("gone: %s", reason)
	}
	return pending("%s", reason)
}

func (p *poll) judge(ref Ref, where mapper.Resource, object *unstructured.Unstructured) Status {
	replaced := object.GetUID() != ref.UID
	switch {
	case p.deletion && replaced:
		return ready("gone: another object has taken its name")
	case p.deletion:
		return pending("%s", describeDeletion(object))
	case replaced:
		return failed("was replaced by another object of the same name")
	}
	status := p.rules[ref.groupKind()].Check(object)
	// A custom kind with a status subresource has a controller that is meant to speak for it.
	if status.silent && where.HasStatus && expectsReadiness(where.Group) {
		return pending("its controller has reported no Ready condition; if it never does, give the kind a rule")
	}
	return status
}

// consultDependents judges the object again, with its ReplicaSets and pods.
func (p *poll) consultDependents(ctx context.Context, t *target) error {
	dependents, err := p.reader.dependents(ctx, t.object)
	// A caller who may not list them still gets the object's own status.
	if err != nil && t.alone.provisional && len(dependents) == 0 && !apierrors.IsForbidden(err) {
		return err
	}
	t.status, t.explained = t.alone, true
	if len(dependents) > 0 {
		t.status = p.rules[t.ref.groupKind()].Check(t.object, dependents...)
	}
	if patience := t.status.patience; patience > 0 && p.options.Clock.Since(t.since) >= patience {
		t.status.State, t.status.Reason = Failed, "ProgressDeadlineExceeded: "+t.status.Reason
	}
	if err != nil && t.status.blocks() {
		t.status.Pods = append(t.status.Pods, "its pods could not be listed: "+err.Error())
	}
	return nil
}

// explain adds the pods' reasons to the blockers. It changes no state.
func (p *poll) explain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, p.options.RequestTimeout)
	defer cancel()
	for _, t := range p.targets {
		if t.err == nil && t.status.blocks() && t.status.hasPods && !t.explained {
			t.err = p.consultDependents(ctx, t)
		}
	}
}

func (p *poll) verdict() Verdict {
	verdict := VerdictReady
	for _, t := range p.targets {
		switch {
		case t.err != nil || t.status.State == Pending:
			verdict = ""
		case t.status.State == Failed:
			return VerdictFailed
		}
	}
	return verdict
}

func (p *poll) result(verdict Verdict, elapsed time.Duration) Result {
	result := Result{Verdict: verdict, Elapsed: elapsed, Objects: make([]Observation, len(p.targets))}
	for i, t := range p.targets {
		status := Status{State: t.status.State, Reason: t.status.Reason, Pods: slices.Clone(t.status.Pods)}
		if t.err != nil {
			status.State, status.Reason = Pending, "cannot be read: "+t.err.Error()
			if t.status.Reason != "" {
				status.Reason += "; last seen: " + t.status.Reason
			}
		}
		result.Objects[i] = Observation{Ref: t.ref, Status: status, Err: t.err}
	}
	return result
}

func (p *poll) skip() Result {
	for _, t := range p.targets {
		t.status = Status{State: Unchecked, Reason: "not read, as this is a dry run"}
	}
	return p.result(VerdictReady, 0)
}
