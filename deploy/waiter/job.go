package waiter

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/applysim/applysim/deploy/internal/condition"
	"github.com/applysim/applysim/deploy/internal/kinds"
)

func checkJob(job *unstructured.Unstructured) Status {
	conditions := condition.Of(job)
	// FailureTarget is final too; Failed follows once the pods have stopped.
	for _, name := range []string{"Failed", "FailureTarget"} {
		if c := conditions.Find(name); c.Status == "True" {
			return failed("has failed: %s", c.String())
		}
	}
	if conditions.Find("Complete").Status == "True" {
		return ready("is complete")
	}
	if suspended, _, _ := unstructured.NestedBool(job.Object, "spec", "suspend"); suspended {
		return pending("is suspended") // Queueing systems resume Jobs by themselves.
	}
	count := func(name string) int64 {
		n, _ := condition.Integer(job.Object, "status", name)
		return n
	}
	return pending("is not complete: %d active, %d succeeded, %d failed", count("active"), count("succeeded"), count("failed"))
}

func isFinishedJob(object *unstructured.Unstructured) bool {
	return object != nil && object.GroupVersionKind().GroupKind() == kinds.Job && checkJob(object).State != Pending
}

func hasTimeToLive(job *unstructured.Unstructured) bool {
	_, set := condition.Integer(job.Object, "spec", "ttlSecondsAfterFinished")
	return set
}

func byName(ref Ref) url.Values {
	return url.Values{"fieldSelector": {fields.OneTermEqualSelector("metadata.name", ref.Name).String()}}
}

// bookmarkJob notes from where to replay the Job's history, should it be gone by
// the next round. The server keeps minutes of history, and a Job can run for
// hours unchanged, so for one that is due to be collected a list gives a newer version.
func (p *poll) bookmarkJob(ctx context.Context, t *target) {
	t.bookmark = t.object.GetResourceVersion()
	if isFinishedJob(t.object) || !hasTimeToLive(t.object) {
		return
	}
	var list metav1.PartialObjectMetadataList
	err := p.reader.decode(ctx, wellKnown[kinds.Job].Path(t.ref.Namespace, ""), byName(t.ref), &list)
	if err == nil && len(list.Items) == 1 && list.Items[0].UID == t.ref.UID {
		t.bookmark = list.ResourceVersion
	}
}

// recallJob judges a Job that has gone by the last state that it had.
func (p *poll) recallJob(ctx context.Context, t *target) error {
	if !isFinishedJob(t.object) {
		last, err := p.reader.lastState(ctx, t.ref, t.bookmark)
		switch {
		case apierrors.IsForbidden(err) || apierrors.IsResourceExpired(err) || apierrors.IsGone(err):
			t.forget(failed("was deleted, and whether it had finished cannot be read: %v", err))
			return nil
		case err != nil:
			return err
		case last == nil:
			t.forget(pending("not found"))
			return nil
		case !isFinishedJob(last):
			t.forget(failed("was deleted before it finished"))
			return nil
		}
		t.object, t.body = last, nil
	}
	job := t.object.DeepCopy()
	job.SetDeletionTimestamp(nil)
	t.alone = p.rules[kinds.Job].Check(job)
	t.alone.Reason += ", and has since been deleted"
	t.status = t.alone
	return nil
}

// lastState replays a Job's history from a resourceVersion, up to its deletion.
// It returns nil if the history holds none.
func (r reader) lastState(ctx context.Context, ref Ref, since string) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	query := byName(ref)
	maps.Copy(query, url.Values{"watch": {"true"}, "resourceVersion": {since}, "timeoutSeconds": {"2"}})
	stream, err := r.request(wellKnown[kinds.Job].Path(ref.Namespace, ""), query).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	for events := json.NewDecoder(stream); ; {
		var event metav1.WatchEvent
		if err := events.Decode(&event); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(event.Object.Raw); err != nil {
			return nil, err
		}
		switch watch.EventType(event.Type) {
		case watch.Error:
			return nil, apierrors.FromObject(object)
		case watch.Deleted:
			if ref.UID == "" || object.GetUID() == ref.UID {
				return object, nil
			}
		}
	}
}
