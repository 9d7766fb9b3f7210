// Package operator is a small operator in kubebuilder's style, to show how one is tested with
// applysim. It runs each Site as a Deployment behind a Service.
package operator

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/applysim/applysim/deploy/applier"
	"github.com/applysim/applysim/deploy/waiter"
)

// SiteKind is the custom resource that testdata/sites.yaml defines.
var SiteKind = schema.GroupVersionKind{Group: "web.example", Version: "v1", Kind: "Site"}

type site struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Image string `json:"image"`
		// Track is part of the selector, so changing it recreates the Deployment.
		Track string `json:"track"`
		// Replicas is left unset where an autoscaler decides.
		Replicas *int32 `json:"replicas"`
		Exposed  bool   `json:"exposed"`
	} `json:"spec"`
}

// Reconciler keeps the children of each Site as its spec asks.
type Reconciler struct {
	Client  client.Client
	Applier *applier.Applier
}

// SetupWithManager has a Site reconciled whenever it or one of its children changes.
func (r Reconciler) SetupWithManager(manager ctrl.Manager) error {
	site := &unstructured.Unstructured{}
	site.SetGroupVersionKind(SiteKind)
	return ctrl.NewControllerManagedBy(manager).For(site).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).Complete(r)
}

// Reconcile applies a Site's children, prunes those it no longer has, and reports how they fare.
func (r Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	owner := &unstructured.Unstructured{}
	owner.SetGroupVersionKind(SiteKind)
	if err := r.Client.Get(ctx, request.NamespacedName, owner); err != nil || owner.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var wanted site
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(owner.Object, &wanted); err != nil {
		return reconcile.Result{}, reconcile.TerminalError(err)
	}

	results, err := r.Applier.Reconcile(ctx, owner, wanted.children(),
		applier.ReconcileOptions{Options: applier.Options{RecreateImmutable: true, Prune: true}})
	phase := "Serving"
	for _, child := range results.Live() {
		if state := waiter.Check(child).State; state == waiter.Pending || state == waiter.Failed {
			phase = "Starting"
		}
	}
	if err != nil {
		phase = "Refused"
	}
	owner.Object["status"] = map[string]any{"phase": phase, "observedGeneration": owner.GetGeneration()}
	return reconcile.Result{}, errors.Join(err, r.Client.Status().Update(ctx, owner))
}

func (s site) children() []client.Object {
	name := metav1.ObjectMeta{Name: s.Name, Namespace: s.Namespace}
	labels := map[string]string{"site": s.Name, "track": s.Spec.Track}
	children := []client.Object{&appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{
		Replicas: s.Spec.Replicas,
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "server", Image: s.Spec.Image}}},
		},
	}}}
	if s.Spec.Exposed {
		children = append(children, &corev1.Service{ObjectMeta: name, Spec: corev1.ServiceSpec{Selector: labels, Ports: []corev1.ServicePort{{Port: 80}}}})
	}
	return children
}
