package yamlfile

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"go.yaml.in/yaml/v3"
)

// A Node is a value in a file. Stepping to a value that is not there gives an
// empty Node on the line of the last one that was, so a Node can always say where.
type Node struct {
	file *source
	yaml *yaml.Node
	line int
}

// A source is what the nodes of one file share. Its caches keep a file with
// many keys or many aliases from taking quadratic time.
type source struct {
	name string
	// answers holds what kubectl's parser made of a document, and indexes the entries of large mappings.
	answers, indexes sync.Map
	// bareTags holds the values that follow a lone "!", of which the library keeps no trace.
	bareTags map[*yaml.Node]bool
}

// Nowhere is the position of a value that was made in code under the given name.
func Nowhere(name string) Node { return Node{file: &source{name: name}} }

// File is the name given to Parse.
func (n Node) File() string {
	if n.file == nil {
		return ""
	}
	return n.file.name
}

// Line is that of the value's key, or of the value itself if it has none.
func (n Node) Line() int { return n.line }

// Errorf returns an error at this value.
func (n Node) Errorf(format string, args ...any) error {
	return &Error{n.File(), n.line, fmt.Sprintf(format, args...)}
}

// IsNull says whether the value is null or missing.
func (n Node) IsNull() bool {
	return n.yaml == nil || n.yaml.Kind == yaml.ScalarNode && n.yaml.ShortTag() == "!!null"
}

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

// Len is the length of a list, and 0 for anything else.
func (n Node) Len() int {
	if !n.IsList() {
		return 0
	}
	return len(n.yaml.Content)
}

// Index steps into a list.
func (n Node) Index(i int) Node {
	if i < 0 || i >= n.Len() {
		return Node{file: n.file, line: n.line}
	}
	return Node{n.file, resolve(n.yaml.Content[i]), n.yaml.Content[i].Line}
}

func (n Node) child(key string) Node {
	if i, err := strconv.Atoi(key); err == nil && n.IsList() {
		return n.Index(i)
	}
	if found, ok := n.index()[key]; ok {
		return found
	}
	return Node{file: n.file, line: n.line}
}

func (n Node) index() map[string]Node {
	const worthKeeping = 16
	if !n.IsMapping() {
		return nil
	}
	if kept, ok := n.file.indexes.Load(n.yaml); ok {
		return kept.(map[string]Node)
	}
	index := map[string]Node{}
	for _, entry := range n.entries() {
		index[entry.key] = entry.value
	}
	if len(index) >= worthKeeping {
		n.file.indexes.Store(n.yaml, index)
	}
	return index
}

type entry struct {
	key   string
	value Node
}

// entries lists a mapping's keys, with those that "<<" adds. As in kubectl, and
// against the YAML specification, "<<" overrides the keys that come before it.
func (n Node) entries() []entry {
	if !n.IsMapping() {
		return nil
	}
	all := make([]entry, 0, len(n.yaml.Content)/2)
	merges := false
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		key, value := pair[0], pair[1]
		if !isMergeKey(key) {
			text, _ := n.file.key(resolve(key)) // Parse has refused any that fails.
			all = append(all, entry{text, Node{n.file, resolve(value), key.Line}})
			continue
		}
		merges = true
		for _, merged := range slices.Backward(mergeSources(value)) {
			all = append(all, Node{n.file, merged, key.Line}.entries()...)
		}
	}
	if !merges {
		return all
	}
	last := map[string]Node{}
	for _, each := range all {
		last[each.key] = each.value
	}
	return slices.DeleteFunc(all, func(each entry) bool {
		wins := last[each.key] == each.value
		if wins {
			delete(last, each.key)
		}
		return !wins
	})
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isMergeKey(key *yaml.Node) bool { return key.Tag == "!!merge" && key.Value == "<<" }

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
