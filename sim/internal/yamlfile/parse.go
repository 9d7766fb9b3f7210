package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on what one file may expand to. Argo CD's install, at 2 MB, is 40 deep.
const (
	maxDepth         = 200
	maxAliasedValues = 1_000_000
	maxAliasedBytes  = MaxBytes
)

// Parse returns the documents of a YAML or JSON file, leaving out empty ones.
func Parse(file string, data []byte) ([]Node, error) {
	text, err := Text(file, data)
	if err != nil {
		return nil, err
	}
	var documents []Node
	check := checker{file: file}
	for _, part := range asYAML(text) {
		decoder := yaml.NewDecoder(bytes.NewReader(part.text))
		for {
			var document yaml.Node
			if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, syntaxError(file, text, err)
			}
			shiftLines(&document, part.linesBefore)
			root := Node{file, document.Content[0], document.Content[0].Line}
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

func shiftLines(node *yaml.Node, by int) {
	if by == 0 {
		return
	}
	node.Line += by
	for _, child := range node.Content {
		shiftLines(child, by)
	}
}

var (
	libraryError   = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor  = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	indentingTab   = regexp.MustCompile(`^[ -]*\t`)
	templateAction = regexp.MustCompile(`^\s*(- +)?([^#'"]*: +)?\{\{`)
	// The library counts from 0 in the errors of its parser, and from 1 in those of its scanner.
	parserError = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)
)

const unrenderedTemplate = `"{{" starts a template that was never rendered; render it first, or quote the value`

func syntaxError(file string, text []byte, err error) *Error {
	parts := libraryError.FindStringSubmatch(err.Error())
	if parts == nil {
		return &Error{file, 1, err.Error()}
	}
	line, _ := strconv.Atoi(parts[1])
	cause := parts[2]
	lines := strings.Split(string(text), "\n")
	if anchor := unknownAnchor.FindStringSubmatch(cause); anchor != nil {
		before, _, _ := bytes.Cut(text, []byte("*"+anchor[1]))
		return &Error{file, bytes.Count(before, []byte("\n")) + 1, fmt.Sprintf("no anchor &%s comes before this alias", anchor[1])}
	}
	if parserError.MatchString(cause) {
		line++
	}
	line = min(max(line, 1), len(lines))
	// The library names where the enclosing block starts, so look on for the line that breaks it.
	line = firstBrokenLine(lines, line, cause)
	for _, near := range []int{line, line - 1, line + 1} {
		switch {
		case near < 1 || near > len(lines):
		case indentingTab.MatchString(lines[near-1]):
			return &Error{file, near, "a tab indents this line; YAML needs spaces"}
		case templateAction.MatchString(lines[near-1]):
			return &Error{file, near, unrenderedTemplate}
		}
	}
	return &Error{file, line, "invalid YAML: " + cause}
}

// firstBrokenLine finds the shortest start of the file that fails for the same cause.
func firstBrokenLine(lines []string, from int, cause string) int {
	low, high := from, len(lines)
	for low < high {
		middle := (low + high) / 2
		decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines[:middle], "\n")))
		var err error
		for err == nil {
			err = decoder.Decode(new(yaml.Node))
		}
		if strings.HasSuffix(err.Error(), cause) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// checker refuses what would be misread or would not end, so that nothing
// which walks a Node later has to.
type checker struct {
	file                        string
	aliasedValues, aliasedBytes int
}

func (c *checker) visit(node *yaml.Node, depth int, alias *yaml.Node) error {
	if depth > maxDepth {
		return &Error{c.file, node.Line, fmt.Sprintf("values are nested over the limit of %d levels", maxDepth)}
	}
	if alias != nil {
		c.aliasedValues++
		c.aliasedBytes += len(node.Value)
		if c.aliasedValues > maxAliasedValues || c.aliasedBytes > maxAliasedBytes {
			return &Error{c.file, alias.Line, fmt.Sprintf(
				"aliases expand past the limit of %d values or %d MiB", maxAliasedValues, maxAliasedBytes>>20)}
		}
	}
	if node.Kind == yaml.AliasNode {
		if alias == nil {
			alias = node
		}
		return c.visit(node.Alias, depth+1, alias)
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
			return &Error{c.file, key.Line, unrenderedTemplate}
		case key.Kind != yaml.ScalarNode:
			return &Error{c.file, key.Line, "a key must be plain text"}
		case isMergeKey(key):
			for _, source := range mergeSources(mapping.Content[i+1]) {
				if source.Kind != yaml.MappingNode {
					return &Error{c.file, key.Line, `"<<" takes a mapping, or a list of mappings`}
				}
			}
			continue
		}
		name := keyText(key)
		if first, repeated := seen[name]; repeated {
			return &Error{c.file, mapping.Content[i].Line, fmt.Sprintf("key %q is repeated; it is first on line %d", key.Value, first)}
		}
		seen[name] = mapping.Content[i].Line
	}
	return nil
}
