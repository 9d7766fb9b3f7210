package generate

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/scenario"
)

// A validator tells the generator which of its manifests are valid, so that most
// steps do more than meet a refusal. It steers, and never judges: it is always in
// memory, and the scenario's own backends have their say on every manifest.
type validator struct {
	server  backend.Backend
	cluster backend.Cluster
	client  client.Client
}

func newValidator(ctx context.Context, models []*model) (_ *validator, err error) {
	v := &validator{server: memory.New()}
	if v.cluster, err = v.server.Start(ctx, backend.Options{}); err != nil {
		return nil, errors.Join(err, v.server.Close())
	}
	if v.client, err = StrictClient(v.cluster.Config()); err == nil {
		err = v.admit(ctx, models)
	}
	if err != nil {
		return nil, errors.Join(err, v.close())
	}
	return v, nil
}

// StrictClient has the server refuse unknown fields, and keeps its warnings to itself.
func StrictClient(config *rest.Config) (client.Client, error) {
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	// With no logger of its own, the client would complain that the program has set none.
	return client.New(config, client.Options{FieldValidation: metav1.FieldValidationStrict, Log: klog.Background()})
}

// admit stores what the models need, and refuses any that no scenario could create.
func (v *validator) admit(ctx context.Context, models []*model) error {
	for _, m := range models {
		for _, needed := range m.needs() {
			if err := v.client.Create(ctx, needed.DeepCopy()); client.IgnoreAlreadyExists(err) != nil {
				return faultOf(m.Manifest, "%s needs %s, which is refused: %v", m.Ref(), needed.GetName(), err)
			}
		}
	}
	var faults []error
	for _, m := range models {
		switch _, err := v.create(ctx, m.Object.Object); {
		case meta.IsNoMatchError(err):
			faults = append(faults, faultOf(m.Manifest, "there is no kind %s in %s; if it is a custom one, give its CustomResourceDefinition too", m.Ref().Kind, m.Object.GetAPIVersion()))
		case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
			faults = append(faults, faultOf(m.Manifest, "%s is invalid as it stands: %v", m.Ref(), err))
		}
	}
	return errors.Join(faults...)
}

func (m *model) needs() (needed []*unstructured.Unstructured) {
	for _, each := range []*unstructured.Unstructured{m.namespace, m.crd} {
		if each != nil {
			needed = append(needed, each)
		}
	}
	return needed
}

func (v *validator) create(ctx context.Context, manifest scenario.Content) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(manifest)}
	if object.GetNamespace() == "" {
		object.SetNamespace(scenario.DefaultNamespace)
	}
	return object, client.IgnoreAlreadyExists(v.client.Create(ctx, object, client.DryRunAll))
}

func (v *validator) accepts(ctx context.Context, manifest scenario.Content) (bool, error) {
	stored, err := v.create(ctx, manifest)
	if _, refused := errors.AsType[*apierrors.StatusError](err); err != nil && !refused {
		return false, fmt.Errorf("validating a generated manifest: %w", err)
	}
	return err == nil && !lengthens(manifest, stored.Object), nil
}

// lengthens says whether the server adds to a list of plain values, as it does to the ipFamilies of a
// headless Service with no selector. No create can store such a manifest as it is.
func lengthens(asked, stored any) bool {
	switch asked := asked.(type) {
	case scenario.Content:
		fields, _ := stored.(scenario.Content)
		for name, value := range asked {
			if name != "metadata" && lengthens(value, fields[name]) {
				return true
			}
		}
	case []any:
		items, _ := stored.([]any)
		if len(asked) > 0 {
			_, isText := asked[0].(string)
			return isText && len(items) > len(asked)
		}
	}
	return false
}

func (v *validator) close() error { return errors.Join(v.cluster.Close(), v.server.Close()) }
