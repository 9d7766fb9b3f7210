package object

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
)

// CRDs is the resource of CustomResourceDefinitions.
var CRDs = Resource{
	GroupVersionResource: schema.GroupVersionResource{Group: CRDKind.Group, Version: "v1", Resource: "customresourcedefinitions"}, Kind: CRDKind.Kind,
}

// DefinedBy is the kind that a CRD defines.
func DefinedBy(crd *unstructured.Unstructured) schema.GroupKind {
	return schema.GroupKind{Group: Text(crd, "spec", "group"), Kind: Text(crd, "spec", "names", "kind")}
}

// WhyNotServed is the server's reason not to serve a stored CRD as it stands, or "".
func WhyNotServed(crd *unstructured.Unstructured) string {
	for _, condition := range Maps(crd.Object, "status", "conditions") {
		if condition["status"] == "False" && (condition["type"] == "NamesAccepted" || condition["reason"] == "InvalidCABundle") {
			return fmt.Sprint(condition["reason"], ": ", condition["message"])
		}
	}
	return ""
}

// AwaitCRD returns a CRD, or nil if there is none, once the server has acted on its last change: discovery lists exactly
// its served versions, or it is refused, or only finalizers hold up its deletion. A real server takes real time over that.
func (m *Mapper) AwaitCRD(ctx context.Context, name string) (crd *unstructured.Unstructured, err error) {
	const poll, patience = 5 * time.Millisecond, time.Minute
	err = wait.PollUntilContextTimeout(ctx, poll, patience, true, func(ctx context.Context) (_ bool, err error) {
		m.forgetGroup(schema.ParseGroupResource(name).Group)
		switch crd, err = m.Client(CRDs, "").Get(ctx, name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			crd = nil
			return true, nil
		case err != nil:
			return false, err
		case IsTerminating(crd):
			return m.isHeldUp(ctx, crd), m.Err()
		}
		return WhyNotServed(crd) != "" || m.serves(ctx, crd), m.Err()
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the server to act on the CustomResourceDefinition %s: %w", name, err)
	}
	return crd, nil
}

func (m *Mapper) serves(ctx context.Context, crd *unstructured.Unstructured) bool {
	established := slices.ContainsFunc(Maps(crd.Object, "status", "conditions"), func(condition map[string]any) bool {
		return condition["type"] == "Established" && condition["status"] == "True"
	})
	if kind := DefinedBy(crd); established && !IsBuiltin(kind.Group) {
		for _, version := range Maps(crd.Object, "spec", "versions") {
			resource, served := m.ByKind(kind.WithVersion(fmt.Sprint(version["name"])))
			if served != (version["served"] == true) {
				return false
			}
			if served {
				// A real server opens the storage on first use. If that is for the CRD's deletion, the deletion stalls for minutes.
				_, _ = m.Client(resource, "").List(ctx, metav1.ListOptions{Limit: 1})
			}
		}
	}
	return established
}

func (m *Mapper) isHeldUp(ctx context.Context, crd *unstructured.Unstructured) bool {
	if !slices.Contains(crd.GetFinalizers(), "customresourcecleanup.apiextensions.k8s.io") {
		return true
	}
	resource, served := m.Served(DefinedBy(crd))
	if !served {
		return false
	}
	left, err := m.Client(resource, "").List(ctx, metav1.ListOptions{})
	return err == nil && len(left.Items) > 0 &&
		!slices.ContainsFunc(left.Items, func(item unstructured.Unstructured) bool { return !IsTerminating(&item) })
}
