package scenario

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// Load reads scenario files, and searches folders for *.scenario.yaml and
// *.scenario.yml. A path that yields none is an error. It reports the faults of all files at once.
func Load(paths ...string) ([]*Scenario, error) { return load(paths, false) }

// LoadDrafts is Load for files whose expectations are yet to be filled in: an
// "expect" may be empty, and there may be none. That a draft passes proves nothing.
func LoadDrafts(paths ...string) ([]*Scenario, error) { return load(paths, true) }

func load(paths []string, draft bool) ([]*Scenario, error) {
	var files []string
	var faults []error
	seen := map[string]bool{}
	for _, root := range paths {
		found, err := findOnDisk(root)
		faults = append(faults, err)
		for _, file := range found {
			if identity := realPath(file); !seen[identity] {
				seen[identity] = true
				files = append(files, file)
			}
		}
	}
	scenarios, err := loadAll(files, func(file string) (*Scenario, error) {
		data, err := readFromDisk(file)
		if err != nil {
			return nil, err
		}
		loaded, err := parse(file, data, onDiskBeside(file), draft)
		if err == nil {
			loaded.onDisk = true
		}
		return loaded, err
	})
	if err := errors.Join(append(faults, err)...); err != nil {
		return nil, err
	}
	return scenarios, nil
}

// LoadFS is Load for a whole file system, whose files are shown as being in the named folder.
func LoadFS(files fs.FS, folder string) ([]*Scenario, error) {
	found, err := find(files, folder, path.Join)
	if err != nil {
		return nil, err
	}
	return loadAll(found, func(file string) (*Scenario, error) {
		from := inFS(files, folder, file)
		data, err := from.read(file)
		if err != nil {
			return nil, err
		}
		return parse(file, data, from, false)
	})
}

// Parse reads the content of one scenario file. The manifest files that it
// names are read from disk, relative to file.
func Parse(file string, data []byte) (*Scenario, error) {
	return parse(file, data, onDiskBeside(file), false)
}

// New checks and completes a scenario that was made in code. The manifest files
// that it names are read from disk, relative to the working folder. The draft is
// not changed, but shares its content with the result.
func New(draft Scenario) (*Scenario, error) {
	draft.at, draft.onDisk = yamlfile.Nowhere(draft.Name), false
	if err := cmp.Or(checkStepCount(draft.at, len(draft.Steps)), checkValues(draft.at, reflect.ValueOf(draft))); err != nil {
		return nil, err
	}
	draft.Steps = slices.Clone(draft.Steps)
	for i := range draft.Steps {
		draft.Steps[i].detach()
	}
	return complete(&draft, onDiskBeside("."), false)
}

func parse(file string, data []byte, from source, draft bool) (*Scenario, error) {
	documents, err := yamlfile.Parse(file, data)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return nil, &Error{File: file, Line: 1, Cause: "the file is empty"}
	case len(documents) > 1:
		return nil, documents[1].Errorf("a second document starts here; a file holds one scenario")
	}
	root := documents[0]
	if !root.At("apiVersion").IsNull() && root.At("steps").IsNull() {
		return nil, root.Errorf(`this is a manifest, not a scenario; a scenario names it under "apply: {files: [...]}"`)
	}
	// A later version's keys would otherwise be reported as misspelt.
	if version, _ := root.At("version").Content(); version != nil && version != int64(Version) {
		return nil, root.At("version").Errorf("the version must be the number %d, which is the only one that this applysim reads", Version)
	}
	if err := checkStepCount(root.At("steps"), root.At("steps").Len()); err != nil {
		return nil, err
	}
	parsed := &Scenario{at: root}
	if err := yamlfile.Decode(root, parsed); err != nil {
		return nil, err
	}
	return complete(parsed, from, draft)
}

func loadAll(files []string, loadOne func(file string) (*Scenario, error)) ([]*Scenario, error) {
	var scenarios []*Scenario
	var faults []error
	named := map[string]*Scenario{}
	for _, file := range files {
		loaded, err := loadOne(file)
		if err != nil {
			faults = append(faults, err)
		} else if first, taken := named[loaded.Name]; taken {
			faults = append(faults, loaded.at.At("name").Errorf("the name %q is taken by %s", loaded.Name, first.File()))
		} else {
			named[loaded.Name] = loaded
			scenarios = append(scenarios, loaded)
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return scenarios, nil
}

func findOnDisk(root string) ([]string, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, yamlfile.Unreadable(root, err)
	}
	if !info.IsDir() {
		return []string{root}, nil
	}
	return find(os.DirFS(root), root, filepath.Join)
}

func find(files fs.FS, root string, join func(...string) string) ([]string, error) {
	var found []string
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		// Hidden names are editors' locks, macOS resource forks, and the twin copies in a mounted ConfigMap.
		hidden := name != "." && strings.HasPrefix(path.Base(name), ".")
		lower := strings.ToLower(name)
		switch {
		case err != nil:
			return yamlfile.Unreadable(join(root, name), err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && (strings.HasSuffix(lower, ".scenario.yaml") || strings.HasSuffix(lower, ".scenario.yml")):
			found = append(found, join(root, name))
		}
		return nil
	})
	if err == nil && len(found) == 0 {
		err = &Error{File: root, Cause: "no *.scenario.yaml or *.scenario.yml file is in this folder or below it"}
	}
	return found, err
}

func readFromDisk(file string) ([]byte, error) {
	opened, err := os.Open(file)
	if err != nil {
		return nil, yamlfile.Unreadable(file, err)
	}
	defer opened.Close()
	return yamlfile.Read(file, opened)
}

func realPath(file string) string {
	absolute, _ := filepath.Abs(file)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(resolved, absolute, file)
}
