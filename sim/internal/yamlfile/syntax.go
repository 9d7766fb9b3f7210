package yamlfile

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	libraryError   = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	indentingTab   = regexp.MustCompile(`^[ -]*\t`)
	noBreakSpace   = regexp.MustCompile(`^[ -]*([^#'"]*:)?\x{A0}`)
	bareSelector   = regexp.MustCompile(`[\[{,:] *\.[\w./-]+\[`)
	templateAction = regexp.MustCompile(`^[^#'"]*\{\{`)
	// The library counts from 0 in the errors of its parser, and from 1 in those of its scanner.
	parserError = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)
)

const (
	unrenderedTemplate = `"{{" starts a template that was never rendered; render it first, or quote the value`
	pastedSpace        = "this line has a no-break space (U+00A0) where YAML needs a plain one"
	// noAnchor does not repeat the name, which may be a password that starts with a star.
	noAnchor = `"*" starts an alias, but no anchor of that name comes before it in this document; quote it if it is text`
)

func syntaxError(file string, text []byte, err error) *Error {
	parts := libraryError.FindStringSubmatch(err.Error())
	if parts == nil {
		return &Error{file, 1, err.Error()}
	}
	line, _ := strconv.Atoi(parts[1])
	cause := parts[2]
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	if strings.HasPrefix(cause, "exceeded max depth") {
		return &Error{file, max(line, 1), tooDeep}
	}
	if parserError.MatchString(cause) {
		line++
	}
	line = min(max(line, 1), len(lines))
	// The library names where the enclosing block starts, so look on for the line that breaks it.
	line = firstBrokenLine(lines, line, cause)
	if strings.HasPrefix(cause, "unknown anchor") {
		return &Error{file, line, noAnchor}
	}
	for _, near := range []int{line, line - 1, line + 1} {
		switch {
		case near < 1 || near > len(lines):
		case indentingTab.MatchString(lines[near-1]):
			return &Error{file, near, "a tab indents this line; YAML needs spaces"}
		case noBreakSpace.MatchString(lines[near-1]):
			return &Error{file, near, pastedSpace}
		case strings.HasPrefix(lines[near-1], "```"):
			return &Error{file, near, "this line is a Markdown fence, not YAML; remove it"}
		case templateAction.MatchString(lines[near-1]):
			return &Error{file, near, unrenderedTemplate}
		}
	}
	if strings.HasPrefix(cause, "did not find expected ',' or") && bareSelector.MatchString(lines[line-1]) {
		return &Error{file, line, "a path with [brackets] must be quoted inside [...] or {...}"}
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
