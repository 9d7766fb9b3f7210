// Command generate writes the tables of package builtin into a folder, from the
// OpenAPI documents of the Kubernetes release that go.mod names.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/applysim/applysim/fieldmanager/internal/builtin"
)

type document struct {
	Paths map[string]struct {
		Patch *operation `json:"patch"`
		Post  *operation `json:"post"`
	} `json:"paths"`
	Components struct {
		Schemas map[string]*spec.Schema `json:"schemas"`
	} `json:"components"`
}

type operation struct {
	Kind metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

// An api is every model, and for each kind that a controller writes, whether it has a status.
type api struct {
	models     map[string]*spec.Schema
	hasStatus  map[schema.GroupVersionKind]bool
	namespaced map[schema.GroupVersionKind]bool
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: generate FOLDER")
		os.Exit(2)
	}
	if err := generate(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func generate(folder string) error {
	published, err := readAPI()
	if err != nil {
		return err
	}
	kinds, err := kindLines(published)
	if err != nil {
		return err
	}
	types, err := typeLines(published)
	if err != nil {
		return err
	}
	return errors.Join(writeSorted(filepath.Join(folder, "kinds.tsv"), kinds), writeSorted(filepath.Join(folder, "types.tsv"), types))
}

func readAPI() (api, error) {
	// Asking for a package, and not for the module, fetches it if need be.
	module, err := exec.Command("go", "list", "-find", "-f", "{{.Module.Dir}}", "k8s.io/kubernetes/pkg/features").Output()
	if err != nil {
		return api{}, fmt.Errorf("finding the k8s.io/kubernetes module: %w", err)
	}
	folder := filepath.Join(strings.TrimSpace(string(module)), "api", "openapi-spec", "v3")
	files, err := os.ReadDir(folder)
	if err != nil {
		return api{}, err
	}
	published := api{models: map[string]*spec.Schema{}, hasStatus: map[schema.GroupVersionKind]bool{}, namespaced: map[schema.GroupVersionKind]bool{}}
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(folder, file.Name()))
		if err != nil {
			return api{}, err
		}
		var doc document
		if err := json.Unmarshal(content, &doc); err != nil {
			return api{}, fmt.Errorf("%s: %w", file.Name(), err)
		}
		maps.Copy(published.models, doc.Components.Schemas)
		for path, operations := range doc.Paths {
			switch {
			case operations.Patch != nil && (strings.HasSuffix(path, "/{name}") || strings.HasSuffix(path, "/scale")):
				_, published.hasStatus[schema.GroupVersionKind(operations.Patch.Kind)] = doc.Paths[path+"/status"]
				published.namespaced[schema.GroupVersionKind(operations.Patch.Kind)] = strings.Contains(path, "{namespace}")
			case operations.Post != nil && strings.HasSuffix(path, "/binding"):
				published.hasStatus[schema.GroupVersionKind(operations.Post.Kind)] = false
				published.namespaced[schema.GroupVersionKind(operations.Post.Kind)] = true
			}
		}
	}
	return published, nil
}

func kindLines(published api) ([]string, error) {
	var lines []string
	for name, model := range published.models {
		var kinds []metav1.GroupVersionKind
		if err := model.Extensions.GetObject("x-kubernetes-group-version-kind", &kinds); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, kind := range kinds {
			gvk := schema.GroupVersionKind(kind)
			hasStatus, stored := published.hasStatus[gvk]
			if !stored {
				continue
			}
			columns := []string{gvk.GroupVersion().String(), gvk.Kind, name}
			if hasStatus {
				columns = append(columns, "status")
			}
			if !published.namespaced[gvk] {
				columns = append(columns, "cluster")
			}
			lines = append(lines, strings.Join(columns, "\t"))
		}
	}
	return lines, nil
}

func typeLines(published api) ([]string, error) {
	converted, err := schemaconv.ToSchemaFromOpenAPI(published.models, false)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, definition := range converted.Types {
		encoded, err := json.Marshal(builtin.NodeOf(smd.TypeRef{Inlined: definition.Atom}))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", definition.Name, err)
		}
		lines = append(lines, definition.Name+"\t"+string(encoded))
	}
	return lines, nil
}

func writeSorted(path string, lines []string) error {
	slices.Sort(lines)
	return os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
}
