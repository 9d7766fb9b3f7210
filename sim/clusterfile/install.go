package clusterfile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

// fieldManager owns the fields of a cluster's own objects.
const fieldManager = "platform"

// Objects are installed in stages. What can refuse a write comes last, as it may in a real cluster's history.
const (
	stageGround = iota
	stageClasses
	stageRest
	stageGuards
	stageAdmission
	stages
)

func stageOf(manifest scenario.Manifest) int {
	switch kind := object.KindOf(manifest.Object); {
	case kind == object.CRDKind || kind == object.NamespaceKind:
		return stageGround
	case kind.Group == admissionv1.GroupName:
		return stageAdmission
	case !object.IsBuiltin(kind.Group):
		return stageRest
	case slices.Contains([]string{"ServiceAccount", "ServiceCIDR", "StorageClass", "IngressClass", "PriorityClass", "RuntimeClass"}, kind.Kind):
		return stageClasses
	case kind.Kind == "ResourceQuota" || kind.Kind == "LimitRange":
		return stageGuards
	}
	return stageRest
}

// Install puts the objects into a fresh cluster, with the namespaces that they are
// in, and returns once its CRDs are served and its policies enforced. It calls
// settle to let the cluster's controllers act on what is there so far.
func (c Cluster) Install(ctx context.Context, config *rest.Config, settle func(context.Context) error) error {
	if len(c.Objects) == 0 {
		return nil
	}
	config = rest.CopyConfig(config)
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	mapper, err := object.NewMapper(config)
	if err != nil {
		return err
	}
	in := installer{mapper: mapper, settle: settle, namespaces: map[string]bool{"": true}}
	byStage := make([][]scenario.Manifest, stages)
	for _, manifest := range c.Objects {
		stage := stageOf(manifest)
		earlier := func(other scenario.Manifest) bool { return object.IDOf(other.Object) == object.IDOf(manifest.Object) }
		byStage[stage] = append(slices.DeleteFunc(byStage[stage], earlier), manifest)
	}
	for _, manifests := range byStage {
		if err := in.installStage(ctx, manifests); err != nil {
			return err
		}
	}
	return awaitPolicies(ctx, config, byStage[stageAdmission])
}

type installer struct {
	mapper *object.Mapper
	settle func(context.Context) error
	// namespaces are known to exist.
	namespaces map[string]bool
}

func (in installer) installStage(ctx context.Context, manifests []scenario.Manifest) error {
	for _, manifest := range manifests {
		if err := in.install(ctx, manifest.Object); err != nil {
			return faultOf(manifest, fmt.Sprintf("%s: %v", object.IDOf(manifest.Object), err))
		}
	}
	for _, manifest := range manifests {
		if object.KindOf(manifest.Object) != object.CRDKind {
			continue
		}
		crd, err := in.mapper.AwaitCRD(ctx, manifest.Object.GetName())
		if err != nil {
			return err
		}
		if crd != nil && object.WhyNotServed(crd) != "" {
			return faultOf(manifest, fmt.Sprintf("%s is not served: %s", crd.GetName(), object.WhyNotServed(crd)))
		}
	}
	return in.settle(ctx)
}

func (in installer) install(ctx context.Context, manifest *unstructured.Unstructured) error {
	kind := manifest.GroupVersionKind()
	resource, served := in.mapper.ByKind(kind)
	if !served {
		return cmp.Or(in.mapper.Err(), fmt.Errorf("the cluster serves no %s in %s; if it is a custom kind, add its CRD", kind.Kind, kind.GroupVersion()))
	}
	wanted := asNew(manifest)
	wanted.SetNamespace(in.mapper.Identify(kind, wanted.GetNamespace(), wanted.GetName(), metav1.NamespaceDefault).Namespace)
	if err := in.provideNamespace(ctx, wanted.GetNamespace()); err != nil {
		return err
	}
	options := metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	if kind.GroupKind() == object.CRDKind {
		options.FieldValidation = metav1.FieldValidationIgnore // Generated schemas often hold keywords that the server drops.
	}
	client := in.mapper.Client(resource, wanted.GetNamespace())
	_, err := client.Create(ctx, wanted, options)
	if apierrors.IsAlreadyExists(err) {
		_, err = client.Apply(ctx, wanted.GetName(), wanted, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	}
	return err
}

func (in installer) provideNamespace(ctx context.Context, name string) error {
	if in.namespaces[name] {
		return nil
	}
	in.namespaces[name] = true
	namespace := &unstructured.Unstructured{}
	namespace.SetGroupVersionKind(object.NamespaceKind.WithVersion("v1"))
	namespace.SetName(name)
	resource, _ := in.mapper.ByKind(namespace.GroupVersionKind())
	_, err := in.mapper.Client(resource, "").Create(ctx, namespace, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return in.settle(ctx)
}

// asNew is a copy without what ties an export from "kubectl get" to the cluster that it came from.
func asNew(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	fresh := manifest.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "ownerReferences", "selfLink"} {
		unstructured.RemoveNestedField(fresh.Object, "metadata", field)
	}
	delete(fresh.Object, "status")
	return fresh
}
