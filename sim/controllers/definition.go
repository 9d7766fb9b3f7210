package controllers

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	cleanupFinalizer = "customresourcecleanup.apiextensions.k8s.io"
	// serverPatience is real time. A server checks on a deleted definition's objects every five seconds.
	serverPatience = 15 * time.Second
)

// A definition is the part of a CustomResourceDefinition that matters here.
type definition struct {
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

func (d *definition) established() bool {
	return meta.IsStatusConditionTrue(d.Status.Conditions, "Established")
}

// obstacle is the condition that says why the server will not serve the definition as it stands, or nil.
func (d *definition) obstacle() *metav1.Condition {
	if established := meta.FindStatusCondition(d.Status.Conditions, "Established"); established != nil && established.Reason == "InvalidCABundle" {
		return established
	}
	return d.nameClash()
}

// nameClash is the condition that says why the definition's names were refused, or nil.
func (d *definition) nameClash() *metav1.Condition {
	if !meta.IsStatusConditionFalse(d.Status.Conditions, "NamesAccepted") {
		return nil
	}
	return meta.FindStatusCondition(d.Status.Conditions, "NamesAccepted")
}

// servedAs prefers the storage version, which can be read without conversion.
func (d *definition) servedAs() (schema.GroupVersionResource, bool) {
	gvr := schema.GroupVersionResource{Group: d.Spec.Group, Resource: d.Spec.Names.Plural}
	for _, version := range d.Spec.Versions {
		if version.Served && (version.Storage || gvr.Version == "") {
			gvr.Version = version.Name
		}
	}
	return gvr, gvr.Version != "" && d.established()
}

// followDefinition waits for the server's own controllers, which establish a
// definition and delete its objects in real time, and tell no observer.
func (s *Set) followDefinition(ctx context.Context, e *entry) error {
	for giveUp := time.Now().Add(serverPatience); ; {
		atRest, err := s.definitionAtRest(ctx, e)
		if atRest || err != nil || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-ctx.Done():
			return &noAnswer{ctx.Err()}
		case <-time.After(pollInterval):
		}
		if err := s.refresh(ctx, e); err != nil || e.removed {
			return err
		}
	}
}

func (s *Set) definitionAtRest(ctx context.Context, e *entry) (bool, error) {
	crd := e.obj.(*definition)
	gvr, isServed := crd.servedAs()
	var r *resource
	if isServed {
		r = s.served.learn(gvr, crd.Spec.Names.Kind, crd.Spec.Scope == "Namespaced")
	}
	if !deleting(crd) {
		return crd.established() || crd.obstacle() != nil, nil
	}
	cleanedUp := !hasFinalizer(crd, cleanupFinalizer)
	if r == nil {
		return cleanedUp, nil
	}
	if err := s.fetchAll(ctx, r, "", s.now); err != nil {
		return false, err
	}
	s.await(e, r.ref("", ""))
	left := s.instances(r, "")
	heldUp := len(left) > 0 && !slices.ContainsFunc(left, func(e *entry) bool { return !deleting(e.obj) })
	return cleanedUp || heldUp, nil
}

func (s *Set) forgetInstances(crd *definition) {
	r := s.served.byName[schema.GroupResource{Group: crd.Spec.Group, Resource: crd.Spec.Names.Plural}]
	if r == nil || r.goType != nil {
		return
	}
	for _, e := range s.instances(r, "") {
		s.forget(e)
	}
	s.served.forget(r)
}
