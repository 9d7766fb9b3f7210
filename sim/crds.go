package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const establishTimeout = time.Minute

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

type crdSource struct {
	file   string
	object *unstructured.Unstructured
}

// readCRDs follows envtest: a folder's manifests but not its subfolders', other
// kinds ignored, and the last definition of a name wins.
func readCRDs(paths []string) ([]crdSource, error) {
	var all []crdSource
	for _, path := range paths {
		files, err := manifestFiles(path)
		if err != nil {
			return nil, err
		}
		var found []crdSource
		for _, file := range files {
			inFile, err := crdsInFile(file)
			if err != nil {
				return nil, err
			}
			found = append(found, inFile...)
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s holds no CustomResourceDefinition", path)
		}
		for _, crd := range found {
			all = slices.DeleteFunc(all, func(earlier crdSource) bool { return earlier.object.GetName() == crd.object.GetName() })
			all = append(all, crd)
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

func crdsInFile(path string) ([]crdSource, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var found []crdSource
	decoder := yaml.NewYAMLOrJSONDecoder(file, 4096)
	for number := 1; ; number++ {
		var document runtime.RawExtension
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: document %d: %w", path, number, err)
		}
		object := &unstructured.Unstructured{}
		// What is not an object, such as a kustomize patch, is not a CRD either.
		if object.UnmarshalJSON(document.Raw) == nil && object.GetKind() == "CustomResourceDefinition" {
			found = append(found, crdSource{file: path, object: object})
		}
	}
}

// installCRDs returns once discovery lists every served version of every CRD.
func installCRDs(ctx context.Context, config *rest.Config, crds []crdSource) error {
	if len(crds) == 0 {
		return nil
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	groups, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	stored := make([]apiextensionsv1.CustomResourceDefinition, len(crds))
	for i, crd := range crds {
		created, err := client.Resource(crdResource).Create(ctx, crd.object, metav1.CreateOptions{})
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(created.Object, &stored[i])
		}
		if err != nil {
			return fmt.Errorf("%s: %w", crd.file, err)
		}
	}
	for i, crd := range stored {
		err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, establishTimeout, true, func(context.Context) (bool, error) {
			return isDiscoverable(groups, crd.Spec), nil
		})
		if err != nil {
			return fmt.Errorf("%s: %s was never served; do its names clash with another CRD's? %w", crds[i].file, crd.Name, err)
		}
	}
	return nil
}

func isDiscoverable(groups discovery.DiscoveryInterface, crd apiextensionsv1.CustomResourceDefinitionSpec) bool {
	for _, version := range crd.Versions {
		if !version.Served {
			continue
		}
		list, err := groups.ServerResourcesForGroupVersion(crd.Group + "/" + version.Name)
		if err != nil || !slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == crd.Names.Plural }) {
			return false
		}
	}
	return true
}
