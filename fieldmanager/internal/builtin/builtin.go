// Package builtin holds the merge schemas of Kubernetes' own kinds.
//
// client-go carries the same facts as one YAML document, which has to be parsed
// whole. Here each type is one line, and only the lines that a kind reaches are
// decoded.
package builtin

//go:generate go run ./generate .

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

// The names of two types that many kinds share.
const (
	ObjectMeta  = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
	IntOrString = "io.k8s.apimachinery.pkg.util.intstr.IntOrString"
)

var (
	//go:embed kinds.tsv
	kindLines string
	//go:embed types.tsv
	typeLines string
)

// A Kind is a resource that the API server stores, or a Scale or a Binding.
type Kind struct {
	// Type names the kind's root type.
	Type string
	// HasStatus says that the kind has a status subresource.
	HasStatus     bool
	ClusterScoped bool
}

// Kinds lists the built-in kinds. The caller must not change the result.
var Kinds = sync.OnceValue(func() map[schema.GroupVersionKind]Kind {
	kinds := map[schema.GroupVersionKind]Kind{}
	for line := range strings.Lines(kindLines) {
		columns := strings.Fields(line)
		kinds[schema.FromAPIVersionAndKind(columns[0], columns[1])] = Kind{
			Type: columns[2], HasStatus: slices.Contains(columns[3:], "status"), ClusterScoped: slices.Contains(columns[3:], "cluster"),
		}
	}
	return kinds
})

// definitions decodes each type at most once, and kinds share the result.
var definitions = sync.OnceValue(indexTypes)

func indexTypes() map[string]func() (Node, error) {
	index := map[string]func() (Node, error){}
	for line := range strings.Lines(typeLines) {
		name, encoded, _ := strings.Cut(line, "\t")
		index[name] = sync.OnceValues(func() (node Node, err error) {
			err = json.Unmarshal([]byte(encoded), &node)
			return node, err
		})
	}
	return index
}

// Types returns the named types and every type that they refer to.
func Types(names ...string) ([]smd.TypeDef, error) {
	var types []smd.TypeDef
	seen := map[string]bool{}
	pending := append([]string{}, names...)
	for len(pending) > 0 {
		name := pending[0]
		pending = pending[1:]
		if seen[name] {
			continue
		}
		seen[name] = true
		decode, known := definitions()[name]
		if !known {
			return nil, fmt.Errorf("no built-in type is named %q", name)
		}
		node, err := decode()
		if err != nil {
			return nil, fmt.Errorf("decoding the built-in type %s: %w", name, err)
		}
		types = append(types, smd.TypeDef{Name: name, Atom: node.atom(&pending)})
	}
	return types, nil
}
