package connection

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// A Mapper maps kinds to resources. It answers the client from memory, so a
// kind has to go through [Mapper.Discover] first.
type Mapper struct {
	// The client asks for nothing but RESTMapping. The rest finds no match.
	meta.RESTMapper

	server rest.Interface
	mutex  sync.RWMutex
	known  map[schema.GroupVersionKind]*meta.RESTMapping
}

func newMapper(server rest.Interface) *Mapper {
	return &Mapper{RESTMapper: meta.NewDefaultRESTMapper(nil), server: server, known: map[schema.GroupVersionKind]*meta.RESTMapping{}}
}

// RESTMapping returns the first of the versions that has been discovered.
func (m *Mapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	for _, version := range versions {
		if mapping, ok := m.known[kind.WithVersion(version)]; ok {
			return mapping, nil
		}
	}
	return nil, &meta.NoKindMatchError{GroupKind: kind, SearchedVersions: versions}
}

// Discover returns a kind's mapping, asking the server unless it is known. With
// no version it takes the most preferred one that serves the kind.
func (m *Mapper) Discover(ctx context.Context, kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	versions := []string{kind.Version}
	if kind.Version == "" {
		var err error
		if versions, err = m.versions(ctx, kind.Group); err != nil {
			return nil, err
		}
	}
	for _, version := range versions {
		if _, err := m.RESTMapping(kind.GroupKind(), version); err != nil {
			if err := m.load(ctx, schema.GroupVersion{Group: kind.Group, Version: version}); err != nil {
				return nil, err
			}
		}
		if mapping, err := m.RESTMapping(kind.GroupKind(), version); err == nil {
			return mapping, nil
		}
	}
	return nil, &meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: versions}
}

func (m *Mapper) versions(ctx context.Context, group string) ([]string, error) {
	if group == "" {
		return []string{"v1"}, nil
	}
	var described metav1.APIGroup
	if err := m.read(ctx, path.Join("/apis", group), &described); err != nil || len(described.Versions) == 0 {
		return nil, err
	}
	versions := []string{described.PreferredVersion.Version}
	for _, version := range described.Versions {
		if !slices.Contains(versions, version.Version) {
			versions = append(versions, version.Version)
		}
	}
	return versions, nil
}

func (m *Mapper) load(ctx context.Context, api schema.GroupVersion) error {
	root := "/apis"
	if api.Group == "" {
		root = "/api"
	}
	var list metav1.APIResourceList
	if err := m.read(ctx, path.Join(root, api.String()), &list); err != nil {
		return err
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, resource := range list.APIResources {
		if strings.Contains(resource.Name, "/") {
			continue
		}
		mapping := &meta.RESTMapping{Resource: api.WithResource(resource.Name), GroupVersionKind: api.WithKind(resource.Kind), Scope: meta.RESTScopeRoot}
		if resource.Namespaced {
			mapping.Scope = meta.RESTScopeNamespace
		}
		m.known[mapping.GroupVersionKind] = mapping
	}
	return nil
}

// read leaves the document empty if the server has none.
func (m *Mapper) read(ctx context.Context, at string, document any) error {
	reply := m.server.Get().AbsPath(at).SetHeader("Accept", "application/json").Do(ctx)
	body, _ := reply.Raw() // Only Error decodes the server's status.
	err := reply.Error()
	if err == nil {
		err = json.Unmarshal(body, document)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("discover %s: %w", at, err)
	}
	return nil
}
