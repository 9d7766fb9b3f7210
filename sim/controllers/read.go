package controllers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// noAnswer is a request that the server may never have seen, or whose reply was lost.
type noAnswer struct{ error }

func (n *noAnswer) Unwrap() error { return n.error }

// unlessAnswered makes a noAnswer of any error that is not the server's own.
func unlessAnswered(err error) error {
	if status := apierrors.APIStatus(nil); err == nil || errors.As(err, &status) {
		return err
	}
	return &noAnswer{err}
}

func unthrottled(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil
	config.UserAgent = controllerManager
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	config.ContentConfig = rest.ContentConfig{
		ContentType:          runtime.ContentTypeProtobuf,
		NegotiatedSerializer: scheme.Codecs.WithoutConversion(),
		GroupVersion:         &schema.GroupVersion{Version: "v1"},
	}
	return config
}

// send makes a request and decodes the reply: as protobuf into a built-in type,
// and as JSON into any other. A nil into discards the reply.
func send(ctx context.Context, request *rest.Request, builtIn bool, into any) error {
	accept := runtime.ContentTypeJSON
	if builtIn {
		accept = runtime.ContentTypeProtobuf + "," + accept
	}
	result := request.SetHeader("Accept", accept).Do(ctx)
	if err := result.Error(); err != nil {
		if ctx.Err() != nil {
			return &noAnswer{err}
		}
		return unlessAnswered(err)
	}
	switch {
	case into == nil:
		return nil
	case builtIn:
		return result.Into(into.(runtime.Object))
	}
	body, _ := result.Raw()
	return utiljson.Unmarshal(body, into)
}

// read reports whether the server had anything at the path. A resource that
// stores no objects, such as an access review, has nothing.
func (s *Set) read(ctx context.Context, path string, builtIn bool, into any) (bool, error) {
	err := send(ctx, s.client.Get().AbsPath(path), builtIn, into)
	if apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading %s: %w", path, err)
	}
	return true, nil
}

func (s *Set) readJSON(ctx context.Context, path string, into any) (bool, error) {
	return s.read(ctx, path, false, into)
}

// fetch brings one object up to date in the cache. The entry is nil if the object is absent.
func (s *Set) fetch(ctx context.Context, r *resource, namespace, name string, at time.Time) (*entry, error) {
	obj := r.blank()
	found, err := s.read(ctx, r.path(namespace, name, ""), r.builtIn(), obj)
	if err != nil {
		return nil, err
	}
	if !found {
		s.forget(s.cache.byRef[r.ref(namespace, name)])
		return nil, nil
	}
	if partial, ok := obj.(*metav1.PartialObjectMetadata); ok {
		r = s.served.learn(r.GroupVersionResource, partial.Kind, partial.Namespace != "")
	}
	return s.remember(r, obj, at), nil
}

func (s *Set) refresh(ctx context.Context, e *entry) error {
	_, err := s.fetch(ctx, e.resource, e.ref.Namespace, e.ref.Name, s.now)
	return err
}

// fetchAll brings a resource up to date in one namespace, or in all if that is empty.
func (s *Set) fetchAll(ctx context.Context, r *resource, namespace string, at time.Time) error {
	items, err := s.list(ctx, r, namespace)
	if err != nil {
		return err
	}
	if len(items) > 0 {
		if partial, ok := items[0].(*metav1.PartialObjectMetadata); ok {
			r = s.served.learn(r.GroupVersionResource, partial.Kind, partial.Namespace != "")
		}
	}
	slices.SortStableFunc(items, func(a, b metav1.Object) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	present := make(map[*entry]bool, len(items))
	for _, obj := range items {
		present[s.remember(r, obj, at)] = true
	}
	for _, e := range s.instances(r, namespace) {
		if !present[e] {
			s.forget(e)
		}
	}
	return nil
}

func (s *Set) list(ctx context.Context, r *resource, namespace string) ([]metav1.Object, error) {
	var items []metav1.Object
	if r.builtIn() {
		list, err := scheme.Scheme.New(r.GroupVersion().WithKind(r.kind + "List"))
		if err != nil {
			return nil, err
		}
		if _, err := s.read(ctx, r.path(namespace, "", ""), true, list); err != nil {
			return nil, err
		}
		err = meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
			items = append(items, item.(metav1.Object))
			return nil
		})
		return items, err
	}
	var list struct {
		Kind  string            `json:"kind"`
		Items []json.RawMessage `json:"items"`
	}
	if _, err := s.readJSON(ctx, r.path(namespace, "", ""), &list); err != nil {
		return nil, err
	}
	for _, raw := range list.Items {
		obj := r.blank()
		if err := utiljson.Unmarshal(raw, obj); err != nil {
			return nil, fmt.Errorf("reading %s: %w", r.Resource, err)
		}
		if partial, ok := obj.(*metav1.PartialObjectMetadata); ok {
			partial.Kind = cmp.Or(partial.Kind, strings.TrimSuffix(list.Kind, "List"))
		}
		items = append(items, obj)
	}
	return items, nil
}

// listOnce reads a cluster-scoped resource in full the first time that it is
// needed, since such things as nodes are often made before the controllers are.
func (s *Set) listOnce(ctx context.Context, r *resource) error {
	if s.served.listed[r] {
		return nil
	}
	err := s.fetchAll(ctx, r, "", s.now)
	s.served.listed[r] = err == nil
	return err
}

// lookUp gives an object of a modelled kind, or nil. It asks the server about
// one that the cache lacks, which may be older than the controllers.
func lookUp[T metav1.Object](ctx context.Context, s *Set, namespace, name string) (T, error) {
	var none T
	r := resourceOf(none)
	if s.cache.byRef[r.ref(namespace, name)] == nil && name != "" && len(content.IsPathSegmentName(name)) == 0 {
		if _, err := s.fetch(ctx, r, namespace, name, s.now); err != nil {
			return none, err
		}
	}
	return cached[T](s, namespace, name), nil
}

// everyOne gives all objects of a cluster-scoped kind, by name.
func everyOne[T metav1.Object](ctx context.Context, s *Set) ([]T, error) {
	var none T
	r := resourceOf(none)
	if err := s.listOnce(ctx, r); err != nil {
		return nil, err
	}
	all := objects[T](s.cache.byKind[r.ref("", "")])
	slices.SortFunc(all, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return all, nil
}
