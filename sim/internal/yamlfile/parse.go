package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on what one file may expand to. Argo CD's install, at 2 MB, is 40 deep.
const (
	maxDepth         = 200
	maxAliasedValues = 1_000_000
	maxAliasedBytes  = MaxBytes
	// These bound memory: the library takes 200 bytes for a key or a value, which a file can write in two.
	// It parses a whole document at once, so that is judged beforehand, by its marks.
	maxNodes = 1_000_000
	maxMarks = 1_000_000
)

var tooDeep = fmt.Sprintf("values are nested over the limit of %d levels", maxDepth)

// Parse returns the documents of a YAML or JSON file, leaving out empty ones.
func Parse(file string, data []byte) ([]Node, error) { return parse(file, data, nil) }

// ParseRepeating lets the last of a repeated key win, as kubectl does, and lists each repetition.
func ParseRepeating(file string, data []byte) (documents []Node, repeats []*Error, err error) {
	documents, err = parse(file, data, func(repeat *Error) { repeats = append(repeats, repeat) })
	return documents, repeats, err
}

func parse(file string, data []byte, repeated func(*Error)) ([]Node, error) {
	text, err := Text(file, data)
	if err != nil {
		return nil, err
	}
	// To kubectl, and not to YAML, a comment may touch the separator.
	text = bytes.ReplaceAll(append([]byte("\n"), text...), []byte("\n---#"), []byte("\n--- #"))[1:]
	if err := checkMarks(file, text); err != nil {
		return nil, err
	}
	var documents []Node
	check := checker{file: &source{name: file}, repeated: repeated}
	for _, part := range asYAML(text) {
		decoder := yaml.NewDecoder(bytes.NewReader(part.text))
		noteBareTags := check.file.bareTagsIn(part.text)
		for {
			var document yaml.Node
			if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, syntaxError(file, text, err)
			}
			noteBareTags(document.Content[0])
			shiftLines(&document, part.linesBefore)
			check.anchors = map[*yaml.Node]bool{}
			root := Node{check.file, document.Content[0], document.Content[0].Line}
			if err := check.visit(root.yaml, 0, nil); err != nil {
				return nil, err
			}
			if !root.IsNull() {
				documents = append(documents, root)
			}
		}
	}
	return documents, nil
}

// checkMarks counts, without parsing, what can start a key or a value.
func checkMarks(file string, text []byte) error {
	line := 1
	for document := range bytes.SplitSeq(text, []byte("\n---\n")) {
		count := 0
		for _, mark := range []string{"\n", ",", ":", "- ", "? ", "[", "{"} {
			count += bytes.Count(document, []byte(mark))
		}
		if count > maxMarks {
			return &Error{file, line, fmt.Sprintf("this document is over the limit of %d lines, keys, list items and brackets", maxMarks)}
		}
		line += bytes.Count(document, []byte("\n")) + 2
	}
	return nil
}

func shiftLines(node *yaml.Node, by int) {
	if by == 0 {
		return
	}
	node.Line += by
	for _, child := range node.Content {
		shiftLines(child, by)
	}
}

// checker refuses what would be misread or would not end, so that nothing
// which walks a Node later has to.
type checker struct {
	file *source
	// repeated is nil if a repeated key is an error.
	repeated func(*Error)
	// anchors holds those of the document so far, and true for each whose value has ended.
	anchors                            map[*yaml.Node]bool
	nodes, aliasedValues, aliasedBytes int
}

func (c *checker) visit(node *yaml.Node, depth int, alias *yaml.Node) error {
	if depth > maxDepth {
		return &Error{c.file.name, node.Line, tooDeep}
	}
	if alias == nil {
		if c.nodes++; c.nodes > maxNodes {
			return &Error{c.file.name, node.Line, fmt.Sprintf("the file is over the limit of %d keys and values", maxNodes)}
		}
	} else {
		c.aliasedValues++
		c.aliasedBytes += len(node.Value)
		if c.aliasedValues > maxAliasedValues || c.aliasedBytes > maxAliasedBytes {
			return &Error{c.file.name, alias.Line, fmt.Sprintf(
				"aliases expand past the limit of %d values or %d MiB", maxAliasedValues, maxAliasedBytes>>20)}
		}
	}
	if node.Kind == yaml.AliasNode {
		if ended, known := c.anchors[node.Alias]; !known {
			// The library lets an anchor outlive its document, which kubectl does not.
			return &Error{c.file.name, node.Line, noAnchor}
		} else if !ended {
			return &Error{c.file.name, node.Line, "this alias is inside the value that it stands for"}
		}
		return c.visit(node.Alias, depth, cmp.Or(alias, node))
	}
	if node.Anchor != "" && alias == nil {
		c.anchors[node] = false
		defer func() { c.anchors[node] = true }()
	}
	if node.Kind == yaml.MappingNode && alias == nil {
		if err := c.keys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := c.visit(child, depth+1, alias); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) keys(mapping *yaml.Node) error {
	seen := make(map[string]int, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		key := resolve(mapping.Content[i])
		switch {
		case key.Kind == yaml.MappingNode && key.Style == yaml.FlowStyle:
			return &Error{c.file.name, key.Line, unrenderedTemplate}
		case key.Style == 0 && strings.HasPrefix(key.Value, "\u00A0"):
			// It looks like an indent, but would put the key on another level.
			return &Error{c.file.name, key.Line, pastedSpace}
		case key.Kind != yaml.ScalarNode:
			return &Error{c.file.name, key.Line, "a key must be plain text"}
		case isMergeKey(mapping.Content[i]):
			for _, merged := range mergeSources(mapping.Content[i+1]) {
				if merged.Kind != yaml.MappingNode {
					return &Error{c.file.name, key.Line, `"<<" takes a mapping, or a list of mappings`}
				}
			}
			continue
		}
		name, err := c.file.key(key)
		if err != nil {
			return &Error{c.file.name, key.Line, err.Error()}
		}
		if first, repeated := seen[name]; repeated {
			repeat := &Error{c.file.name, mapping.Content[i].Line, fmt.Sprintf("key %q is repeated; it is first on line %d", key.Value, first)}
			if c.repeated == nil {
				return repeat
			}
			c.repeated(repeat)
		}
		seen[name] = mapping.Content[i].Line
	}
	return nil
}
