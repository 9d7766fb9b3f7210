package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/clusterfile"
	"github.com/applysim/applysim/sim/scenario"
)

// files is all that a command reads and writes, so that it can refuse, before it starts, to write over any of it.
type files struct {
	inputs  []string
	outputs []output
}

type output struct{ flag, path string }

func (f *files) read(paths ...string) {
	for _, path := range paths {
		if path == "-" {
			path = "/dev/stdin"
		}
		f.inputs = append(f.inputs, path)
	}
}

func (f *files) readScenarios(loaded []*scenario.Scenario) {
	for _, each := range loaded {
		f.inputs = append(f.inputs, each.Files()...)
	}
}

// readManifests takes a path as upgrade does, and the manifests that it gave.
func (f *files) readManifests(path string, manifests []scenario.Manifest) {
	f.read(path)
	for _, manifest := range manifests {
		f.inputs = append(f.inputs, manifest.File)
	}
	// A file that holds no object gave no manifest, and neither did the parts of a kustomization.
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) {
		path = filepath.Dir(path)
	}
	_ = filepath.WalkDir(path+string(filepath.Separator), func(found string, entry fs.DirEntry, err error) error { // Reading has reported any error.
		if err == nil && entry.IsDir() {
			f.readKustomization(found)
		} else if err == nil && slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(found)) {
			f.read(found)
		}
		return nil
	})
}

func (f *files) readCluster(cluster clusterfile.Cluster) {
	f.read(cluster.File)
	for _, path := range cluster.Paths {
		f.readManifests(path, cluster.Objects)
	}
}

func (f *files) readKustomization(folder string) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file, err := filepath.EvalSymlinks(filepath.Join(folder, name))
		if err != nil || slices.Contains(f.inputs, file) {
			continue
		}
		f.read(file)
		for _, text := range textsIn(file) {
			// A generator's file may be written as KEY=PATH.
			named := beside(file, text[strings.Index(text, "=")+1:])
			f.read(named)
			f.readKustomization(named)
		}
	}
}

// readSubject takes the value of --subject. A subject file's commands name their scripts by paths.
func (f *files) readSubject(name string) {
	if !isSubjectFile(name) {
		return
	}
	f.read(name)
	for _, text := range textsIn(name) {
		if _, inFolder, found := strings.Cut(text, "{folder}/"); found {
			f.read(beside(name, inFolder))
		} else if strings.Contains(text, "/") {
			f.read(beside(name, text))
		}
	}
}

func beside(file, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(file), name)
}

// textsIn lists the strings of a YAML file, or none if it is not one.
func textsIn(file string) (texts []string) {
	var visit func(any)
	visit = func(value any) {
		switch value := value.(type) {
		case string:
			texts = append(texts, value)
		case []any:
			for _, item := range value {
				visit(item)
			}
		case map[string]any:
			for _, field := range value {
				visit(field)
			}
		}
	}
	var document any
	if data, err := os.ReadFile(file); err == nil && yaml.Unmarshal(data, &document) == nil {
		visit(document)
	}
	return texts
}

func (f *files) write(flag, path string) {
	if path != "" {
		f.outputs = append(f.outputs, output{flag, path})
	}
}

// writeInto is for a folder that is made if need be, and the files in it whose names are known beforehand.
func (f *files) writeInto(flag, folder string, names ...string) {
	if folder == "" {
		return
	}
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		f.write(flag, folder)
	}
	for _, name := range names {
		f.write(flag, filepath.Join(folder, name))
	}
}

func (f *files) writeReports(targets []reports.Target) {
	for _, target := range targets {
		f.write("--report "+string(target.Format), target.Path)
	}
}

// check refuses an output that is an input or another output, however the two are spelt or linked.
func (f *files) check() error {
	slices.Sort(f.inputs)
	inputs := slices.Compact(f.inputs)
	for i, out := range f.outputs {
		for _, other := range f.outputs[:i] {
			if reports.Collide(out.path, other.path) {
				return &scenario.Error{File: out.path, Cause: fmt.Sprintf("both %s and %s would write this file; give each its own", other.flag, out.flag)}
			}
		}
		for _, input := range inputs {
			if reports.Overwrites(out.path, input) {
				return &scenario.Error{File: out.path, Cause: fmt.Sprintf("%s would write over the input %s; choose another file", out.flag, input)}
			}
		}
	}
	return nil
}
