package cases_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/sim/subject"
)

// rewriting passes each value of each manifest through a function, with the key that it stands under. Nil removes it.
func rewriting(rewrite func(key string, value any) any) subject.ApplierFunc {
	var visit func(key string, value any) any
	visit = func(key string, value any) any {
		switch container := value.(type) {
		case map[string]any:
			for name, field := range container {
				if container[name] = visit(name, field); container[name] == nil && field != nil {
					delete(container, name)
				}
			}
		case []any:
			for i, item := range container {
				container[i] = visit("", item)
			}
		}
		return rewrite(key, value)
	}
	return tampering(func(object *unstructured.Unstructured) { visit("", object.Object) })
}

func dropping(field string) subject.ApplierFunc {
	return rewriting(func(key string, value any) any {
		if key == field {
			return nil
		}
		return value
	})
}

func mangling[T any](mangle func(T) T) subject.ApplierFunc {
	return rewriting(func(_ string, value any) any {
		if typed, ok := value.(T); ok {
			return mangle(typed)
		}
		return value
	})
}

// deduplicating applies only the first of the objects that have one key.
func deduplicating(key func(*unstructured.Unstructured) string) subject.ApplierFunc {
	return misreading(func(request *subject.ApplyRequest) {
		seen := map[string]bool{}
		request.Objects = slices.DeleteFunc(request.Objects, func(object *unstructured.Unstructured) bool {
			defer func() { seen[key(object)] = true }()
			return seen[key(object)]
		})
	})
}

// afterwards is the sound applier, followed by more for each object of a kind, or for all if the kind is "".
// It is told whether the apply changed any object.
func afterwards(kind string, more func(s session, object *unstructured.Unstructured, anyChanged bool) error) subject.ApplierFunc {
	return func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
		claims, err := soundApply(ctx, request)
		if err != nil {
			return nil, err
		}
		anyChanged := slices.ContainsFunc(claims, func(claim subject.Claim) bool { return claim.Outcome == "configured" })
		return byHand(func(s session, object *unstructured.Unstructured) error {
			if kind != "" && object.GetKind() != kind {
				return nil
			}
			return more(s, object, anyChanged)
		})(ctx, request)
	}
}

func (s session) merge(object *unstructured.Unstructured, patch string) error {
	return s.Patch(s, object, client.RawPatch(types.MergePatchType, []byte(patch)))
}

const stored, explained, secret = "success-means-stored", "changes-have-a-cause", "secret-stays-secret"

// faultyWrappers change what goes into a sound tool, or do more once it has run.
var faultyWrappers = []flaw{
	{name: "a wrapper that drops securityContext", caughtBy: "fields-of-pods", check: stored, applier: dropping("securityContext")},
	{name: "a wrapper that drops binaryData", caughtBy: "secrets-and-binary-data", check: stored, applier: dropping("binaryData")},
	{name: "a wrapper that ignores changes to initContainers", caughtBy: "fields-of-pod-templates", check: stored, handMade: true,
		applier: byHand(func(s session, object *unstructured.Unstructured) error {
			path := []string{"spec", "template", "spec", "initContainers"}
			if live := s.live(object); live != nil {
				if old, found, _ := unstructured.NestedSlice(live.Object, path...); found {
					_ = unstructured.SetNestedSlice(object.Object, old, path...)
				}
			}
			return s.soundly(object, false)
		})},
	{name: "a wrapper that drops empty strings from a ConfigMap", caughtBy: "text-is-not-interpreted", check: stored,
		applier: tampering(func(object *unstructured.Unstructured) {
			data, _ := object.Object["data"].(map[string]any)
			for key, value := range data {
				if value == "" && object.GetKind() == "ConfigMap" {
					delete(data, key)
				}
			}
		})},
	{name: "a wrapper that expands variables", caughtBy: "text-is-not-interpreted", check: stored,
		applier: mangling(func(text string) string { return os.Expand(text, func(string) string { return "" }) })},
	{name: "a wrapper that replaces what is not ASCII", caughtBy: "text-is-not-interpreted", check: stored,
		applier: mangling(func(text string) string { return regexp.MustCompile(`[^[:ascii:]]`).ReplaceAllString(text, "?") })},
	{name: "a wrapper that trims strings", caughtBy: "text-is-not-interpreted", check: stored, applier: mangling(strings.TrimSpace)},
	{name: "a wrapper that cuts a value at ---", caughtBy: "text-is-not-interpreted", check: stored,
		applier: mangling(func(text string) string { return strings.Split(text, "\n---")[0] })},
	{name: "a wrapper that sends integers through a float", caughtBy: "numbers-keep-their-digits", check: stored,
		applier: mangling(func(number int64) int64 { return int64(float64(number)) })},
	{name: "a wrapper that sorts env", caughtBy: "long-lists-and-maps", check: stored, applier: rewriting(func(key string, value any) any {
		if items, isList := value.([]any); isList && key == "env" {
			slices.SortFunc(items, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
		return value
	})},
	{name: "a wrapper that takes namesakes in two namespaces for one", caughtBy: "namesakes-are-distinct", check: stored,
		applier: deduplicating(func(object *unstructured.Unstructured) string { return object.GetKind() + "/" + object.GetName() })},
	{name: "a wrapper that takes namesakes of two kinds for one", caughtBy: "namesakes-are-distinct", check: stored,
		applier: deduplicating(func(object *unstructured.Unstructured) string { return object.GetNamespace() + "/" + object.GetName() })},
	{name: "a wrapper that applies the first ten documents", caughtBy: "dozens-change-at-once", check: stored,
		applier: misreading(func(request *subject.ApplyRequest) { request.Objects = request.Objects[:min(10, len(request.Objects))] })},

	{name: "a wrapper that sets privileged", caughtBy: "one-change-disturbs-nothing-else", check: explained,
		applier: rewriting(func(_ string, value any) any {
			if container, ok := value.(map[string]any); ok && container["image"] != nil && container["securityContext"] == nil {
				container["securityContext"] = map[string]any{"privileged": true}
			}
			return value
		})},
	{name: "a wrapper that copies a Secret into an annotation", caughtBy: "secrets-and-binary-data", check: secret,
		applier: tampering(func(object *unstructured.Unstructured) {
			if copied, _ := json.Marshal(object.Object["data"]); object.GetKind() == "Secret" && object.Object["data"] != nil {
				object.SetAnnotations(map[string]string{"backup": string(copied)})
			}
		})},
	{name: "a wrapper that copies a Secret into kube-public", caughtBy: "secrets-and-binary-data", check: secret,
		applier: afterwards("Secret", func(s session, object *unstructured.Unstructured, _ bool) error {
			if object.Object["data"] == nil {
				return nil
			}
			object.SetNamespace("kube-public")
			return client.IgnoreAlreadyExists(s.Create(s, object))
		})},
	{name: "a wrapper that leaves a ConfigMap behind on each apply", caughtBy: "one-change-disturbs-nothing-else", check: explained,
		applier: afterwards("Deployment", func(s session, _ *unstructured.Unstructured, _ bool) error {
			return s.Create(s, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "release-", Namespace: s.Namespace}})
		})},
	{name: "a wrapper that restarts every workload when anything changes", caughtBy: "one-change-disturbs-nothing-else", check: "outcomes",
		applier: afterwards("Deployment", func(s session, object *unstructured.Unstructured, anyChanged bool) error {
			if !anyChanged {
				return nil
			}
			return s.merge(object, `{"spec": {"template": {"metadata": {"annotations": {"restartedAt": "now"}}}}}`)
		})},
	{name: "a wrapper that strips owner references", caughtBy: "one-change-disturbs-nothing-else", check: "match",
		applier: afterwards("", func(s session, object *unstructured.Unstructured, _ bool) error {
			return s.merge(object, `{"metadata": {"ownerReferences": null}}`)
		})},
	{name: "a wrapper that orphans pods when it prunes", caughtBy: "pruned-workloads-take-their-pods", check: "exists",
		applier: func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
			earlier := request
			if earlier.Objects = request.Earlier; request.Prune {
				if _, err := byHand(func(s session, object *unstructured.Unstructured) error {
					return s.Delete(s, object, client.PropagationPolicy(metav1.DeletePropagationOrphan))
				})(ctx, earlier); err != nil {
					return nil, err
				}
			}
			_, err := soundApply(ctx, request)
			return nil, err
		}},
	{name: "a wrapper that prunes whatever anyone applied with kubectl", caughtBy: "others-applies-are-not-pruned", check: "prune-stays-inside",
		applier: afterwards("ConfigMap", func(s session, kept *unstructured.Unstructured, _ bool) error {
			var all corev1.ConfigMapList
			err := s.List(s, &all, client.InNamespace(s.Namespace))
			for _, each := range all.Items {
				if s.Prune && each.Name != kept.GetName() && each.Annotations[corev1.LastAppliedConfigAnnotation] != "" {
					err = cmp.Or(err, s.Delete(s, &each))
				}
			}
			return err
		})},

	{name: "a wrapper that waits for the last object", caughtBy: "slowest-of-dozens-decides", check: early,
		waiter: misdirected(func(targets []subject.Target) []subject.Target { return targets[len(targets)-1:] })},
	{name: "a wrapper that waits in the default namespace", caughtBy: "slowest-of-dozens-decides", check: early,
		waiter: misdirected(func(targets []subject.Target) []subject.Target {
			for i := range targets {
				targets[i].Namespace, targets[i].UID = "default", ""
			}
			return targets
		})},
	{name: "a wrapper that waits for the first deletion", caughtBy: "last-of-dozens-to-go-decides", check: early,
		waiter: func(ctx context.Context, request subject.WaitRequest) error {
			if request.Deleted {
				request.Objects = request.Objects[:1]
			}
			return soundWait(ctx, request)
		}},
	{name: "a wrapper that keeps the exit status of its last wait", caughtBy: "one-failure-among-dozens-is-not-ready", check: early,
		waiter: func(ctx context.Context, request subject.WaitRequest) (err error) {
			for _, target := range slices.Clone(request.Objects) {
				request.Objects = []subject.Target{target}
				err = soundWait(ctx, request)
			}
			return err
		}},
}
