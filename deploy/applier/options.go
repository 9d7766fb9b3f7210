package applier

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Strategy is a way to bring a live object in line with its manifest. Each
// one creates an object that is absent.
type Strategy string

const (
	// ServerSide lets the server merge, and report conflicts with other managers.
	ServerSide Strategy = "server-side"
	// ClientSide merges the manifest, the live object and kubectl's last-applied
	// annotation. It overwrites what the manifest names, whoever set it.
	ClientSide Strategy = "client-side"
	// Replace overwrites the whole object, except for finalizers and for what
	// the cluster itself assigned.
	Replace Strategy = "replace"
	// ForceReplace deletes the object and creates it again, unless it already
	// equals its manifest.
	ForceReplace Strategy = "force-replace"
)

const (
	defaultDeleteTimeout = 5 * time.Minute
	defaultServeTimeout  = time.Minute
)

// Options steer one call. The zero value applies server-side, forces nothing
// and deletes nothing.
type Options struct {
	// Strategy is for objects whose annotations choose none.
	Strategy Strategy
	// Namespace is for namespaced objects that name none. Empty means "default".
	Namespace string
	// OverrideNamespace makes Namespace outrank the one in a manifest.
	OverrideNamespace bool
	// CreateNamespace creates the missing namespaces that objects are bound for.
	// They join no inventory, and so are never pruned.
	CreateNamespace bool

	// Force takes conflicting fields from other managers, and lets a server-side
	// repair remove theirs. It never deletes an object.
	Force bool
	// TakeOver names field managers that this one succeeds. Their fields count
	// as its own, so those that the manifest omits are removed.
	TakeOver []string

	// RecreateImmutable deletes and creates an object whose change the server
	// refuses as immutable.
	RecreateImmutable bool
	// RecreateUnchanged makes [ForceReplace] recreate an object that already
	// equals its manifest, which is how to run a Job again.
	RecreateUnchanged bool
	// AllowDataLoss permits deleting, for whatever reason, a
	// PersistentVolumeClaim, PersistentVolume, Namespace or
	// CustomResourceDefinition, or an owner that would take one along.
	AllowDataLoss bool

	// Inventory records what was applied, whether or not this call prunes.
	Inventory Inventory
	// Prune removes what earlier calls applied and this one omits. Nothing is
	// pruned after a failure.
	Prune bool

	// DryRun has the server check every write and store none.
	DryRun bool
	// ContinueOnError tries the remaining objects after a failure, instead of
	// skipping them.
	ContinueOnError bool
	// DeleteTimeout bounds each wait for objects to go. Zero means five minutes,
	// and a negative value means looking once.
	DeleteTimeout time.Duration
	// ServeTimeout bounds the wait for CustomResourceDefinitions to be served.
	// Zero means one minute.
	ServeTimeout time.Duration
}

// An Inventory names the ConfigMap that is the parent of an ApplySet. The zero
// value means no inventory.
type Inventory struct {
	Name string
	// Namespace defaults to [Options.Namespace].
	Namespace string
}

func (o Options) withDefaults() (Options, error) {
	o.Strategy = cmp.Or(o.Strategy, ServerSide)
	if known := []Strategy{ServerSide, ClientSide, Replace, ForceReplace}; !slices.Contains(known, o.Strategy) {
		return o, fmt.Errorf("unknown strategy %q: want one of %q", o.Strategy, known)
	}
	if o.OverrideNamespace && o.Namespace == "" {
		return o, errors.New("the OverrideNamespace option needs a Namespace")
	}
	if o.Inventory.Name == "" && o.Inventory.Namespace != "" {
		return o, errors.New("the inventory has a namespace but no name")
	}
	o.Namespace = cmp.Or(o.Namespace, metav1.NamespaceDefault)
	o.Inventory.Namespace = cmp.Or(o.Inventory.Namespace, o.Namespace)
	o.DeleteTimeout = cmp.Or(o.DeleteTimeout, defaultDeleteTimeout)
	o.ServeTimeout = cmp.Or(o.ServeTimeout, defaultServeTimeout)
	return o, nil
}
