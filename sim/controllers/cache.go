package controllers

import (
	"cmp"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// An entry is one object, from its first sighting until it is gone, with what
// the controllers remember about it. Its obj is replaced and never changed.
type entry struct {
	ref      Ref
	resource *resource
	obj      metav1.Object
	// serial orders entries by first sighting.
	serial  int64
	removed bool

	// These are the set's own times: a server may stamp objects from another clock.
	born, deletedAt, lagUntil time.Time
	// notBefore keeps a write from being acted on in a replay of the time before it.
	notBefore time.Time

	queued   bool
	alarm    *alarm
	awaited  map[Ref]bool
	refusals int
	refusal  string

	// template is whether a ReplicaSet was last found to run its Deployment's.
	template templateMatch
	life     *podLife
	ledger   *jobLedger
	scaler   *scaler
	// evictedAt is when a budget was first seen to name each pod as disrupted.
	evictedAt map[string]time.Time
	// balancedSince is when a Service became a LoadBalancer.
	balancedSince time.Time
	// complete is set on a namespace all of whose content the cache holds.
	complete bool
}

// An index keeps the entries under each key in order of first sighting.
type index[K comparable] map[K][]*entry

func (x index[K]) file(key K, e *entry, present bool) {
	if x[key] = filed(x[key], e, present, func(a, b *entry) int { return cmp.Compare(a.serial, b.serial) }); len(x[key]) == 0 {
		delete(x, key)
	}
}

// filed returns a sorted slice with or without an item.
func filed[T any](sorted []T, item T, present bool, order func(a, b T) int) []T {
	switch at, found := slices.BinarySearchFunc(sorted, item, order); {
	case present == found:
		return sorted
	case present:
		return slices.Insert(sorted, at, item)
	default:
		return slices.Delete(sorted, at, at+1)
	}
}

// A cache is the set's picture of its cluster.
type cache struct {
	byRef map[Ref]*entry
	byUID map[types.UID]*entry
	// byKind and uncontrolled are keyed by a Ref with no name.
	byKind, uncontrolled index[Ref]
	byNamespace          index[string]
	dependents           index[types.UID]
	pods                 map[podOwner]*podIndex
	// unusualPods counts those that may have a gap, and overfull holds answers until a pod changes.
	unusualPods int32
	overfull    map[*corev1.Node]bool
	// mounting holds the pods that use each claim.
	mounting index[Ref]
	// awaiting holds the entries to look at when an object changes.
	awaiting index[Ref]
	// gone spares the dependents of a deleted owner from each asking after it.
	gone    map[types.UID]bool
	serials int64
}

func newCache() cache {
	return cache{
		byRef: map[Ref]*entry{}, byUID: map[types.UID]*entry{}, gone: map[types.UID]bool{},
		byKind: index[Ref]{}, uncontrolled: index[Ref]{}, mounting: index[Ref]{}, awaiting: index[Ref]{},
		byNamespace: index[string]{}, dependents: index[types.UID]{}, pods: map[podOwner]*podIndex{},
		overfull: map[*corev1.Node]bool{},
	}
}

// remember records the latest state of an object, as of the moment given.
func (s *Set) remember(r *resource, obj metav1.Object, at time.Time) *entry {
	ref := r.ref(obj.GetNamespace(), obj.GetName())
	e := s.cache.byRef[ref]
	if e != nil && e.obj.GetUID() != obj.GetUID() {
		s.forget(e)
		e = nil
	}
	if e != nil && e.obj.GetResourceVersion() == obj.GetResourceVersion() {
		return e
	}
	var old metav1.Object
	if e == nil {
		e = s.cache.admit(r, ref, obj, at)
		delete(s.expired, ref)
		if r == nodes {
			delete(s.deletedNodes, ref.Name)
		}
		// Watches may trail the server, and leave events out.
		e.complete = !deleting(obj) && !s.watching
	} else {
		old = e.obj
		s.relate(e, false)
	}
	// Upstream's helpers order by age. Serials give every backend the same order,
	// and the server ignores both fields when the object is written back.
	obj.SetCreationTimestamp(metav1.Unix(e.serial, 0))
	obj.SetManagedFields(nil)
	e.obj, e.notBefore = obj, at
	s.relate(e, true)
	if (old == nil || old.GetGeneration() != obj.GetGeneration()) && awaitsController(obj) {
		e.lagUntil = at.Add(s.behaviours[ref].ControllerLag)
	}
	if deleting(obj) {
		if e.deletedAt.IsZero() {
			e.deletedAt = at
		}
		if old == nil || !deleting(old) || !slices.Equal(old.GetFinalizers(), obj.GetFinalizers()) {
			s.visit(s.cache.dependents[obj.GetUID()])
		}
	}
	if uncontrolled(obj) && (old == nil || !uncontrolled(old) || !maps.Equal(old.GetLabels(), obj.GetLabels())) {
		for _, adopter := range adoptersOf(r) {
			s.visit(s.cache.byKind[adopter.ref(ref.Namespace, "")])
		}
	}
	s.agenda.add(e)
	s.wakeAwaiting(ref)
	return e
}

func (c *cache) admit(r *resource, ref Ref, obj metav1.Object, at time.Time) *entry {
	c.serials++
	e := &entry{ref: ref, resource: r, serial: c.serials, born: at}
	c.byRef[ref], c.byUID[obj.GetUID()] = e, e
	c.byKind.file(r.ref(ref.Namespace, ""), e, true)
	c.byNamespace.file(ref.Namespace, e, true)
	return e
}

// forget records that an object is gone.
func (s *Set) forget(e *entry) {
	if e == nil || e.removed {
		return
	}
	e.removed = true
	s.agenda.clearAlarm(e)
	s.relate(e, false)
	for ref := range e.awaited {
		s.cache.awaiting.file(ref, e, false)
	}
	uid := e.obj.GetUID()
	delete(s.cache.byRef, e.ref)
	delete(s.cache.byUID, uid)
	s.cache.gone[uid] = true
	s.cache.byKind.file(e.resource.ref(e.ref.Namespace, ""), e, false)
	s.cache.byNamespace.file(e.ref.Namespace, e, false)
	s.visit(s.cache.dependents[uid])
	s.wakeAwaiting(e.ref)
	if e.resource == nodes {
		s.deletedNodes[e.ref.Name] = true
	}
	if gone, ok := e.obj.(*crd); ok {
		s.forgetInstances(gone)
	}
}

// relate makes or breaks an entry's links to other objects, and has those looked at.
func (s *Set) relate(e *entry, present bool) {
	for _, owner := range e.obj.GetOwnerReferences() {
		s.cache.dependents.file(owner.UID, e, present)
		s.agenda.add(s.cache.byUID[owner.UID])
	}
	if uncontrolled(e.obj) && adoptersOf(e.resource) != nil {
		s.cache.uncontrolled.file(e.resource.ref(e.ref.Namespace, ""), e, present)
	}
	if pod, ok := e.obj.(*corev1.Pod); ok {
		s.cache.filePod(pod, present)
		for _, claim := range claimsMountedBy(pod) {
			s.cache.mounting.file(claim, e, present)
			s.agenda.add(s.cache.byRef[claim])
		}
	}
}

// await has e looked at when the object next changes. A Ref with no name stands
// for any object of its kind, and one with only a namespace for anything in it.
func (s *Set) await(e *entry, ref Ref) {
	if e.awaited == nil {
		e.awaited = map[Ref]bool{}
	}
	e.awaited[ref] = true
	s.cache.awaiting.file(ref, e, true)
}

func (s *Set) wakeAwaiting(changed Ref) {
	if len(s.cache.awaiting) == 0 {
		return
	}
	kind := Ref{Group: changed.Group, Kind: changed.Kind}
	kindHere := Ref{Group: changed.Group, Kind: changed.Kind, Namespace: changed.Namespace}
	for _, key := range [...]Ref{changed, kind, kindHere, {Namespace: changed.Namespace}} {
		for _, e := range s.cache.awaiting[key] {
			delete(e.awaited, key)
			s.agenda.add(e)
		}
		delete(s.cache.awaiting, key)
	}
}

func (s *Set) visit(entries []*entry) {
	for _, e := range entries {
		s.agenda.add(e)
	}
}

// entryOf is for objects of the modelled kinds. It is nil once the object is gone.
func (s *Set) entryOf(obj metav1.Object) *entry { return s.cache.byUID[obj.GetUID()] }

// instances gives the entries of a resource in a namespace, or in all if that is empty.
func (s *Set) instances(r *resource, namespace string) []*entry {
	if namespace != "" || !r.namespaced {
		return slices.Clone(s.cache.byKind[r.ref(namespace, "")])
	}
	var all []*entry
	for key, entries := range s.cache.byKind {
		if r.holds(key) {
			all = append(all, entries...)
		}
	}
	return all
}

// cached gives an object of a modelled kind, or nil.
func cached[T metav1.Object](s *Set, namespace, name string) T {
	var none T
	if e := s.cache.byRef[resourceOf(none).ref(namespace, name)]; e != nil {
		return e.obj.(T)
	}
	return none
}

// objects gives those of the entries' objects that are of type T.
func objects[T metav1.Object](entries []*entry) []T {
	found := make([]T, 0, len(entries))
	for _, e := range entries {
		if obj, ok := e.obj.(T); ok {
			found = append(found, obj)
		}
	}
	return found
}

// awaitsController reports whether obj is a workload whose generation has yet to be acted on.
func awaitsController(obj metav1.Object) bool {
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		return obj.Status.ObservedGeneration != obj.Generation
	case *appsv1.ReplicaSet:
		return obj.Status.ObservedGeneration != obj.Generation
	case *appsv1.StatefulSet:
		return obj.Status.ObservedGeneration != obj.Generation
	case *appsv1.DaemonSet:
		return obj.Status.ObservedGeneration != obj.Generation
	case *batchv1.Job:
		return jobEnding(obj) == nil
	}
	return false
}

func deleting(obj metav1.Object) bool { return obj.GetDeletionTimestamp() != nil }

func uncontrolled(obj metav1.Object) bool { return metav1.GetControllerOfNoCopy(obj) == nil }
