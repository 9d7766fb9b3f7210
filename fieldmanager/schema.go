package fieldmanager

import (
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/applysim/applysim/fieldmanager/internal/builtin"
)

// A Schema says what fields one version of one kind has, and how they merge.
// It never changes, and is safe for concurrent use.
type Schema struct {
	gvk   schema.GroupVersionKind
	types *smd.Schema
	// versions holds the schema's own version, and those that differ from it
	// only in name: the others of a CRD with no conversion webhook.
	versions map[string]version
	builtIn  bool
	// allVersions says that a version missing from versions no longer exists.
	allVersions bool
}

type version struct {
	typeName  string
	hasStatus bool
}

// An UnknownKindError says that a kind is not built into Kubernetes.
type UnknownKindError struct {
	Kind schema.GroupVersionKind
}

func (e *UnknownKindError) Error() string {
	return fmt.Sprintf("%s %s is not a built-in kind", e.Kind.GroupVersion(), e.Kind.Kind)
}

var builtInSchemas sync.Map // schema.GroupVersionKind to *Schema

// SchemaFor returns the schema of a kind that the API server itself stores, or of a
// Scale or a Binding. For any other it returns an [*UnknownKindError].
func SchemaFor(gvk schema.GroupVersionKind) (*Schema, error) {
	if cached, found := builtInSchemas.Load(gvk); found {
		return cached.(*Schema), nil
	}
	kind, known := builtin.Kinds()[gvk]
	if !known {
		return nil, &UnknownKindError{Kind: gvk}
	}
	types, err := builtin.Types(kind.Type)
	if err != nil {
		return nil, err
	}
	cached, _ := builtInSchemas.LoadOrStore(gvk, &Schema{
		gvk:      gvk,
		types:    &smd.Schema{Types: types},
		versions: map[string]version{gvk.Version: {typeName: kind.Type, hasStatus: kind.HasStatus}},
		builtIn:  true,
	})
	return cached.(*Schema), nil
}

// GroupVersionKind returns the kind that the schema describes.
func (s *Schema) GroupVersionKind() schema.GroupVersionKind { return s.gvk }

// HasStatusSubresource reports whether status is written apart from the rest.
func (s *Schema) HasStatusSubresource() bool { return s.versions[s.gvk.Version].hasStatus }

// IsClusterScoped reports whether the kind is a built-in one whose objects have no namespace.
func (s *Schema) IsClusterScoped() bool { return builtin.Kinds()[s.gvk].ClusterScoped }

// Root returns the shape of the whole object.
func (s *Schema) Root() Shape {
	name := s.versions[s.gvk.Version].typeName
	return shapeOf(s.types, smd.TypeRef{NamedType: &name})
}
