// Package mapper finds the resource that serves a kind. It reads only the
// kind's own API group, so a broken aggregated API elsewhere disturbs nothing.
package mapper

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Resource is where a kind is served, in one version.
type Resource struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool
	// HasStatus says that there is a status subresource.
	HasStatus bool
}

// Path is the URL path of an object or, with no name, of a list.
func (r Resource) Path(namespace, name string) string {
	if r.Namespaced {
		return path.Join(pathOf(r.GroupVersion()), "namespaces", namespace, r.Plural, name)
	}
	return path.Join(pathOf(r.GroupVersion()), r.Plural, name)
}

func pathOf(api schema.GroupVersion) string {
	if api.Group == "" {
		return path.Join("/api", api.Version)
	}
	return path.Join("/apis", api.Group, api.Version)
}

// A Mapper remembers the kinds that it has found, and never that one is
// missing. It is safe for concurrent use.
type Mapper struct {
	get func(ctx context.Context, path string) ([]byte, error)

	mutex sync.RWMutex
	// known also holds each preferred resource, under its kind with no version.
	known map[schema.GroupVersionKind]Resource
}

// New returns a Mapper that reads discovery documents, as JSON, through get.
func New(get func(ctx context.Context, path string) ([]byte, error)) *Mapper {
	return &Mapper{get: get, known: map[schema.GroupVersionKind]Resource{}}
}

// Known answers from memory.
func (m *Mapper) Known(kind schema.GroupVersionKind) (Resource, bool) {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	resource, known := m.known[kind]
	return resource, known
}

// Forget drops every version of a kind, after a sign that one has gone.
func (m *Mapper) Forget(kind schema.GroupKind) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	maps.DeleteFunc(m.known, func(known schema.GroupVersionKind, _ Resource) bool { return known.GroupKind() == kind })
}

// Find asks the server unless the kind is known. With no version it takes the
// most preferred one that serves the kind. A kind that is not served gives a
// [*meta.NoKindMatchError].
func (m *Mapper) Find(ctx context.Context, kind schema.GroupVersionKind) (Resource, error) {
	if resource, known := m.Known(kind); known {
		return resource, nil
	}
	versions, err := m.candidates(ctx, kind)
	if err != nil {
		return Resource{}, err
	}
	var failure error = &meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: versions}
	for _, version := range versions {
		candidate := kind.GroupKind().WithVersion(version)
		if _, known := m.Known(candidate); !known {
			if err := m.load(ctx, candidate.GroupVersion()); err != nil && (!apierrors.IsNotFound(err) || kind.Group == "" && kind.Version == "") {
				failure = err
			}
		}
		if resource, known := m.Known(candidate); known {
			m.remember(kind, resource)
			return resource, nil
		}
	}
	return Resource{}, failure
}

// candidates lists the versions to try. The server puts the preferred one first.
func (m *Mapper) candidates(ctx context.Context, kind schema.GroupVersionKind) ([]string, error) {
	if kind.Version != "" {
		return []string{kind.Version}, nil
	}
	if kind.Group == "" {
		return []string{"v1"}, nil
	}
	var list metav1.APIGroupList
	if err := m.read(ctx, "/apis", &list); err != nil {
		return nil, err
	}
	var versions []string
	for _, group := range list.Groups {
		if group.Name == kind.Group {
			for _, version := range group.Versions {
				versions = append(versions, path.Base(version.GroupVersion))
			}
		}
	}
	return versions, nil
}

func (m *Mapper) load(ctx context.Context, api schema.GroupVersion) error {
	var list metav1.APIResourceList
	if err := m.read(ctx, pathOf(api), &list); err != nil {
		return err
	}
	for _, served := range list.APIResources {
		if strings.Contains(served.Name, "/") {
			continue
		}
		hasStatus := slices.ContainsFunc(list.APIResources, func(other metav1.APIResource) bool { return other.Name == served.Name+"/status" })
		kind := api.WithKind(served.Kind)
		m.remember(kind, Resource{GroupVersionKind: kind, Plural: served.Name, Namespaced: served.Namespaced, HasStatus: hasStatus})
	}
	return nil
}

func (m *Mapper) remember(kind schema.GroupVersionKind, resource Resource) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.known[kind] = resource
}

func (m *Mapper) read(ctx context.Context, at string, document any) error {
	body, err := m.get(ctx, at)
	if err == nil {
		err = json.Unmarshal(body, document)
	}
	if err != nil {
		return fmt.Errorf("discover %s: %w", at, err)
	}
	return nil
}
