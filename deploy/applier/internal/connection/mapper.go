package connection

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/deploy/internal/mapper"
)

// knownKinds shows the client what a mapper has found. The client gives no
// context to discover with, so a kind has to go through [mapper.Mapper.Find] first.
type knownKinds struct {
	// The client asks for nothing but RESTMapping. The rest finds no match.
	meta.RESTMapper
	mapper *mapper.Mapper
}

func (k knownKinds) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	for _, version := range versions {
		if resource, known := k.mapper.Known(kind.WithVersion(version)); known {
			mapping := &meta.RESTMapping{Resource: resource.GroupVersion().WithResource(resource.Plural), GroupVersionKind: resource.GroupVersionKind, Scope: meta.RESTScopeRoot}
			if resource.Namespaced {
				mapping.Scope = meta.RESTScopeNamespace
			}
			return mapping, nil
		}
	}
	return nil, &meta.NoKindMatchError{GroupKind: kind, SearchedVersions: versions}
}
