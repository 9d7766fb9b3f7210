package main

import (
	"bytes"
	"embed"
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
	"text/template"

	"github.com/applysim/applysim/scenarios/internal/tree"
)

// templates are laid out as the catalogue is. They hold the scenarios that are too repetitive to write out.
//
//go:embed templates
var templates embed.FS

var functions = template.FuncMap{
	"repeat": strings.Repeat,
	"list":   func(items ...string) []string { return items },
	"mod":    func(a, b int) int { return a % b },
	// shuffled counts up to a prime in an order that is sorted neither as numbers nor as text.
	"shuffled": func(prime int) (numbers []int) {
		for i := range prime {
			numbers = append(numbers, (i*7+3)%prime)
		}
		return numbers
	},
}

// A minimalManifest is the smallest manifest of a kind.
type minimalManifest struct{ Name, JSON string }

func largeSets(minimal []minimalManifest) (files, error) {
	made := files{}
	return made, fs.WalkDir(templates, "templates", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		parsed, err := template.New(entry.Name()).Funcs(functions).ParseFS(templates, name)
		if err != nil {
			return err
		}
		text := bytes.NewBufferString(generatedMark)
		err = parsed.Execute(text, minimal)
		made[strings.TrimSuffix(strings.TrimPrefix(name, "templates/"), ".tmpl")] = text.Bytes()
		return err
	})
}

// notPruned are the kinds that hold data, which a step must be allowed to lose, the one that is another's twin,
// and one whose finalizer no simulated controller removes.
var notPruned = []string{"Namespace", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition", "Event", "VolumeAttributesClass"}

// oneOfEachKind takes the built-in kinds as their round trips leave them.
func (d *derivation) oneOfEachKind(topics []topic) (minimal []minimalManifest) {
	taken := slices.Clone(notPruned)
	for _, t := range topics {
		for _, each := range d.trips[t.Name] {
			if least := each.manifests[stageRemove]; t.CRD == "" && least != nil && !slices.Contains(taken, each.kind.Kind) {
				text, _ := json.Marshal(least) // It came from JSON.
				name, _ := tree.Get(least, namePath).(string)
				taken, minimal = append(taken, each.kind.Kind), append(minimal, minimalManifest{each.kind.Kind + "/" + name, string(text)})
			}
		}
	}
	return minimal
}
