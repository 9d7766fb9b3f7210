// Package mapper finds the resource that serves a kind. It reads only the
// kind's own API group, so a broken aggregated API elsewhere disturbs nothing.
package mapper

import (
	"context"
	"encoding/json"
	"errors"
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
	// preferred holds a version for each API group.
	preferred map[string]string
}

// New returns a Mapper that reads discovery documents, as JSON, through get.
func New(get func(ctx context.Context, path string) ([]byte, error)) *Mapper {
	return &Mapper{get: get, known: map[schema.GroupVersionKind]Resource{}, preferred: map[string]string{"": "v1"}}
}

// Known answers from memory.
func (m *Mapper) Known(kind schema.GroupVersionKind) (Resource, bool) {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	resource, known := m.known[kind]
	return resource, known
}

// Find asks the server unless the kind is known. With no version it takes the
// most preferred one that serves the kind. A kind that is not served gives a
// [*meta.NoKindMatchError].
func (m *Mapper) Find(ctx context.Context, kind schema.GroupVersionKind) (Resource, error) {
	if resource, known := m.Known(kind); known {
		return resource, nil
	}
	if kind.Version != "" {
		resource, err := m.load(ctx, kind)
		if apierrors.IsNotFound(err) {
			err = &meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: []string{kind.Version}}
		}
		return resource, err
	}
	m.mutex.RLock()
	preferred := m.preferred[kind.Group]
	m.mutex.RUnlock()
	if preferred != "" {
		if resource, err := m.Find(ctx, kind.GroupKind().WithVersion(preferred)); !meta.IsNoMatchError(err) {
			return resource, err
		}
	}
	return m.Refresh(ctx, kind.GroupKind())
}

// Refresh is Find with no version, and trusts nothing that is known. A version
// that the server lists and then does not describe is a failure, not an absence.
func (m *Mapper) Refresh(ctx context.Context, kind schema.GroupKind) (Resource, error) {
	versions, err := m.versionsOf(ctx, kind.Group)
	if err != nil {
		return Resource{}, err
	}
	var failure error
	for _, version := range versions {
		resource, err := m.load(ctx, kind.WithVersion(version))
		if err == nil {
			m.remember(kind.WithVersion(""), resource)
			return resource, nil
		}
		if !meta.IsNoMatchError(err) {
			failure = err
		}
	}
	if failure != nil {
		return Resource{}, failure
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	maps.DeleteFunc(m.known, func(known schema.GroupVersionKind, _ Resource) bool { return known.GroupKind() == kind })
	return Resource{}, &meta.NoKindMatchError{GroupKind: kind, SearchedVersions: versions}
}

// versionsOf relies on the server to put the preferred version first.
func (m *Mapper) versionsOf(ctx context.Context, name string) ([]string, error) {
	if name == "" {
		return []string{"v1"}, nil
	}
	var list metav1.APIGroupList
	if err := m.read(ctx, "/apis", &list); err != nil {
		return nil, err
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var versions []string
	for _, group := range list.Groups {
		for i, version := range group.Versions {
			if i == 0 {
				m.preferred[group.Name] = path.Base(version.GroupVersion)
			}
			if group.Name == name {
				versions = append(versions, path.Base(version.GroupVersion))
			}
		}
	}
	return versions, nil
}

// load reads the kind's API version, and remembers every kind in it.
func (m *Mapper) load(ctx context.Context, kind schema.GroupVersionKind) (found Resource, err error) {
	var list metav1.APIResourceList
	if err := m.read(ctx, pathOf(kind.GroupVersion()), &list); err != nil {
		return found, err
	}
	err = &meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: []string{kind.Version}}
	for _, served := range list.APIResources {
		if strings.Contains(served.Name, "/") {
			continue
		}
		hasStatus := slices.ContainsFunc(list.APIResources, func(other metav1.APIResource) bool { return other.Name == served.Name+"/status" })
		resource := Resource{GroupVersionKind: kind.GroupVersion().WithKind(served.Kind), Plural: served.Name, Namespaced: served.Namespaced, HasStatus: hasStatus}
		if m.remember(resource.GroupVersionKind, resource); served.Kind == kind.Kind {
			found, err = resource, nil
		}
	}
	return found, err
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

// IsAbsence tells "no such object" from a 404 for the whole path, which a proxy
// gives, or a server that is starting or no longer serves the API version.
func IsAbsence(err error, name string) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) && refusal.ErrStatus.Details != nil && refusal.ErrStatus.Details.Name == name
}
