package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
)

// A crd is the part of a CustomResourceDefinition that matters here.
type crd struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Group string `json:"group"`
		Scope string `json:"scope"`
		Names struct {
			Kind   string `json:"kind"`
			Plural string `json:"plural"`
		} `json:"names"`
		Versions []struct {
			Name    string `json:"name"`
			Served  bool   `json:"served"`
			Storage bool   `json:"storage"`
		} `json:"versions"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (d *crd) established() bool {
	return meta.IsStatusConditionTrue(d.Status.Conditions, "Established")
}

// nameClash is the condition that says why the CRD's names were refused, or nil.
func (d *crd) nameClash() *metav1.Condition {
	if !meta.IsStatusConditionFalse(d.Status.Conditions, "NamesAccepted") {
		return nil
	}
	return meta.FindStatusCondition(d.Status.Conditions, "NamesAccepted")
}

// servedAs prefers the storage version, which can be read without conversion.
func (d *crd) servedAs() (schema.GroupVersionResource, bool) {
	gvr := schema.GroupVersionResource{Group: d.Spec.Group, Resource: d.Spec.Names.Plural}
	for _, version := range d.Spec.Versions {
		if version.Served && (version.Storage || gvr.Version == "") {
			gvr.Version = version.Name
		}
	}
	return gvr, gvr.Version != "" && d.established()
}

// followCRD waits for the server's own controllers, which establish a
// CRD and delete its objects in real time, and tell no observer.
func (s *Set) followCRD(ctx context.Context, e *entry) error {
	latest, err := s.mapper.AwaitCRD(ctx, e.ref.Name)
	if ctx.Err() == nil && wait.Interrupted(err) {
		return err // The server answers, and waiting again would only hold up the rest.
	} else if err != nil {
		return unlessAnswered(err)
	}
	if latest == nil || latest.GetResourceVersion() != e.obj.GetResourceVersion() {
		if err := s.refresh(ctx, e); err != nil || e.removed {
			return err
		}
	}
	stored := e.obj.(*crd)
	gvr, isServed := stored.servedAs()
	if !isServed {
		return nil
	}
	r := s.served.learn(gvr, stored.Spec.Names.Kind, stored.Spec.Scope == "Namespaced")
	if !deleting(stored) {
		return nil
	}
	if err := s.fetchAll(ctx, r, "", s.now); err != nil {
		return err
	}
	s.await(e, r.ref("", ""))
	return nil
}

func (s *Set) forgetInstances(stored *crd) {
	r := s.served.byName[schema.GroupResource{Group: stored.Spec.Group, Resource: stored.Spec.Names.Plural}]
	if r == nil || r.goType != nil {
		return
	}
	for _, e := range s.instances(r, "") {
		s.forget(e)
	}
	s.served.forget(r)
	s.mapper.Forget()
}
