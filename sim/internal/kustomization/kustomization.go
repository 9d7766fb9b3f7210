// Package kustomization builds kustomizations from local files, and never from the network.
package kustomization

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// Built is what a kustomization makes, and the files that it was made from.
type Built struct {
	YAML  []byte
	Files []string
}

// Build does what kubectl kustomize does with a folder, or with the kustomization file in one.
func Build(folder string) (Built, error) { return build(filesys.MakeFsOnDisk(), folder, folder) }

// BuildFS is Build for a folder of a file system, outside which nothing is read.
func BuildFS(from fs.FS, folder string) (Built, error) {
	copied := filesys.MakeFsInMemory()
	err := fs.WalkDir(from, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(from, name)
		return errors.Join(err, copied.WriteFile(filepath.Join(filesys.Separator, name), data))
	})
	if err != nil {
		return Built{}, yamlfile.Unreadable(folder, err)
	}
	return build(copied, filepath.Join(filesys.Separator, folder), folder)
}

// IsFile says whether kustomize takes a file of this name for a kustomization.
func IsFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// build first makes sure that only local files are involved. kustomize has no switch for that: it fetches whatever looks like an address.
func build(from filesys.FileSystem, folder, shown string) (Built, error) {
	files := &localFiles{FileSystem: from, texts: map[string][]byte{}, visited: map[string]bool{}}
	if IsFile(filepath.Base(folder)) {
		folder = filepath.Dir(folder)
	}
	root, err := files.realPath(folder)
	if err != nil {
		return Built{}, yamlfile.Unreadable(shown, err)
	}
	if err := files.checkFolder(root); err != nil {
		return Built{}, err
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	built, err := krusty.MakeKustomizer(options).Run(files, root)
	var rendered []byte
	if err == nil {
		rendered, err = built.AsYaml()
	}
	if err != nil {
		cause := quotedInput.ReplaceAllString(err.Error(), "$1$2(left out)")
		return Built{}, &yamlfile.Error{File: shown, Cause: "kustomize: " + strings.Join(strings.Fields(cause), " ")}
	}
	return Built{rendered, files.read}, nil
}

var (
	// quotedInput finds where kustomize's errors repeat a patch or a generator, which may hold a Secret's values.
	quotedInput = regexp.MustCompile("(?s)(literal sources |env source files: |with config: |\\[patch: |in object ).*|( )`.*`")
	// address matches all that kustomize would download or clone.
	address = regexp.MustCompile(`(?i)^(git::|https?:|(ssh|file)://|[a-z][a-z0-9-]*@.*[/:]|github\.com[/:])`)
)

func (l *localFiles) realPath(path string) (string, error) {
	if !l.Exists(path) {
		return "", syscall.ENOENT
	}
	folder, file, err := l.CleanedAbs(path)
	return folder.Join(file), err
}

// localFiles gives kustomize the very text that was checked, in the encoding that it expects.
type localFiles struct {
	filesys.FileSystem
	texts   map[string][]byte
	visited map[string]bool
	read    []string
}

func (l *localFiles) ReadFile(path string) ([]byte, error) {
	if l.Exists(path) {
		l.read = append(l.read, path)
	}
	if text, checked := l.texts[path]; checked {
		return text, nil
	}
	return l.FileSystem.ReadFile(path)
}

func (l *localFiles) load(path string) (text []byte, documents []yamlfile.Node, err error) {
	resolved, err := l.realPath(path)
	if err != nil {
		return nil, nil, yamlfile.Unreadable(path, err)
	}
	file, err := l.Open(resolved)
	if err != nil {
		return nil, nil, yamlfile.Unreadable(path, err)
	}
	defer file.Close()
	if text, err = yamlfile.Read(path, file); err == nil {
		text, err = yamlfile.Text(path, text)
	}
	if err != nil {
		return nil, nil, err
	}
	l.texts[resolved] = text
	documents, err = yamlfile.Parse(path, text)
	return text, documents, err
}

func (l *localFiles) checkFolder(folder string) error {
	folder, err := l.realPath(folder)
	if err != nil || l.visited[folder] {
		return err
	}
	l.visited[folder] = true
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		path := filepath.Join(folder, name)
		if !l.Exists(path) {
			continue
		}
		if err := l.checkKustomization(path); err != nil {
			return err
		}
	}
	return nil
}

func (l *localFiles) checkKustomization(path string) error {
	text, documents, err := l.load(path)
	if err != nil {
		return err
	}
	var k types.Kustomization
	if err := k.Unmarshal(text); err != nil {
		return &yamlfile.Error{File: path, Cause: err.Error()}
	}
	if len(k.HelmCharts)+len(k.HelmChartInflationGenerator) > 0 {
		return refuse(path, "it inflates a Helm chart")
	}
	for _, document := range documents {
		if err := checkAddresses(path, document); err != nil {
			return err
		}
	}
	for _, entry := range slices.Concat(k.Resources, k.Bases, k.Components) { //nolint:staticcheck // Old kustomizations still name bases.
		target := beside(path, entry)
		if l.IsDir(target) {
			err = l.checkFolder(target)
		} else {
			_, _, err = l.load(target)
		}
		if err != nil {
			return err
		}
	}
	for _, entry := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		if err := l.checkPlugins(path, entry); err != nil {
			return err
		}
	}
	return nil
}

func beside(file, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(file), name)
}

// checkPlugins lets built-in generators and transformers through, given in place or in a file.
func (l *localFiles) checkPlugins(path, entry string) error {
	documents, err := yamlfile.Parse(path, []byte(entry))
	if err != nil || len(documents) == 0 || !documents[0].IsMapping() {
		if l.IsDir(beside(path, entry)) {
			// What such a configuration names is known only once it is built.
			return refuse(path, fmt.Sprintf("it builds the configuration of a plugin from the folder %s", entry))
		}
		path = beside(path, entry)
		if _, documents, err = l.load(path); err != nil {
			return err
		}
	}
	for _, document := range documents {
		if kind := document.At("kind").Text(); document.At("apiVersion").Text() != konfig.BuiltinPluginApiVersion || strings.HasPrefix(kind, "Helm") {
			return refuse(path, fmt.Sprintf("it runs the plugin %s", kind))
		}
		if err := checkAddresses(path, document); err != nil {
			return err
		}
	}
	return nil
}

// pathKeys hold, at any depth of a kustomization or a plugin's configuration, what kustomize loads.
var pathKeys = []string{
	"resources", "bases", "components", "crds", "configurations", "generators", "transformers", "validators",
	"patchesStrategicMerge", "path", "paths", "files", "envs", "env", "targetFilePath",
}

func checkAddresses(path string, document yamlfile.Node) error {
	content, err := document.Content()
	if found := findAddress(content, ""); found != "" {
		return refuse(path, fmt.Sprintf("it fetches %s", credentials.ReplaceAllString(found, "//")))
	}
	return err
}

var credentials = regexp.MustCompile(`//[^/]*@`)

func findAddress(value any, key string) (found string) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			if !slices.Contains([]string{"commonAnnotations", "annotations", "metadata"}, name) {
				found = max(found, findAddress(field, name))
			}
		}
	case []any:
		for _, item := range value {
			found = max(found, findAddress(item, key))
		}
	case string:
		// kustomize matches keys whatever their case, and a generator's file may be written as KEY=PATH.
		if _, named, renamed := strings.Cut(value, "="); renamed && strings.EqualFold(key, "files") {
			value = named
		}
		if address.MatchString(value) && slices.ContainsFunc(pathKeys, func(known string) bool { return strings.EqualFold(known, key) }) {
			return value
		}
	}
	return found
}

func refuse(path, reason string) error {
	return &yamlfile.Error{File: path, Cause: reason + ", which applysim never does; run kustomize build yourself, and give the result"}
}
