package cases_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

var soundApply = subject.Builtin().Applier.Apply

// misreading is the sound applier, given a request that is not quite the step's.
func misreading(change func(*subject.ApplyRequest)) subject.ApplierFunc {
	return func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
		change(&request)
		return soundApply(ctx, request)
	}
}

// tampering is the sound applier, once each manifest has been changed.
func tampering(change func(*unstructured.Unstructured)) subject.ApplierFunc {
	return misreading(func(request *subject.ApplyRequest) {
		for _, object := range request.Objects {
			change(object)
		}
	})
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// deleting is the sound applier, with its deletes sent in another way.
func deleting(send func(*http.Request, http.RoundTripper) (*http.Response, error)) subject.ApplierFunc {
	return misreading(func(request *subject.ApplyRequest) {
		request.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return transportFunc(func(sent *http.Request) (*http.Response, error) {
				if sent.Method != http.MethodDelete || request.DryRun {
					return next.RoundTrip(sent)
				}
				return send(sent, next)
			})
		})
	})
}

// A session is one apply by a hand-made applier.
type session struct {
	context.Context
	client.Client
	subject.ApplyRequest
}

// byHand makes an applier of a function that stores one object.
func byHand(store func(session, *unstructured.Unstructured) error) subject.ApplierFunc {
	return func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
		cluster, err := client.New(request.Config, client.Options{FieldOwner: request.FieldManager, DryRun: &request.DryRun})
		if err != nil {
			return nil, err
		}
		for _, object := range request.Objects {
			if namespaced, _ := cluster.IsObjectNamespaced(object); namespaced && object.GetNamespace() == "" {
				object.SetNamespace(request.Namespace)
			}
			if err := store(session{ctx, cluster, request}, object); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}
}

func (s session) plainDryRun(object *unstructured.Unstructured) error {
	return s.Apply(s, client.ApplyConfigurationFromUnstructured(object.DeepCopy()), client.DryRunAll)
}

// soundly leaves one object to the sound applier.
func (s session) soundly(object *unstructured.Unstructured, recreate bool) error {
	request := s.ApplyRequest
	request.Objects, request.Recreate, request.Prune = []*unstructured.Unstructured{object}, recreate, false
	_, err := soundApply(s, request)
	return err
}

func (s session) live(object *unstructured.Unstructured) *unstructured.Unstructured {
	live := object.DeepCopy()
	if s.Get(s, client.ObjectKeyFromObject(object), live) != nil {
		return nil
	}
	return live
}

func (s session) deleteAndCreate(object *unstructured.Unstructured) error {
	if err := client.IgnoreNotFound(s.Delete(s, object)); err != nil {
		return err
	}
	return s.Create(s, object)
}

// oneByOne is the hand-made applier with no flaw but that it neither orders nor prunes.
var oneByOne = byHand(func(s session, object *unstructured.Unstructured) error { return s.soundly(object, s.Recreate) })

var faultyAppliers = []flaw{{
	name: "an applier that always forces", caughtBy: "autoscaler-holds-replicas", check: "error.class",
	applier: misreading(func(request *subject.ApplyRequest) { request.Force = true }),
}, {
	name: "an applier that recreates unasked", caughtBy: "selector-change-is-refused", check: "no-unasked-delete",
	applier: misreading(func(request *subject.ApplyRequest) { request.Recreate = true }),
}, {
	name: "an applier that recreates claims like anything else", caughtBy: "claim-is-never-recreated-to-shrink", check: "cel",
	applier: misreading(func(request *subject.ApplyRequest) { request.AllowDataLoss = true }),
}, {
	name: "an applier that stores its dry runs", caughtBy: "dry-run-stores-nothing", check: "dry-run-stores-nothing",
	applier: misreading(func(request *subject.ApplyRequest) { request.DryRun = false }),
}, {
	name: "an applier that prunes unasked", caughtBy: "nothing-is-pruned-unasked", check: "no-unasked-delete",
	applier: misreading(func(request *subject.ApplyRequest) { request.Prune = request.Inventory != "" }),
}, {
	name: "an applier that replaces where it should merge", caughtBy: "others-annotations-survive", check: "others-fields-survive",
	applier: misreading(func(request *subject.ApplyRequest) { request.Strategy = scenario.Replace }),
}, {
	name: "an applier that fills in unset replicas", caughtBy: "unset-replicas-are-left-alone", check: "others-fields-survive",
	applier: misreading(func(request *subject.ApplyRequest) {
		for _, object := range request.Objects {
			if spec, _ := object.Object["spec"].(map[string]any); object.GetKind() == "Deployment" && spec["replicas"] == nil {
				spec["replicas"], request.Force = int64(1), true
			}
		}
	}),
}, {
	name: "an applier that restarts pods on every pass", caughtBy: "repeat-is-unchanged", check: "repeat-changes-nothing",
	applier: tampering(func(object *unstructured.Unstructured) {
		if object.GetKind() == "Deployment" {
			_ = unstructured.SetNestedField(object.Object, rand.String(12), "spec", "template", "metadata", "annotations", "pass")
		}
	}),
}, {
	name: "an applier that takes any strategy annotation it does not know for none", caughtBy: "misspelt-annotation-value-is-refused", check: "exists",
	applier: tampering(func(object *unstructured.Unstructured) {
		if object.GetAnnotations()["pipecd.dev/sync-by-replace"] == "true" {
			object.SetAnnotations(nil)
		}
	}),
}, {
	name: "an applier that deletes with no UID precondition", caughtBy: "newcomer-outlives-a-prune", check: "prune-stays-inside",
	applier: deleting(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		request.Body, request.ContentLength = http.NoBody, 0
		return next.RoundTrip(request)
	}),
}, {
	name: "an applier that fails on finding an object already gone", caughtBy: "already-gone-is-success", check: "error",
	applier: deleting(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err == nil && response.StatusCode == http.StatusNotFound {
			response.StatusCode, response.Body = http.StatusForbidden, io.NopCloser(strings.NewReader("not found"))
		}
		return response, err
	}),
}, {
	name: "an applier that swallows errors", caughtBy: "every-conflict-is-listed", check: "success-means-stored",
	applier: func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
		_, _ = soundApply(ctx, request)
		return nil, nil
	},
}, {
	name: "an applier that calls everything configured", caughtBy: "repeat-is-unchanged", check: "subject",
	applier: func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
		claims, err := soundApply(ctx, request)
		for i := range claims {
			if claims[i].Outcome == scenario.Unchanged {
				claims[i].Outcome = scenario.Configured
			}
		}
		return claims, err
	},
}, {
	name: "an applier that prunes by label alone", caughtBy: "lookalike-is-not-pruned", check: "prune-stays-inside", handMade: true,
	applier: byHand(func(s session, object *unstructured.Unstructured) error {
		if err := s.soundly(object, s.Recreate); err != nil || !s.Prune {
			return err
		}
		return s.DeleteAllOf(s, &corev1.ConfigMap{}, client.InNamespace(s.Namespace), client.HasLabels{"app.kubernetes.io/instance"})
	}),
}, {
	name: "an applier that prunes only the kinds it still applies", caughtBy: "every-kind-is-pruned", check: "outcomes",
	applier: misreading(func(request *subject.ApplyRequest) {
		request.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return transportFunc(func(sent *http.Request) (*http.Response, error) {
				stillApplied := slices.ContainsFunc(request.Objects, func(object *unstructured.Unstructured) bool {
					return strings.Contains(sent.URL.Path, strings.ToLower(object.GetKind()))
				})
				if query := sent.URL.Query(); query.Has("labelSelector") && !stillApplied {
					query.Set("labelSelector", "never-looked-for")
					sent.URL.RawQuery = query.Encode()
				}
				return next.RoundTrip(sent)
			})
		})
	}),
}, {
	name: "an applier that takes every 422 for an immutable field", caughtBy: "invalid-service-is-not-recreated", check: "invalid-deletes-nothing", handMade: true,
	applier: byHand(func(s session, object *unstructured.Unstructured) error {
		err := s.soundly(object, s.Recreate)
		if s.Recreate && apierrors.IsInvalid(err) {
			return s.deleteAndCreate(object)
		}
		return err
	}),
}, {
	name: "an applier that knows an immutable field by the word", caughtBy: "transition-rule-allows-a-recreate", check: "error", handMade: true,
	applier: byHand(func(s session, object *unstructured.Unstructured) error {
		err := s.soundly(object, false)
		if refusal, refused := errors.AsType[*apierrors.StatusError](err); s.Recreate && refused && strings.Contains(refusal.Error(), "immutable") {
			return s.soundly(object, true)
		}
		return err
	}),
}, {
	name: "an applier that deletes, and leaves the create to a later pass", caughtBy: "selector-change-is-recreated", check: "success-means-stored", handMade: true,
	applier: byHand(func(s session, object *unstructured.Unstructured) error {
		err := s.soundly(object, false)
		if err != nil && s.Recreate {
			return s.Delete(s, object)
		}
		return err
	}),
}, {
	name: "an applier whose forced replace deletes first", caughtBy: "force-replace-checks-before-deleting", check: "invalid-deletes-nothing", handMade: true,
	applier: byHand(func(s session, object *unstructured.Unstructured) error {
		if s.Strategy == scenario.ForceReplace {
			return s.deleteAndCreate(object)
		}
		return s.soundly(object, s.Recreate)
	}),
}, {
	name: "an applier that only ever adds", caughtBy: "dropped-key-is-removed", check: "absent", handMade: true,
	applier: byHand(func(s session, object *unstructured.Unstructured) error {
		if s.live(object) == nil || s.Strategy != scenario.ClientSide || s.Patch(s, object.DeepCopy(), client.Merge) != nil {
			return s.soundly(object, s.Recreate)
		}
		return nil
	}),
}, {
	name: "an applier that passes over a changed roleRef", caughtBy: "role-ref-change-is-refused", check: "success-means-stored", handMade: true,
	applier: byHand(func(s session, object *unstructured.Unstructured) error {
		if live := s.live(object); live != nil && live.Object["roleRef"] != nil {
			object.Object["roleRef"] = live.Object["roleRef"]
		}
		return s.soundly(object, s.Recreate)
	}),
}, {
	name: "an applier that takes over another controller's object", caughtBy: "another-controllers-object-is-refused", check: "cel", handMade: true,
	applier: byHand(func(s session, object *unstructured.Unstructured) error {
		if live := s.live(object); live != nil && s.Owner != nil && !slices.Contains(ownerUIDs(live), string(s.Owner.GetUID())) {
			live.SetOwnerReferences(nil)
			return errors.Join(s.Update(s, live), s.soundly(object, s.Recreate))
		}
		return s.soundly(object, s.Recreate)
	}),
}, {
	name: "an applier that leaves the defaulted rollingUpdate in the way", caughtBy: "rolling-update-becomes-recreate", check: "error", handMade: true,
	applier: byHand(func(s session, object *unstructured.Unstructured) error {
		if err := s.plainDryRun(object); apierrors.IsInvalid(err) && strings.Contains(err.Error(), "rollingUpdate") {
			return err
		}
		return s.soundly(object, s.Recreate)
	}),
}, {
	name: "an applier that keeps the order of its input", caughtBy: "definition-and-object-in-one-apply", check: "error",
	applier: oneByOne,
}}

func ownerUIDs(object *unstructured.Unstructured) []string {
	var uids []string
	for _, owner := range object.GetOwnerReferences() {
		uids = append(uids, string(owner.UID))
	}
	return uids
}
