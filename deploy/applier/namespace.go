package applier

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/applysim/applysim/deploy/internal/kinds"
)

func namespaceRef(name string) Ref {
	return Ref{GroupVersionKind: kinds.Namespace.WithVersion("v1"), Name: name}
}

// ensureNamespace creates a missing namespace if the call asks for that.
func (c *call) ensureNamespace(ctx context.Context, name string) error {
	if _, seen := c.namespaces[name]; seen || name == "" || !c.options.CreateNamespace {
		return nil
	}
	t := c.newTask(namespaceRef(name))
	live, err := t.find(ctx, t.ref)
	// Someone confined to a namespace may not read it, and that it exists will soon show.
	if live != nil || apierrors.IsForbidden(err) {
		c.namespaces[name] = true
		return nil
	}
	if err == nil {
		live, err = t.create(ctx, blank(t.ref), asAsked)
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create namespace %s: %w", name, err)
	}
	if t.mayHaveStored {
		t.result.Outcome, t.result.Live = Created, live
		c.report(t)
	}
	c.namespaces[name] = !t.existsOnlyInDryRun()
	return nil
}

// dryRunInDefaultNamespace has the server validate, in the default namespace, an
// object whose own namespace only a dry run has made.
func (t *task) dryRunInDefaultNamespace(ctx context.Context) error {
	if err := t.checkKeys(ctx); err != nil {
		return err
	}
	body := t.fresh()
	body.SetNamespace(metav1.NamespaceDefault)
	_, err := t.create(ctx, body, probe)
	if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsForbidden(err) {
		return err
	}
	t.presumeCreated("its namespace is not stored yet")
	return nil
}
