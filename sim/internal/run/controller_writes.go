package run

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/internal/apirequest"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
)

// A target is an object as a URL names it, or a whole collection if it has no name.
type target struct {
	resource        schema.GroupVersionResource
	namespace, name string
	deletes         bool
}

// controllerWrites are known by their URLs alone, since decoding each pod would slow a rollout.
type controllerWrites struct {
	unreadMutex sync.Mutex
	unread      []target
	// all is for a snapshot.
	all map[target]bool
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (c *controllerWrites) watchControllers(config *rest.Config) *rest.Config {
	c.all = map[target]bool{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Method == http.MethodGet {
				return next.RoundTrip(request)
			}
			if info, err := apirequest.Parser.NewRequestInfo(request); err == nil {
				written := target{schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}, info.Namespace, info.Name, request.Method == http.MethodDelete}
				c.unreadMutex.Lock()
				c.unread = append(c.unread, written)
				c.unreadMutex.Unlock()
			}
			return next.RoundTrip(request)
		})
	})
	return config
}

func (t *tracker) idOf(written target) object.ID {
	resource, _ := t.mapper.ByName(written.resource)
	if !resource.Namespaced {
		written.namespace = ""
	}
	return object.ID{Group: resource.Group, Kind: resource.Kind, Namespace: written.namespace, Name: written.name}
}

// takeControllerWrites marks stale what the controllers have written since it was last called, and lists that.
func (t *tracker) takeControllerWrites() (deleted, updated []object.ID) {
	t.unreadMutex.Lock()
	unread := t.unread
	t.unread = nil
	t.unreadMutex.Unlock()
	seen := map[target]bool{}
	for _, written := range unread {
		if seen[written] {
			continue
		}
		id := t.idOf(written)
		if seen[written], t.all[written] = true, true; id.Name == "" {
			t.markAllStale(t.byKind[id.GroupKind()], func(each *tracked) bool {
				return each.id.Namespace == id.Namespace && written.deletes == (each.live != nil || each.stale)
			})
		} else if each := t.find(id); each != nil {
			t.markStale(each)
		}
		if written.deletes {
			deleted = append(deleted, id)
		} else if id.Name != "" {
			updated = append(updated, id)
		}
	}
	return deleted, updated
}

// Snapshot reads afresh every object that the scenario or the controllers have written. It is for comparing backends.
func (r *Runner) Snapshot(ctx context.Context) (map[object.ID]record.State, error) {
	states := map[object.ID]record.State{}
	if r.tracker == nil {
		return states, nil
	}
	versions := map[object.ID]string{}
	for written := range r.all {
		id := r.idOf(written)
		if resource, served := r.mapper.ByName(written.resource); id.Name != "" {
			versions[id] = resource.Version
		} else if served && !written.deletes {
			made, err := r.mapper.Client(resource, id.Namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				return nil, err
			}
			for _, item := range made.Items {
				if !isServersOwn(&item) {
					versions[object.IDOf(&item)] = resource.Version
				}
			}
		}
	}
	for _, objects := range r.byKind {
		for id, each := range objects {
			versions[id] = each.version
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(versions), object.ID.Compare) {
		live, err := r.get(ctx, id, versions[id])
		if err != nil {
			return nil, err
		}
		if live != nil {
			states[id] = r.stateOf(ctx, live)
		} else if r.find(id) == nil {
			maps.DeleteFunc(r.all, func(written target, _ bool) bool { return written.name == id.Name && r.idOf(written) == id })
		}
	}
	return states, nil
}

// isServersOwn is true of what a new cluster holds, which the memory backend's own specs compare.
func isServersOwn(live *unstructured.Unstructured) bool {
	managers := live.GetManagedFields()
	return len(managers) == 1 && managers[0].Manager == "kube-apiserver"
}
