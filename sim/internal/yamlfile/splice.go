package yamlfile

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (r rewriter) replace(key, value *yaml.Node, want any) splice {
	written := r.pen.flow(want)
	if text, isText := want.(string); isText && value.Style == yaml.DoubleQuotedStyle && !r.pen.json {
		written = strconv.Quote(text)
	}
	if key == nil {
		return splice{r.start(value), r.end(value), written}
	}
	from, to := r.start(key), r.entryEnd(key, value)
	// A value that is alone on its line may take more lines, unless brackets enclose it.
	alone := strings.Trim(r.lineHead(from), " -") == "" && strings.TrimSpace(r.text[to:r.lineEnd(to)]) == ""
	if _, isMapping := want.(map[string]any); isMapping && alone && !r.inFlow[key] {
		return splice{from, to, r.pen.entry(key.Value, want, r.indentAt(from))}
	}
	if value.Line == key.Line && value.Value != "" {
		return splice{r.start(value), to, written}
	}
	return splice{r.end(key), to, ": " + written}
}

func (r rewriter) addEntry(mapping *yaml.Node, key string, value any) splice {
	if isFlow(mapping) {
		return r.addInFlow(mapping, mapping.Content[len(mapping.Content)-2], r.pen.text(key)+": "+r.pen.flow(value))
	}
	indent := r.indentAt(r.start(mapping.Content[0]))
	return r.addLine(mapping, indent+r.pen.entry(key, value, indent))
}

func (r rewriter) addItem(list *yaml.Node, item any) splice {
	if isFlow(list) {
		return r.addInFlow(list, list.Content[len(list.Content)-1], r.pen.flow(item))
	}
	return r.addLine(list, r.indentAt(r.body(list))+"- "+r.pen.flow(item))
}

func (r rewriter) addLine(collection *yaml.Node, line string) splice {
	at := r.lineEnd(r.end(collection))
	return splice{at, at, r.pen.newline + line}
}

// addInFlow starts a new line if the last member has one of its own.
func (r rewriter) addInFlow(collection, last *yaml.Node, member string) splice {
	at, space := r.contentEnd(collection), " "
	if head := r.lineHead(r.start(last)); strings.TrimSpace(head) == "" {
		space = r.pen.newline + head
	}
	return splice{at, at, "," + space + member}
}

// remove drops one of several members of a collection: an item, or a key with its value.
func (r rewriter) remove(collection *yaml.Node, at, width int) splice {
	members := collection.Content
	endOf := func(at int) int {
		if width == 2 {
			return r.entryEnd(members[at], members[at+1])
		}
		return r.end(members[at])
	}
	from, to, last := r.start(members[at]), endOf(at), at+width == len(members)
	head := r.lineHead(from)
	indent := strings.TrimSpace(head)
	ownLine := indent == "" && width == 2 || indent == "-" && width == 1
	switch {
	case !isFlow(collection) && ownLine:
		// The comment that ends the line is about the member, and goes with it.
		lineBreak := strings.TrimSuffix(strings.TrimSuffix(r.text[:from-len(head)], "\n"), "\r")
		return splice{len(lineBreak), r.lineEnd(to), r.commentsIn(members[at:at+width], from, to)}
	case last:
		return splice{endOf(at - width), to, ""}
	case isFlow(collection):
		return splice{from, len(r.text) - len(strings.TrimLeft(r.text[r.pastMark(",", to):], " \t\r\n")), ""}
	}
	return splice{from, r.start(members[at+width]), ""}
}

// commentsIn returns the whole lines of comment in part of the text, each after a line break.
func (r rewriter) commentsIn(nodes []*yaml.Node, from, to int) (kept string) {
	var values strings.Builder
	for _, node := range nodes {
		walk(node, func(inner *yaml.Node) { values.WriteString(inner.Value) })
	}
	for _, line := range firstNewline.Split(r.text[from:to], -1)[1:] {
		if text := strings.TrimSpace(line); strings.HasPrefix(text, "#") && !strings.Contains(values.String(), text) {
			kept += r.pen.newline + line
		}
	}
	return kept
}
