package applier

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/applysim/applysim/deploy/internal/kinds"
)

// Kubernetes' ApplySet convention. Members carry a label, and the parent says
// under which kinds and in which namespaces to look for it, so an inventory
// does not grow with the number of objects.
const (
	parentLabel          = "applyset.kubernetes.io/id"
	memberLabel          = "applyset.kubernetes.io/part-of"
	toolingAnnotation    = "applyset.kubernetes.io/tooling"
	kindsAnnotation      = "applyset.kubernetes.io/contains-group-kinds"
	namespacesAnnotation = "applyset.kubernetes.io/additional-namespaces"

	toolName = "applysim"
)

type inventory struct {
	parent *task
	id     string
	// live is the parent as last seen, or nil.
	live *object
	// unlisted are the recorded kinds that are not served, and may yet have members.
	unlisted []string
}

// An extent is where the members of an inventory may be.
type extent struct{ groupKinds, namespaces sets.Set[string] }

func newExtent() extent { return extent{sets.New[string](), sets.New[string]()} }

func (e extent) add(ref Ref) {
	e.groupKinds.Insert(ref.GroupKind().String())
	if ref.Namespace != "" {
		e.namespaces.Insert(ref.Namespace)
	}
}

func (c *call) newInventory() *inventory {
	named := c.options.Inventory
	if named.Name == "" {
		return nil
	}
	ref := Ref{GroupVersionKind: kinds.ConfigMap.WithVersion("v1"), Namespace: named.Namespace, Name: named.Name}
	hash := sha256.Sum256([]byte(strings.Join([]string{ref.Name, ref.Namespace, ref.Kind, ref.Group}, ".")))
	return &inventory{parent: c.newTask(ref), id: "applyset-" + base64.RawURLEncoding.EncodeToString(hash[:]) + "-v1"}
}

func (i *inventory) labelAsMember(manifest *object) {
	if i != nil {
		setEntry(manifest, "labels", memberLabel, i.id)
	}
}

func (i *inventory) noteMove(t *task, live *object) {
	if other := entry(live, "labels", memberLabel); i != nil && other != "" && other != i.id {
		t.warn("it was a member of another inventory, %s", other)
	}
}

// open returns the members that the call omits, if it prunes, and widens the
// inventory to take in the tasks.
func (i *inventory) open(ctx context.Context, tasks []*task) (strays []*object, err error) {
	c := i.parent.call
	// The search is repeated with the read, as the narrowing rests on both.
	err = i.parent.untilSettled(ctx, func() (err error) {
		if err := i.read(ctx); err != nil {
			return err
		}
		if c.options.Prune {
			if strays, err = i.strays(ctx); err != nil {
				return &verdict{class: failure(i.parent.ref, err).Class, error: err} // It has had its attempts.
			}
		}
		if len(tasks) == 0 {
			return nil
		}
		if i.live == nil {
			if err := i.makeRoom(ctx); err != nil {
				return err
			}
		}
		return i.store(ctx, i.recorded())
	})
	return strays, err
}

func (i *inventory) strays(ctx context.Context) (strays []*object, err error) {
	recorded := i.recorded()
	i.unlisted = nil
	for _, name := range sets.List(recorded.groupKinds) {
		kind := schema.ParseGroupKind(name)
		found, err := i.parent.findStrays(ctx, kind, labels.SelectorFromSet(labels.Set{memberLabel: i.id}), sets.List(recorded.namespaces)...)
		if ignoreNoMatch(err) != nil {
			return nil, err
		}
		if err != nil && !i.parent.isUninstalled(ctx, kind) {
			i.parent.progress("%s is not served, so it is not pruned, and stays in the inventory", kind)
			i.unlisted = append(i.unlisted, name)
		}
		strays = append(strays, found...)
	}
	return strays, nil
}

// makeRoom sees to the parent's namespace, which may be one of the call's own objects.
func (i *inventory) makeRoom(ctx context.Context) error {
	c, name := i.parent.call, i.parent.ref.Namespace
	if home := c.members[namespaceRef(name).identity()]; home != nil {
		if home.run(ctx); home.result.Err != nil {
			return errors.New("its namespace failed")
		}
	}
	return c.ensureNamespace(ctx, name)
}

// close narrows the inventory to what exists after a complete pruning.
func (i *inventory) close(ctx context.Context, remaining []Ref) error {
	if i.live == nil {
		return nil
	}
	narrowed := newExtent()
	for _, ref := range remaining {
		narrowed.add(ref)
	}
	if len(i.unlisted) > 0 {
		narrowed.groupKinds.Insert(i.unlisted...)
		narrowed.namespaces = narrowed.namespaces.Union(i.recorded().namespaces)
	}
	stale := false
	return i.parent.untilSettled(ctx, func() error {
		if stale {
			if err := i.read(ctx); err != nil {
				return err
			}
		}
		stale = true
		return i.store(ctx, narrowed)
	})
}

func (i *inventory) read(ctx context.Context) (err error) {
	if i.live, err = i.parent.find(ctx, i.parent.ref); i.live == nil {
		return err
	}
	tool, _, _ := strings.Cut(entry(i.live, "annotations", toolingAnnotation), "/")
	switch {
	case entry(i.live, "labels", parentLabel) != i.id:
		return fmt.Errorf("%w: it lacks the label %s=%s", ErrNotOurs, parentLabel, i.id)
	case tool != toolName:
		return fmt.Errorf("%w: it is kept by %q", ErrNotOurs, tool)
	case isTerminating(i.live):
		return errors.New("it is being deleted")
	}
	return nil
}

func (i *inventory) recorded() extent {
	recorded := newExtent()
	if i.live != nil {
		isComma := func(r rune) bool { return r == ',' }
		recorded.groupKinds.Insert(strings.FieldsFunc(entry(i.live, "annotations", kindsAnnotation), isComma)...)
		recorded.namespaces.Insert(strings.FieldsFunc(entry(i.live, "annotations", namespacesAnnotation), isComma)...)
		recorded.namespaces.Insert(i.parent.ref.Namespace)
	}
	return recorded
}

// store records the extent and the call's members, if that is a change.
func (i *inventory) store(ctx context.Context, e extent) (err error) {
	for member := range i.parent.members {
		e.add(member)
	}
	switch next := i.describe(e); {
	case i.parent.options.DryRun:
	case i.live == nil:
		i.live, err = i.parent.create(ctx, next, asAsked)
	case !sameState(i.live, next):
		i.live, err = i.parent.update(ctx, i.live, next, asAsked)
	}
	return err
}

func (i *inventory) describe(e extent) *object {
	next := blank(i.parent.ref)
	if i.live != nil {
		next = i.live.DeepCopy()
	}
	setEntry(next, "labels", parentLabel, i.id)
	setEntry(next, "annotations", toolingAnnotation, toolName+"/v1")
	setEntry(next, "annotations", namespacesAnnotation, strings.Join(sets.List(e.namespaces.Clone().Delete(i.parent.ref.Namespace)), ","))
	// The convention wants this one even when it is empty.
	put(next.Object, strings.Join(sets.List(e.groupKinds), ","), "metadata", "annotations", kindsAnnotation)
	return next
}
