package yamlfile

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A layout finds where nodes lie in a file's text. The library says only where each starts.
type layout struct {
	text string
	// lines holds the offset of each line, after any byte order mark.
	lines []int
}

const lineBreaks = "\r\n\u0085\u2028\u2029"

var (
	lineStart  = regexp.MustCompile(`(?:\r\n|[` + lineBreaks + `])\x{FEFF}?`)
	blank      = regexp.MustCompile(`^(?:\s|#[^` + lineBreaks + `]*)*`)
	property   = regexp.MustCompile(`^(?:&[\w-]+|!\S*)`)
	quoted     = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	blockStart = regexp.MustCompile(`^[|>][-+0-9]*`)
)

func newLayout(text string) layout {
	l := layout{text: text}
	// The first line gets a break before it, like the others.
	for _, found := range lineStart.FindAllStringIndex("\n"+text, -1) {
		l.lines = append(l.lines, found[1]-1)
	}
	return l
}

// start is that of the node's anchor or tag, if it has one.
func (l layout) start(node *yaml.Node) int {
	return l.advance(l.lines[min(node.Line, len(l.lines))-1], node.Column-1)
}

func (l layout) advance(at, characters int) int {
	for range characters {
		_, size := utf8.DecodeRuneInString(l.text[at:])
		at += size
	}
	return at
}

func (l layout) past(pattern *regexp.Regexp, at int) int {
	return at + len(pattern.FindString(l.text[at:]))
}

// pastMark steps over a mark, such as a colon, if that is what comes next.
func (l layout) pastMark(mark string, at int) int {
	if next := l.past(blank, at); strings.HasPrefix(l.text[next:], mark) {
		return next + len(mark)
	}
	return at
}

// body is the start of a node after its anchor and tag.
func (l layout) body(node *yaml.Node) int {
	at := l.start(node)
	for l.past(property, at) > at {
		at = l.past(blank, l.past(property, at))
	}
	return at
}

func (l layout) end(node *yaml.Node) int {
	switch {
	case node.Kind == yaml.AliasNode:
		return l.start(node) + len("*"+node.Value)
	case node.Kind == yaml.ScalarNode:
		return l.scalarEnd(node)
	case !isFlow(node):
		return l.contentEnd(node)
	}
	return l.past(blank, l.pastMark(",", l.contentEnd(node))) + len("}")
}

// contentEnd is the end of a collection's last value.
func (l layout) contentEnd(collection *yaml.Node) int {
	count := len(collection.Content)
	switch {
	case count == 0:
		return l.body(collection) + len("{")
	case collection.Kind == yaml.MappingNode:
		return l.entryEnd(collection.Content[count-2], collection.Content[count-1])
	}
	return l.end(collection.Content[count-1])
}

func (l layout) entryEnd(key, value *yaml.Node) int {
	if value.Kind == yaml.ScalarNode && value.Style == 0 && value.Value == "" && value.Anchor == "" {
		return l.pastMark(":", l.end(key))
	}
	return l.end(value)
}

func (l layout) scalarEnd(node *yaml.Node) int {
	at := l.body(node)
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		return l.past(quoted, at)
	}
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		at = l.lineEnd(l.past(blockStart, at))
	}
	// Folding and indenting change only the space between words.
	for word := range strings.FieldsSeq(node.Value) {
		if found := strings.Index(l.text[at:], word); found >= 0 {
			at += found + len(word)
		}
	}
	return at
}

func (l layout) lineEnd(at int) int {
	if found := strings.IndexAny(l.text[at:], "\r\n"); found >= 0 {
		return at + found
	}
	return len(l.text)
}

// lineHead is the text between the start of the line and the offset.
func (l layout) lineHead(at int) string {
	return l.text[strings.LastIndexAny(l.text[:at], "\r\n")+1 : at]
}

// indentAt is as wide as the line is up to the offset.
func (l layout) indentAt(at int) string {
	return strings.Repeat(" ", utf8.RuneCountInString(strings.TrimPrefix(l.lineHead(at), "\uFEFF")))
}

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }
