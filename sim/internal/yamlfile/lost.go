package yamlfile

import (
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// This file finds text that an author wrote and that YAML drops without a word.

var (
	bareTag = regexp.MustCompile(`!(\s|$)`)
	// leadingBareTag allows for an anchor, which may come first.
	leadingBareTag = regexp.MustCompile(`^(&\S+\s+)?!(\s|$)`)

	standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!binary", "!!timestamp", "!!merge"}
)

// bareTagsIn returns a function that notes which values of a document in the text follow a lone "!".
func (f *source) bareTagsIn(text []byte) func(*yaml.Node) {
	if !bareTag.Match(text) {
		return func(*yaml.Node) {}
	}
	l := newLayout(string(text))
	// Values come in the order of the text, so the search goes on from the last, and a long line is read once.
	line, column, at := 0, 0, 0
	var note func(*yaml.Node)
	note = func(node *yaml.Node) {
		if node.Line != line || node.Column < column {
			line, column, at = node.Line, 1, l.lines[min(node.Line, len(l.lines))-1]
		}
		column, at = node.Column, l.advance(at, node.Column-column)
		// An empty value has no text, and is placed where the next one starts.
		if isEmpty := node.Kind == yaml.ScalarNode && node.Value == ""; !isEmpty && leadingBareTag.MatchString(l.text[at:]) {
			if f.bareTags == nil {
				f.bareTags = map[*yaml.Node]bool{}
			}
			f.bareTags[node] = true
		}
		for _, child := range node.Content {
			note(child)
		}
	}
	return note
}

// checkTags refuses a value, or a key of it, whose text starts with a "!" that YAML took for a tag.
func (n Node) checkTags() error {
	if n.yaml == nil {
		return nil
	}
	nodes := []*yaml.Node{n.yaml}
	for i := 0; n.IsMapping() && i < len(n.yaml.Content); i += 2 {
		nodes = append(nodes, n.yaml.Content[i])
	}
	for _, node := range nodes {
		if n.file.bareTags[node] || node.Style&yaml.TaggedStyle != 0 && !slices.Contains(standardTags, node.Tag) {
			return &Error{n.File(), node.Line, `YAML takes a leading "!" for a tag, and drops it; put quotes round the whole text`}
		}
	}
	return nil
}

// CheckWhole refuses a value of which YAML drops a part, at any depth: a "!", or a key that a later "<<" overrides.
func (n Node) CheckWhole() error {
	faults := []error{n.checkTags()}
	for i := range n.Len() {
		faults = append(faults, n.Index(i).CheckWhole())
	}
	for _, entry := range n.entries() {
		faults = append(faults, entry.value.CheckWhole())
	}
	faults = append(faults, n.checkKept(func(string) bool { return true }))
	return errors.Join(faults...)
}

// CheckKept refuses a key of the mapping whose own value a later "<<" replaces with another.
func (n Node) CheckKept(key string) error {
	return n.checkKept(func(name string) bool { return name == key })
}

func (n Node) checkKept(matters func(key string) bool) error {
	if !n.IsMapping() || !slices.ContainsFunc(n.yaml.Content, isMergeKey) {
		return nil
	}
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		key, _ := n.file.key(resolve(pair[0]))
		if isMergeKey(pair[0]) || !matters(key) {
			continue
		}
		own, _ := Node{n.file, resolve(pair[1]), pair[0].Line}.Content()
		if kept, _ := n.At(key).Content(); !reflect.DeepEqual(own, kept) {
			return &Error{n.File(), pair[0].Line, `"` + key + `" is lost, because "<<" overrides the keys before it; write "<<" first`}
		}
	}
	return nil
}

// Comment is what follows a "#" after an unquoted single value, which ends there.
func (n Node) Comment() string {
	if n.yaml == nil || n.yaml.Kind != yaml.ScalarNode || n.yaml.Style != 0 {
		return ""
	}
	return strings.TrimPrefix(n.yaml.LineComment, "#")
}
