package cases_test

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/applysim/applysim/sim/subject"
)

var storeKind = schema.GroupVersionKind{Group: "data.example", Version: "v1", Kind: "Store"}

const storeFinalizer, byStore = "data.example/class", "store"

// A mistake is one that the store operator can make. With the empty one it is sound.
type mistake string

const (
	watchesNoChild  mistake = "it does not watch its children"
	trustsTheCache  mistake = "it makes a child if its cache lists none"
	trustsItsStatus mistake = "it skips a generation that its status has, and writes that first"
	guardsTooLate   mistake = "it adds its finalizer after the child that needs it"
	letsGoTooSoon   mistake = "it removes its finalizer before that child"
	resetsMarks     mistake = "it resets a child's annotations"
	stampsTheTime   mistake = "it stamps its status with the time"
	pollsAndUpdates mistake = "it updates a child every second"
	servesAWebhook  mistake = "it registers a webhook"
)

// A storeOperator gives each Store a ConfigMap, a Secret, and a PriorityClass, which nothing can own.
type storeOperator struct {
	client.Client
	flaw mistake
}

func newStore() *unstructured.Unstructured {
	store := &unstructured.Unstructured{}
	store.SetGroupVersionKind(storeKind)
	return store
}

func storesWith(f mistake) subject.Subject {
	return subject.FromOperator(subject.Operator{
		Name: "stores", For: storeKind, Owns: []schema.GroupKind{{Kind: "ConfigMap"}, {Kind: "Secret"}, {Group: schedulingv1.GroupName, Kind: "PriorityClass"}},
		Options: func(options *ctrl.Options) { options.Client.Cache = &client.CacheOptions{Unstructured: true} },
		Setup: func(manager ctrl.Manager) error {
			if f == servesAWebhook {
				manager.GetWebhookServer().Register("/mutate", nil)
			}
			err := manager.GetFieldIndexer().IndexField(context.Background(), &corev1.Secret{}, byStore, func(secret client.Object) []string {
				return []string{secret.GetLabels()[byStore]}
			})
			if err != nil {
				return err
			}
			controller := ctrl.NewControllerManagedBy(manager).For(newStore())
			if f != watchesNoChild {
				controller = controller.Owns(&corev1.ConfigMap{}).Owns(&corev1.Secret{})
			}
			return controller.Complete(storeOperator{manager.GetClient(), f})
		},
	})
}

func (o storeOperator) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	store := newStore()
	if err := o.Get(ctx, request.NamespacedName, store); err != nil {
		return result, client.IgnoreNotFound(err)
	}
	class := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: store.GetName()}}
	guard := func(change func(client.Object, string) bool) func() error {
		return func() error {
			if !change(store, storeFinalizer) {
				return nil
			}
			return o.Update(ctx, store)
		}
	}
	steps := []func() error{guard(controllerutil.AddFinalizer), func() error { return client.IgnoreAlreadyExists(o.Create(ctx, class)) }}
	swapped := o.flaw == guardsTooLate
	if store.GetDeletionTimestamp() != nil {
		steps = []func() error{func() error { return client.IgnoreNotFound(o.Delete(ctx, class)) }, guard(controllerutil.RemoveFinalizer)}
		swapped = o.flaw == letsGoTooSoon
	} else {
		steps = append(steps, func() error { return o.provide(ctx, store) })
	}
	if swapped {
		steps[0], steps[1] = steps[1], steps[0]
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return result, err
		}
	}
	if o.flaw == pollsAndUpdates {
		result.RequeueAfter = time.Second
	}
	return result, nil
}

func (o storeOperator) provide(ctx context.Context, store *unstructured.Unstructured) error {
	observed, _, _ := unstructured.NestedInt64(store.Object, "status", "observedGeneration")
	report := func() error {
		status := map[string]any{"phase": "Ready", "observedGeneration": store.GetGeneration()}
		if o.flaw == stampsTheTime {
			status["seen"] = time.Now().Format(time.RFC3339Nano)
		}
		store.Object["status"] = status
		return o.Status().Update(ctx, store)
	}
	if o.flaw == trustsItsStatus {
		if observed == store.GetGeneration() {
			return nil
		}
		if err := report(); err != nil {
			return err
		}
	}
	size, _, _ := unstructured.NestedInt64(store.Object, "spec", "size")
	name := metav1.ObjectMeta{Namespace: store.GetNamespace(), Name: store.GetName(), Labels: map[string]string{byStore: store.GetName()}}
	settings := &corev1.ConfigMap{ObjectMeta: name}
	_, err := controllerutil.CreateOrUpdate(ctx, o, settings, func() error {
		if settings.Data = map[string]string{"size": fmt.Sprint(size)}; o.flaw == resetsMarks {
			settings.Annotations = nil
		}
		return ctrl.SetControllerReference(store, settings, o.Scheme())
	})
	if err == nil && o.flaw == pollsAndUpdates {
		err = o.Update(ctx, settings)
	}
	if err != nil {
		return err
	}
	var secrets corev1.SecretList
	if err := o.List(ctx, &secrets, client.MatchingFields{byStore: store.GetName()}); err != nil || len(secrets.Items) > 0 {
		return cmp.Or(err, report())
	}
	secret := &corev1.Secret{ObjectMeta: name}
	if o.flaw == trustsTheCache {
		secret.Name, secret.GenerateName = "", name.Name+"-"
	}
	if err := ctrl.SetControllerReference(store, secret, o.Scheme()); err != nil {
		return err
	}
	return cmp.Or(client.IgnoreAlreadyExists(o.Create(ctx, secret)), report())
}
