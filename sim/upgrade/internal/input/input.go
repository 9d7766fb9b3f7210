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

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/applysim/applysim/sim/internal/yamlfile"
	"github.com/applysim/applysim/sim/scenario"
)

// StandardInput is what messages call the path "-".
const StandardInput = "standard input"

// Read refuses a path that holds no object: that is what a failed command leaves in a pipe.
func Read(path string, stdin io.Reader) (manifests []scenario.Manifest, err error) {
	if path == "-" {
		path = StandardInput
		manifests, err = readStream(path, stdin)
	} else {
		manifests, err = readPath(path)
	}
	if err == nil && len(manifests) == 0 {
		err = &scenario.Error{File: path, Cause: "there is no object in it"}
	}
	return manifests, err
}

func readPath(path string) ([]scenario.Manifest, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil && strings.Contains(path, "://"):
		return nil, &scenario.Error{File: path, Cause: "applysim reads no URL; download it first"}
	case err != nil:
		return nil, yamlfile.Unreadable(path, err)
	case info.IsDir():
		return readFolder(path)
	case isKustomization(info.Name()):
		return build(filepath.Dir(path))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, yamlfile.Unreadable(path, err)
	}
	defer file.Close()
	return readStream(path, file)
}

func readStream(name string, stream io.Reader) ([]scenario.Manifest, error) {
	data, err := yamlfile.Read(name, stream)
	if err != nil {
		return nil, err
	}
	return scenario.ParseManifests(name, data)
}

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// readFolder goes by name and into subfolders, as kubectl apply --recursive does.
func readFolder(folder string) ([]scenario.Manifest, error) {
	entries, err := os.ReadDir(folder)
	switch {
	case err != nil:
		return nil, yamlfile.Unreadable(folder, err)
	case slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return isKustomization(entry.Name()) }):
		return build(folder)
	case slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "Chart.yaml" }):
		return nil, &scenario.Error{File: folder, Cause: "this is a Helm chart; render it with helm template, and give the result"}
	}
	var manifests []scenario.Manifest
	var faults []error
	for _, entry := range entries {
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name())))
		if !strings.HasPrefix(entry.Name(), ".") && (entry.IsDir() || isManifest) {
			found, err := readPath(filepath.Join(folder, entry.Name()))
			manifests, faults = append(manifests, found...), append(faults, err)
		}
	}
	return manifests, errors.Join(faults...)
}
