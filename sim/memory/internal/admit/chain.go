// Package admit is one cluster's admission chain: kube-apiserver's
// plugins in its order, with no goroutine and no cache lag.
package admit

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/client-go/dynamic"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory/internal/registry"
)

// A Cluster is what admission needs to know about the cluster that it guards.
type Cluster interface {
	registry.Cluster
	Dynamic() dynamic.Interface
	Webhooks() *registry.WebhookRoute
	// Mapping finds the resource that serves a kind.
	Mapping(schema.GroupVersionKind) (*meta.RESTMapping, bool)
	// TypeConverter returns nil for a kind that is not served.
	TypeConverter(schema.GroupVersionKind) managedfields.TypeConverter
}

type chain struct {
	plugins registry.Admitter
	stamper *Stamper
}

// New returns a cluster's admission chain, with stamper at its end.
func New(cluster Cluster, stamper *Stamper) (registry.Admitter, error) {
	var all []admission.Interface
	for _, each := range plugins {
		if each.name == backend.MutatingWebhooks && !cluster.Webhooks().Network.Allowed().Loopback {
			all = append(all, webhookWarning{admission.NewHandler(admission.Create, admission.Update, admission.Delete), cluster})
		}
		if !each.isOn(cluster.Settings()) {
			continue
		}
		ready, err := each.build(cluster)
		if err != nil {
			return nil, fmt.Errorf("setting up admission: %w", err)
		}
		all = append(all, ready)
	}
	return chain{admission.NewChainHandler(all...), stamper}, nil
}

func (c chain) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	if err := c.plugins.Admit(ctx, a, o); err != nil {
		return err
	}
	if again := a.GetReinvocationContext(); again.ShouldReinvoke() {
		again.SetIsReinvoke()
		if err := c.plugins.Admit(ctx, a, o); err != nil {
			return err
		}
	}
	c.stamper.admit(ctx, a)
	return nil
}

func (c chain) Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	c.stamper.validate(ctx, a)
	return c.plugins.Validate(ctx, a, o)
}
