package run

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/internal/apirequest"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
)

// A sampler reads what "always" is about after each write, whoever sent it. Looking only when the
// controllers rest would miss a dip that takes no virtual time, as a Recreate of instant pods does.
// It has a mutex and a mapper of its own, since it is called from inside the controllers.
type sampler struct {
	mutex sync.Mutex
	// scopes is empty between steps.
	scopes   []scope
	mapper   *object.Mapper
	elapsed  func() time.Duration
	versions map[object.ID]string
	moments  []record.Moment
	err      error
}

func (s *sampler) watch(config *rest.Config) *rest.Config {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			if request.Method != http.MethodGet {
				s.noticeWrite(request)
			}
			return response, err
		})
	})
	return config
}

func (s *sampler) noticeWrite(request *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.scopes) == 0 {
		return
	}
	info, err := apirequest.Parser.NewRequestInfo(request)
	if err != nil {
		return
	}
	resource, _ := s.mapper.ByName(schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource})
	written := object.ID{Group: resource.Group, Kind: resource.Kind, Name: info.Name}
	if resource.Namespaced {
		written.Namespace = info.Namespace
	}
	var touched []scope
	for _, each := range s.scopes {
		switch {
		case written.GroupKind() == object.CRDKind:
			// Its kind may have come, or gone with all its objects.
			s.mapper.Forget()
			touched = append(touched, each)
		case written.Name == "" && written.GroupKind() == each.kind.GroupKind():
			touched = append(touched, each)
		case each.holds(written):
			touched = append(touched, scope{each.kind, written.Namespace, written.Name})
		}
	}
	s.sample(context.WithoutCancel(request.Context()), touched)
}

// sample adds a moment if anything has changed, or if it is the first.
func (s *sampler) sample(ctx context.Context, scopes []scope) {
	moment := record.Moment{At: s.elapsed(), Changed: map[object.ID]record.State{}}
	for _, each := range scopes {
		found, err := each.read(ctx, s.mapper)
		s.err = cmp.Or(s.err, err)
		present := map[object.ID]bool{}
		for i := range found {
			id := object.IDOf(&found[i])
			if present[id] = true; s.versions[id] != found[i].GetResourceVersion() {
				s.versions[id], moment.Changed[id] = found[i].GetResourceVersion(), record.State{Live: &found[i]}
			}
		}
		for id := range s.versions {
			if each.holds(id) && !present[id] {
				delete(s.versions, id)
				moment.Changed[id] = record.State{}
			}
		}
	}
	if len(moment.Changed) > 0 || len(s.moments) == 0 {
		s.moments = append(s.moments, moment)
	}
}

// startSampling does nothing in a step with no "always".
func (r *Runner) startSampling(ctx context.Context) error {
	if r.step.Expect == nil || r.step.Expect.Always == nil {
		return nil
	}
	var scopes []scope
	for _, name := range slices.Sorted(maps.Keys(r.step.Expect.Always.Objects)) {
		named, err := r.followName(ctx, name)
		if err != nil {
			return err
		}
		scopes = append(scopes, scope{named.ID.GroupKind().WithVersion(r.find(named.ID).version), named.ID.Namespace, named.ID.Name})
	}
	for _, selection := range r.step.Expect.Always.Selected {
		scopes = append(scopes, r.scopeOf(selection))
	}
	// The controllers furnish some namespaces only when they see them read.
	if err := r.recordSelected(ctx); err != nil {
		return err
	}
	mapper, err := object.NewMapper(r.Config())
	if err != nil {
		return err
	}
	s, began := &r.sampler, r.timeline.Now()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.scopes, s.mapper, s.versions, s.moments = scopes, mapper, map[object.ID]string{}, nil
	s.elapsed = func() time.Duration { return r.timeline.Since(began) }
	s.sample(ctx, scopes)
	return s.err
}

func (r *Runner) recordMoments(ctx context.Context) (err error) {
	s := &r.sampler
	s.mutex.Lock()
	if len(s.scopes) > 0 {
		s.sample(ctx, s.scopes)
	}
	r.step.Moments, err = s.moments, s.err
	s.scopes, s.moments, s.err = nil, nil, nil
	s.mutex.Unlock()
	for _, moment := range r.step.Moments {
		for id, state := range moment.Changed {
			moment.Changed[id] = r.stateOf(ctx, state.Live)
		}
	}
	return err
}
