// Package input reads manifests from files, folders and kustomizations, and never from the network.
package input

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/applysim/applysim/sim/internal/footprint"
	"github.com/applysim/applysim/sim/internal/kustomization"
	"github.com/applysim/applysim/sim/internal/yamlfile"
	"github.com/applysim/applysim/sim/scenario"
)

// StandardInput is what messages call the path "-".
const StandardInput = "standard input"

// Read refuses a path that holds no object: that is what a failed command leaves in a pipe.
func Read(path string, stdin io.Reader) ([]scenario.Manifest, error) {
	return parser(withTemplates).read(path, stdin, "object")
}

// ErrEmpty matches the error for a path that holds no object.
var ErrEmpty = errors.New("no object")

type emptyError struct{ error }

func (e emptyError) Unwrap() []error { return []error{e.error, ErrEmpty} }

// ReadKinds is Read for the given kinds alone. It passes over other objects, and over documents that are no object.
func ReadKinds(path string, stdin io.Reader, kinds ...string) ([]scenario.Manifest, error) {
	return parser(func(file string, data []byte) ([]scenario.Manifest, error) {
		manifests, err := scenario.ParseDeployed(file, data)
		if err != nil && !faultsAreElsewhere(file, data, kinds, manifests) {
			return nil, err
		}
		return slices.DeleteFunc(manifests, func(each scenario.Manifest) bool { return !slices.Contains(kinds, each.Object.GetKind()) }), nil
	}).read(path, stdin, strings.Join(kinds, " or "))
}

// faultsAreElsewhere reports whether every document that may hold one of the kinds was parsed.
func faultsAreElsewhere(file string, data []byte, kinds []string, parsed []scenario.Manifest) bool {
	documents, _, err := yamlfile.ParseRepeating(file, data)
	return err == nil && !slices.ContainsFunc(documents, func(document yamlfile.Node) bool {
		kind := document.At("kind").Text()
		return strings.HasSuffix(kind, "List") ||
			slices.Contains(kinds, kind) && !slices.ContainsFunc(parsed, func(each scenario.Manifest) bool { return each.Line == document.Line() })
	})
}

// A parser gives the manifests of one file.
type parser func(file string, data []byte) ([]scenario.Manifest, error)

func (parse parser) read(path string, stdin io.Reader, wanted string) (manifests []scenario.Manifest, err error) {
	if parse = parse.withinLimit(); path == "-" {
		path = StandardInput
		manifests, err = parse.readStream(path, stdin)
	} else {
		manifests, err = parse.readPath(path)
	}
	if err == nil && len(manifests) == 0 {
		err = emptyError{&scenario.Error{File: path, Cause: "there is no " + wanted + " in it"}}
	}
	return manifests, err
}

// withinLimit reads no further file once those so far need too much memory.
func (parse parser) withinLimit() parser {
	var estimate footprint.Estimate
	return func(file string, data []byte) ([]scenario.Manifest, error) {
		if estimate.Exceeded() {
			return nil, nil
		}
		manifests, err := parse(file, data)
		if err != nil {
			return manifests, err
		}
		return manifests, scenario.Weigh(&estimate, manifests)
	}
}

func (parse parser) readPath(path string) ([]scenario.Manifest, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil && strings.Contains(path, "://"):
		return nil, &scenario.Error{File: path, Cause: "applysim reads no URL; download it first"}
	case err != nil:
		return nil, yamlfile.Unreadable(path, err)
	case info.IsDir():
		return parse.readFolder(path)
	case kustomization.IsFile(info.Name()):
		return parse.build(filepath.Dir(path))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, yamlfile.Unreadable(path, err)
	}
	defer file.Close()
	return parse.readStream(path, file)
}

func (parse parser) readStream(name string, stream io.Reader) ([]scenario.Manifest, error) {
	data, err := yamlfile.Read(name, stream)
	if err != nil {
		return nil, err
	}
	return parse(name, data)
}

// readFolder goes by name and into subfolders, as kubectl apply --recursive does.
func (parse parser) readFolder(folder string) ([]scenario.Manifest, error) {
	entries, err := os.ReadDir(folder)
	switch {
	case err != nil:
		return nil, yamlfile.Unreadable(folder, err)
	case slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return kustomization.IsFile(entry.Name()) }):
		return parse.build(folder)
	case slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "Chart.yaml" }):
		return nil, &scenario.Error{File: folder, Cause: "this is a Helm chart; render it with helm template, and give the result"}
	}
	var manifests []scenario.Manifest
	var faults []error
	for _, entry := range entries {
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name())))
		if !strings.HasPrefix(entry.Name(), ".") && (entry.IsDir() || isManifest) {
			found, err := parse.readPath(filepath.Join(folder, entry.Name()))
			manifests, faults = append(manifests, found...), append(faults, err)
		}
	}
	return manifests, errors.Join(faults...)
}

func (parse parser) build(folder string) ([]scenario.Manifest, error) {
	built, err := kustomization.Build(folder)
	if err != nil {
		return nil, err
	}
	return parse(folder+" (as built)", built.YAML)
}
