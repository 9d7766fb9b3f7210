package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/internal/object"
)

type source struct {
	file   string
	object *unstructured.Unstructured
}

// readKinds follows envtest: a folder's manifests but not its subfolders', other
// kinds ignored, and the last CRD of a name wins.
func readKinds(paths []string, kinds ...string) ([]source, error) {
	var all []source
	for _, path := range paths {
		files, err := manifestFiles(path)
		if err != nil {
			return nil, err
		}
		var found []source
		for _, file := range files {
			inFile, err := kindsInFile(file, kinds)
			if err != nil {
				return nil, err
			}
			found = append(found, inFile...)
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s holds no %s", path, strings.Join(kinds, " or "))
		}
		for _, each := range found {
			all = slices.DeleteFunc(all, func(earlier source) bool { return object.IDOf(earlier.object) == object.IDOf(each.object) })
			all = append(all, each)
		}
	}
	return all, nil
}

func manifestFiles(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, entry := range entries {
		if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files, err
}

func kindsInFile(path string, kinds []string) ([]source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var found []source
	decoder := yaml.NewYAMLOrJSONDecoder(file, 4096)
	for number := 1; ; number++ {
		var document runtime.RawExtension
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: document %d: %w", path, number, err)
		}
		manifest := &unstructured.Unstructured{}
		// What is not an object, such as a kustomize patch, is of no kind.
		if manifest.UnmarshalJSON(document.Raw) == nil && slices.Contains(kinds, manifest.GetKind()) {
			found = append(found, source{file: path, object: manifest})
		}
	}
}

// installCRDs returns once discovery lists every served version of every CRD.
func installCRDs(ctx context.Context, config *rest.Config, crds []source) error {
	if len(crds) == 0 {
		return nil
	}
	mapper, err := object.NewMapper(config)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if _, err := mapper.Client(object.CRDs, "").Create(ctx, crd.object, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("%s: %w", crd.file, err)
		}
	}
	for _, crd := range crds {
		stored, err := mapper.AwaitCRD(ctx, crd.object.GetName())
		if err != nil {
			return fmt.Errorf("%s: %w", crd.file, err)
		}
		if stored != nil && object.WhyNotServed(stored) != "" {
			return fmt.Errorf("%s: %s was never served: %s", crd.file, stored.GetName(), object.WhyNotServed(stored))
		}
	}
	return nil
}
