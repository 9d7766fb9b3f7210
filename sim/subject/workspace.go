package subject

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/process"
	"github.com/applysim/applysim/sim/internal/yamlfile"
	"github.com/applysim/applysim/sim/scenario"
)

const manifestName = "manifest.yaml"

// A workspace is what a command finds in its working folder.
type workspace struct {
	// files are copied from the subject file's folder.
	folder string
	files  []string
	// labels go on each manifest.
	labels map[string]string
	// manifest is the path of the objects that no pattern in split takes to another.
	manifest string
	split    map[string][]string
}

func (f *file) checkWorkspace() error {
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(f.Labels)) {
		if why := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(f.Labels[key])); len(why) > 0 {
			faults = append(faults, f.at.At("labels", key).Errorf("%s=%s is not a valid label: %s", key, f.Labels[key], why[0]))
		}
	}
	checkPath := func(name string, at yamlfile.Node) {
		if top, _, _ := strings.Cut(path.Clean(name), "/"); !filepath.IsLocal(name) || slices.Contains([]string{".", kubeconfigName, standInFolder}, top) {
			faults = append(faults, at.Errorf("%q is not an unused path inside the command's working folder, such as k8s/app.yaml", name))
		}
	}
	if f.Manifest != "" {
		checkPath(f.Manifest, f.at.At("manifest"))
	}
	for i, name := range f.Files {
		checkPath(name, f.at.At("files").Index(i))
	}
	for _, name := range slices.Sorted(maps.Keys(f.Split)) {
		checkPath(name, f.at.At("split", name))
		for i, pattern := range f.Split[name] {
			if parsed, err := parseBookkeeping(pattern); err != nil || parsed.field != nil {
				faults = append(faults, f.at.At("split", name).Index(i).Errorf("%q is not Kind/name; * is a wildcard", pattern))
			}
		}
	}
	return errors.Join(faults...)
}

func (w workspace) fill(box sandbox, objects []*unstructured.Unstructured) error {
	for _, name := range w.files {
		if err := copyTree(filepath.Join(w.folder, name), box.path(name)); err != nil {
			return &HarnessError{err}
		}
	}
	documents := map[string][][]byte{path.Clean(w.manifest): nil}
	for name := range w.split {
		documents[path.Clean(name)] = nil
	}
	for _, object := range objects {
		document, err := content.YAML(w.labelled(object).Object)
		if err != nil {
			return &HarnessError{err}
		}
		name := path.Clean(w.fileOf(scenario.Manifest{Object: object}.Ref()))
		documents[name] = append(documents[name], document)
	}
	for name, own := range documents {
		if err := box.write(name, bytes.Join(own, []byte("---\n"))); err != nil {
			return err
		}
	}
	return nil
}

func (w workspace) fileOf(object scenario.Ref) string {
	for _, name := range slices.Sorted(maps.Keys(w.split)) {
		if matching(w.split[name]...)(object) {
			return name
		}
	}
	return w.manifest
}

// copyOf is the program to run: one that is among the files runs from its copy, so that it finds the manifests beside it.
func (w workspace) copyOf(program string, box sandbox) string {
	for _, name := range w.files {
		if rest, err := filepath.Rel(filepath.Join(w.folder, name), program); err == nil && filepath.IsLocal(rest) {
			return filepath.Join(box.path(name), rest)
		}
	}
	return program
}

// copyTree copies what a link leads to, so that nothing in the copy writes to the original.
func copyTree(from, to string) error {
	info, err := os.Stat(from)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		data, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), process.WriteProgram(to, data, info.Mode().Perm()|0o600))
	case !info.IsDir():
		return &fs.PathError{Op: "copy", Path: from, Err: errors.New("neither a file nor a folder")}
	}
	entries, err := os.ReadDir(from)
	for i := 0; err == nil && i < len(entries); i++ {
		err = copyTree(filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name()))
	}
	return err
}

// labelled leaves a manifest's own value of a label, which must be the one stored.
func (w workspace) labelled(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	if len(w.labels) == 0 {
		return manifest
	}
	manifest = manifest.DeepCopy()
	if labels, _, _ := unstructured.NestedFieldNoCopy(manifest.Object, "metadata", "labels"); labels == nil {
		unstructured.RemoveNestedField(manifest.Object, "metadata", "labels")
	}
	for key, value := range w.labels {
		if _, own, _ := unstructured.NestedFieldNoCopy(manifest.Object, "metadata", "labels", key); !own {
			_ = unstructured.SetNestedField(manifest.Object, value, "metadata", "labels", key) // Labels that are no map are the server's to refuse.
		}
	}
	return manifest
}
