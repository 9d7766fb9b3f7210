// Package controllers supplies what a bare API server lacks: rollouts, a
// scheduler and a kubelet, volumes, load balancers, autoscalers, disruption
// budgets, garbage collection and namespace deletion.
//
// The controllers use the ordinary API, so they work on any cluster that has
// none of its own, and they take their time from a clock that the caller
// chooses. There are three ways to drive them:
//
//   - in lock step: write through [Set.Observe], call [Set.Settle], and move
//     the clock to [Set.Next]. No goroutine is started, and the same writes give
//     the same objects, names included;
//   - in the background with [Set.RunObserved], when every write passes through
//     [Set.Observe];
//   - in the background with [Set.Run], which watches a cluster that others
//     write to directly.
package controllers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/internal/object"
)

// A Set is all the controllers of one cluster. It is safe for concurrent use.
type Set struct {
	config *rest.Config
	client rest.Interface
	clock  clock.PassiveClock
	inbox  inbox
	// defaultAccounts is whether each namespace gets its ServiceAccount and root certificate.
	defaultAccounts bool
	// These are set once the built-in ClusterRoles have their rules, and the system namespaces their accounts.
	rolesAggregated, systemFurnished atomic.Bool

	// mu guards everything below, and is held for the whole of a Settle.
	mu sync.Mutex
	// now is the moment being simulated. It trails the clock while overdue events are replayed.
	now        time.Time
	cache      cache
	agenda     agenda
	mapper     *object.Mapper
	served     served
	behaviours map[Ref]PodBehaviour
	scripts    map[Ref]*script
	loads      map[Ref]int32
	// expired holds the end of each Job whose time to live ran out, until its name is used again.
	expired      map[Ref]Truth
	deletedNodes map[string]bool
	// named counts the names made from each prefix, so that none is used twice.
	named    map[string]int
	watching bool
}

// An Option changes the controllers that New returns.
type Option func(*Set)

// ForServer suits the controllers to a server's settings. With ServiceAccount admission on, every
// namespace gets the ServiceAccount "default" and the ConfigMap "kube-root-ca.crt", which its pods then need.
func ForServer(server backend.Server) Option {
	return func(s *Set) {
		if s.defaultAccounts = server.ServiceAccountAdmission; s.defaultAccounts {
			s.notify(notice{target: target{resource: namespaces.GroupVersionResource, name: metav1.NamespaceDefault}})
		}
	}
}

// New returns the controllers for the cluster that config names. It makes no
// request and starts no goroutine. A nil clock means the wall clock.
func New(config *rest.Config, clk clock.PassiveClock, options ...Option) (*Set, error) {
	if config == nil {
		return nil, errors.New("controllers: the config is nil")
	}
	if clk == nil {
		clk = clock.RealClock{}
	}
	config = unthrottled(config)
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("controllers: %w", err)
	}
	mapper, err := object.NewMapper(config)
	if err != nil {
		return nil, fmt.Errorf("controllers: %w", err)
	}
	s := &Set{
		mapper:       mapper,
		config:       config,
		client:       client,
		clock:        clk,
		inbox:        inbox{bell: make(chan struct{}, 1)},
		cache:        newCache(),
		served:       newServed(),
		behaviours:   map[Ref]PodBehaviour{},
		scripts:      map[Ref]*script{},
		loads:        map[Ref]int32{},
		expired:      map[Ref]Truth{},
		deletedNodes: map[string]bool{},
		named:        map[string]int{},
	}
	for _, option := range options {
		option(s)
	}
	return s, nil
}

// SetPods says how the new pods of a workload, or a bare Pod, will behave. It
// replaces all earlier settings for it. The object need not exist yet, and pods
// that exist keep the behaviour that they started with.
//
// For a PersistentVolumeClaim, a LoadBalancer Service or an Ingress, ReadyAfter and
// Stuck delay or prevent the binding or the address, if that has yet to come.
func (s *Set) SetPods(of Ref, b PodBehaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviours[of] = b
	if claims.holds(of) || services.holds(of) || ingresses.holds(of) {
		s.revisit(of)
	}
}

// SetLoad says how many replicas it takes, from now on, to meet the targets of a
// HorizontalPodAutoscaler, which need not exist yet. Until then it has no metrics,
// and only keeps its workload between minReplicas and maxReplicas.
func (s *Set) SetLoad(of Ref, replicas int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loads[of] = replicas
	s.revisit(of)
}

// Settle runs the controllers until they have nothing left to do at the
// clock's present time. Events that fell due since the last call are replayed
// in order, each at its own moment, so one long jump of the clock gives what
// many short ones do. With no new write and nothing due it makes no request.
//
// A pod that the server refuses is part of the story and not an error.
func (s *Set) Settle(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settle(ctx)
}

// Next gives the next moment at which something is due. The caller moves the
// clock there and calls [Set.Settle]. A refused write is retried for ever, so a
// loop over Next needs an end of its own.
func (s *Set) Next() (time.Time, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.agenda.busy() || s.inbox.pending() {
		return s.clock.Now(), true
	}
	return s.agenda.nextAlarm()
}

// revisit has an object looked at again because the caller changed its story.
func (s *Set) revisit(ref Ref) {
	if e := s.cache.byRef[ref]; e != nil {
		e.notBefore = s.clock.Now()
		s.agenda.setAlarm(e, e.notBefore)
		s.inbox.ring()
	}
}
