package yamlfile

import (
	"fmt"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// A Node is a value in a file. Stepping to a value that is not there gives an
// empty Node on the line of the last one that was, so a Node can always say where.
type Node struct {
	file string
	yaml *yaml.Node
	line int
}

// Nowhere is the position of a value that was made in code under the given name.
func Nowhere(name string) Node { return Node{file: name} }

// File is the name given to Parse.
func (n Node) File() string { return n.file }

// Line is that of the value's key, or of the value itself if it has none.
func (n Node) Line() int { return n.line }

// Errorf returns an error at this value.
func (n Node) Errorf(format string, args ...any) error {
	return &Error{n.file, n.line, fmt.Sprintf(format, args...)}
}

// IsNull says whether the value is null or missing.
func (n Node) IsNull() bool { return n.yaml == nil || n.yaml.ShortTag() == "!!null" }

// IsList says whether the value is a list.
func (n Node) IsList() bool { return n.yaml != nil && n.yaml.Kind == yaml.SequenceNode }

// IsMapping says whether the value is a mapping.
func (n Node) IsMapping() bool { return n.yaml != nil && n.yaml.Kind == yaml.MappingNode }

// At steps through mappings by key, and through lists by an index in digits.
func (n Node) At(keys ...string) Node {
	for _, key := range keys {
		n = n.child(key)
	}
	return n
}

// Index steps into a list.
func (n Node) Index(i int) Node {
	if !n.IsList() || i < 0 || i >= len(n.yaml.Content) {
		return Node{file: n.file, line: n.line}
	}
	return Node{n.file, resolve(n.yaml.Content[i]), n.yaml.Content[i].Line}
}

func (n Node) child(key string) Node {
	if i, err := strconv.Atoi(key); err == nil && n.IsList() {
		return n.Index(i)
	}
	for _, entry := range n.entries() {
		if entry.key == key {
			return entry.value
		}
	}
	return Node{file: n.file, line: n.line}
}

type entry struct {
	key   string
	value Node
}

// entries lists a mapping's own keys, then those that "<<" adds.
func (n Node) entries() []entry {
	if !n.IsMapping() {
		return nil
	}
	own := make([]entry, 0, len(n.yaml.Content)/2)
	var merged []entry
	for i := 0; i < len(n.yaml.Content); i += 2 {
		key, value := n.yaml.Content[i], n.yaml.Content[i+1]
		if !isMergeKey(resolve(key)) {
			own = append(own, entry{keyText(resolve(key)), Node{n.file, resolve(value), key.Line}})
			continue
		}
		for _, source := range mergeSources(value) {
			merged = append(merged, Node{n.file, source, key.Line}.entries()...)
		}
	}
	if len(merged) == 0 {
		return own
	}
	taken := map[string]bool{}
	var all []entry
	for _, candidate := range append(own, merged...) {
		if !taken[candidate.key] {
			taken[candidate.key] = true
			all = append(all, candidate)
		}
	}
	return all
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isMergeKey(key *yaml.Node) bool { return key.Tag == "!!merge" }

func mergeSources(value *yaml.Node) []*yaml.Node {
	value = resolve(value)
	if value.Kind != yaml.SequenceNode {
		return []*yaml.Node{value}
	}
	sources := make([]*yaml.Node, len(value.Content))
	for i, item := range value.Content {
		sources[i] = resolve(item)
	}
	return sources
}

// Text is a single value as it is spelt in the file.
func (n Node) Text() string {
	if n.yaml == nil {
		return ""
	}
	return n.yaml.Value
}
