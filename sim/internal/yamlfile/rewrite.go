package yamlfile

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Change gives new content to the value at a path of keys and list indexes.
type Change struct {
	Path    []string
	Content any
}

var firstNewline = regexp.MustCompile(`\r\n|\r|\n`)

// Rewrite makes changes to a file of one document, none of which may lie inside
// another. It touches only the values that differ, so that all else keeps its
// bytes, and it refuses to change a value that an alias shares.
// New keys are written in the given order, and then by the alphabet.
func Rewrite(file string, data []byte, changes []Change, order []string) ([]byte, error) {
	decoded, encoding, err := asUTF8(file, data)
	if err != nil {
		return nil, err
	}
	text := string(decoded)
	write := pen{order, cmp.Or(firstNewline.FindString(text), "\n"), json.Valid(decoded)}
	var untouched any
	// Each round makes one splice for each change, so that no two overlap, and reads the result again.
	for round := range len(text) + len(write.flow(contentsOf(changes))) + 1 {
		documents, err := Parse(file, []byte(text))
		if err != nil || len(documents) != 1 {
			break
		}
		if rest := outside(documents[0], changes); round == 0 {
			untouched = rest
		} else if !reflect.DeepEqual(rest, untouched) {
			break
		}
		splices, err := newRewriter(text, write, documents[0]).plan(changes)
		if err != nil {
			return nil, err
		}
		if len(splices) == 0 {
			return encoding.NewEncoder().Bytes([]byte(text))
		}
		earlier := text
		if text = spliced(text, splices); text == earlier {
			break
		}
	}
	return nil, &Error{File: file, Cause: "the file cannot be rewritten safely as it is laid out; change it by hand"}
}

func contentsOf(changes []Change) (contents []any) {
	for _, change := range changes {
		contents = append(contents, change.Content)
	}
	return contents
}

// outside is a document's content without the values that are to change.
func outside(root Node, changes []Change) any {
	content, _ := root.Content()
	for _, change := range changes {
		content = blanked(content, change.Path)
	}
	return content
}

func blanked(content any, path []string) any {
	if len(path) == 0 {
		return nil
	}
	switch content := content.(type) {
	case map[string]any:
		content[path[0]] = blanked(content[path[0]], path[1:])
	case []any:
		if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(content) {
			content[i] = blanked(content[i], path[1:])
		}
	}
	return content
}

// A splice replaces part of a text.
type splice struct {
	from, to int
	with     string
}

func spliced(text string, splices []splice) string {
	slices.SortFunc(splices, func(a, b splice) int { return a.from - b.from })
	var result strings.Builder
	done := 0
	for _, each := range splices {
		if each.from >= done && each.to >= each.from && each.to <= len(text) {
			result.WriteString(text[done:each.from] + each.with)
			done = each.to
		}
	}
	return result.String() + text[done:]
}

type rewriter struct {
	layout
	pen  pen
	root Node
	// shared holds the anchored values that some alias stands for, and inFlow the nodes that brackets enclose.
	shared, inFlow map[*yaml.Node]bool
}

func newRewriter(text string, write pen, root Node) rewriter {
	r := rewriter{newLayout(text), write, root, map[*yaml.Node]bool{}, map[*yaml.Node]bool{}}
	walk(root.yaml, func(node *yaml.Node) {
		if node.Alias != nil {
			r.shared[node.Alias] = true
		}
		for _, child := range node.Content {
			r.inFlow[child] = isFlow(node)
		}
	})
	return r
}

func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		walk(child, visit)
	}
}

func (r rewriter) plan(changes []Change) ([]splice, error) {
	var splices []splice
	for _, change := range changes {
		target := r.root.At(change.Path...)
		if r.holds(target.yaml, change.Content) {
			continue
		}
		if target.yaml == nil {
			return nil, target.Errorf("there is no such value to change")
		}
		for i := range change.Path {
			if err := r.unshared(r.root.At(change.Path[:i]...).yaml); err != nil {
				return nil, err
			}
		}
		next, err := r.next(nil, target.yaml, change.Content)
		if err != nil {
			return nil, err
		}
		splices = append(splices, next)
	}
	return splices, nil
}

func (r rewriter) holds(node *yaml.Node, want any) bool {
	if node == nil {
		return false
	}
	have, err := Node{file: r.root.file, yaml: resolve(node)}.Content()
	return err == nil && r.pen.flow(have) == r.pen.flow(want)
}

func (r rewriter) unshared(node *yaml.Node) error {
	if r.shared[node] {
		return Node{file: r.root.file, line: node.Line}.Errorf("the anchor &%s would change, and with it every alias of it; change it by hand", node.Anchor)
	}
	return nil
}

// expendable says whether nodes may be dropped, with all that is inside them.
func (r rewriter) expendable(nodes ...*yaml.Node) (err error) {
	for _, node := range nodes {
		walk(node, func(inner *yaml.Node) { err = cmp.Or(err, r.unshared(inner)) })
	}
	return err
}

// next is one splice that brings a value nearer to what is wanted. key is nil unless the value has one.
func (r rewriter) next(key, value *yaml.Node, want any) (splice, error) {
	if err := r.unshared(value); err != nil {
		return splice{}, err
	}
	fields, _ := want.(map[string]any)
	items, _ := want.([]any)
	switch {
	case len(value.Content) == 0:
	case value.Kind == yaml.MappingNode && len(fields) > 0:
		return r.nextInMapping(key, value, fields)
	case value.Kind == yaml.SequenceNode && len(items) > 0:
		return r.nextInList(value, items)
	}
	return r.replace(key, value, want), r.expendable(value)
}

func (r rewriter) nextInMapping(key, mapping *yaml.Node, want map[string]any) (splice, error) {
	own := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		if isMergeKey(mapping.Content[i]) {
			clear(own) // What came before may be overridden.
		} else {
			name, _ := r.root.file.key(resolve(mapping.Content[i]))
			own[name] = i
		}
	}
	have := Node{file: r.root.file, yaml: mapping}.index()
	for _, name := range r.pen.keys(want) {
		at, isOwn := own[name]
		switch {
		case r.holds(have[name].yaml, want[name]):
		case isOwn:
			return r.next(mapping.Content[at], mapping.Content[at+1], want[name])
		case !slices.ContainsFunc(keysOf(mapping), func(other *yaml.Node) bool { return other.Value == name }):
			return r.addEntry(mapping, name, want[name]), nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if _, wanted := want[name]; !wanted {
			at := own[name]
			return r.remove(mapping, at, 2), r.expendable(mapping.Content[at : at+2]...)
		}
	}
	// What is left to change comes from "<<", so the mapping is written out.
	return r.replace(key, mapping, want), r.expendable(mapping)
}

func keysOf(mapping *yaml.Node) (keys []*yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		keys = append(keys, pair[0])
	}
	return keys
}

func (r rewriter) nextInList(list *yaml.Node, want []any) (splice, error) {
	have := list.Content
	if len(have) < len(want) {
		return r.addItem(list, want[len(have)]), nil
	}
	at := 0
	for at < len(want) && r.holds(have[at], want[at]) {
		at++
	}
	if len(have) > len(want) {
		return r.remove(list, at, 1), r.expendable(have[at])
	}
	return r.next(nil, have[at], want[at])
}
