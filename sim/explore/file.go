package explore

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/google/renameio/v2/maybe"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

// mark opens every saved file. One without it is someone's own work, and is never replaced.
const mark = "# Written by applysim explore. Take this line out to keep the file from being replaced.\n"

var unsafeInName = regexp.MustCompile(`[^\pL\pN_-]+`)

func fileName(name string) string { return unsafeInName.ReplaceAllString(name, "-") + ".scenario.yaml" }

// checkFolder finds out before the run whether findings can be saved, and leaves nothing behind.
func checkFolder(folder string) error {
	if folder == "" {
		return nil
	}
	existing := filepath.Clean(folder)
	for parent := filepath.Dir(existing); parent != existing; existing, parent = parent, filepath.Dir(parent) {
		if _, err := os.Stat(existing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	probe, err := os.CreateTemp(existing, ".applysim-*")
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot save findings in %s: %w", folder, cause.Err)
	} else if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// save makes the file appear whole or not at all.
func save(folder string, finding Finding) error {
	if folder == "" {
		return nil
	}
	if old, err := os.ReadFile(finding.File); err == nil && !bytes.HasPrefix(old, []byte(mark)) {
		return &scenario.Error{File: finding.File, Cause: "saving a finding would replace this file; move it, or choose another folder"}
	}
	if err := cmp.Or(os.MkdirAll(folder, 0o777), maybe.WriteFile(finding.File, finding.Text, 0o666)); err != nil {
		return fmt.Errorf("cannot save a finding: %w", err)
	}
	return nil
}

// render writes a scenario as a person would: keys in the usual order, and on one line what fits on one.
func render(draft scenario.Scenario) ([]byte, error) {
	// By way of JSON, which knows the format's keys and their order.
	var document yaml.Node
	if err := yaml.Unmarshal(content.JSONAsYAML(draft), &document); err != nil {
		return nil, err
	}
	restyle(document.Content[0], 0)
	text := bytes.NewBufferString(mark)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&document), encoder.Close()); err != nil {
		return nil, err
	}
	return text.Bytes(), nil
}

const widestLine = 110

var (
	plainText   = regexp.MustCompile(`^[\w.]([\w ./%-]*[\w.%])?$`)
	leadingKeys = []string{"apiVersion", "kind", "metadata", "name"}
)

// restyle returns how wide the node would be on one line.
func restyle(node *yaml.Node, depth int) (width int) {
	if node.Kind == yaml.ScalarNode {
		// To Kubernetes, unlike this encoder, words such as "on" and "n" are not text.
		var read any
		if node.Tag == "!!str" && plainText.MatchString(node.Value) && kubeyaml.Unmarshal([]byte(node.Value), &read) == nil && read == node.Value {
			node.Style = 0
		}
		return len(node.Value)
	}
	if node.Kind == yaml.MappingNode && depth > 0 {
		pairs := slices.Collect(slices.Chunk(node.Content, 2))
		rank := func(pair []*yaml.Node) uint { return uint(slices.Index(leadingKeys, pair[0].Value)) }
		slices.SortStableFunc(pairs, func(a, b []*yaml.Node) int { return cmp.Compare(rank(a), rank(b)) })
		node.Content = slices.Concat(pairs...)
	}
	for _, child := range node.Content {
		width += restyle(child, depth+1) + len(", ")
	}
	const roomForKey = 16
	isStep := depth == 2 && node.Kind == yaml.MappingNode
	holdsSteps := depth == 1 && slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return child.Kind == yaml.MappingNode })
	if depth == 0 || isStep || holdsSteps || 2*depth+roomForKey+width > widestLine {
		node.Style = 0
	}
	return width
}
