package fieldmanager

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"
)

// Far above any real path: a qualified label key has at most 317 characters.
const (
	maxPathBytes    = 4096
	maxPathSegments = 256
)

var errJSONPath = errors.New(`a path is not JSONPath or a JSON pointer; write as in .spec.containers[name="app"].image or .data["a.b"]`)

// A token is one segment of a path's text: .name, ["name"], [key=1], [=1] or [1].
type token struct {
	element fieldpath.PathElement
	// bare marks a name after a dot, which may be a piece of a dotted key.
	bare bool
}

// scanPath checks a path's syntax.
func scanPath(text string) ([]token, error) {
	switch {
	case text == "":
		return nil, errors.New("it is empty")
	case len(text) > maxPathBytes:
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", maxPathBytes)
	case strings.ContainsAny(text[:1], "{$/"):
		return nil, errJSONPath
	case text[0] != '.' && text[0] != '[':
		return nil, fmt.Errorf("it must start with a dot, as in %q", "."+text)
	}
	var tokens []token
	for rest := text; rest != ""; {
		var next token
		var err error
		switch rest[0] {
		case '.':
			next, rest, err = scanName(rest[1:])
		case '[':
			next, rest, err = scanBracket(rest[1:])
		default:
			err = fmt.Errorf(`expected "." or "[" before %q`, rest)
		}
		if err != nil {
			return nil, err
		}
		if tokens = append(tokens, next); len(tokens) > maxPathSegments {
			return nil, fmt.Errorf("it has more than the limit of %d segments", maxPathSegments)
		}
	}
	return tokens, nil
}

func scanName(text string) (token, string, error) {
	end := strings.IndexAny(text, ".[]")
	if end < 0 {
		end = len(text)
	}
	name, rest := text[:end], text[end:]
	// An empty name before a dot starts a key such as ".dockerconfigjson".
	if name == "" && !strings.HasPrefix(rest, ".") {
		return token{}, "", errors.New("a name is missing after a dot")
	}
	return token{element: fieldpath.PathElement{FieldName: &name}, bare: true}, rest, nil
}

func scanBracket(text string) (token, string, error) {
	element, rest, err := scanSelector(strings.TrimLeft(text, " "))
	if err != nil {
		return token{}, "", err
	}
	rest, closed := strings.CutPrefix(strings.TrimLeft(rest, " "), "]")
	if !closed {
		return token{}, "", fmt.Errorf(`expected "]" to close %q`, "["+strings.TrimSuffix(text, rest))
	}
	return token{element: element}, rest, nil
}

func scanSelector(text string) (element fieldpath.PathElement, rest string, err error) {
	end := strings.IndexAny(text, "=]")
	switch {
	case strings.IndexAny(text, "?*'") == 0:
		err = errJSONPath
	case strings.HasPrefix(text, `"`):
		var name string
		name, rest, err = scanString(text)
		element.FieldName = &name
	case end < 0:
		err = fmt.Errorf(`expected "]" to close %q`, "["+text)
	case text[end] == ']':
		index, invalid := strconv.ParseUint(strings.TrimSpace(text[:end]), 10, 31)
		if invalid != nil {
			err = fmt.Errorf(`%q selects nothing; write [name="app"], [="value"] or [0]`, "["+text[:end+1])
		}
		element.Index, rest = new(int(index)), text[end:]
	case end == 0:
		var member value.Value
		member, rest, err = scanValue(text[1:])
		element.Value = &member
	default:
		var keys value.FieldList
		keys, rest, err = scanKeys(text)
		element.Key = &keys
	}
	return element, rest, err
}

func scanKeys(text string) (value.FieldList, string, error) {
	var keys value.FieldList
	for more := true; more; {
		name, rest, found := strings.Cut(text, "=")
		if name = strings.TrimSpace(name); !found || name == "" || strings.ContainsAny(name, `[],"`) {
			return nil, "", fmt.Errorf("expected key=value at %q", text)
		}
		if hasKey(keys, name) {
			return nil, "", fmt.Errorf("the key %q is repeated", name)
		}
		key, rest, err := scanValue(rest)
		if err != nil {
			return nil, "", err
		}
		keys = append(keys, value.Field{Name: name, Value: key})
		text, more = strings.CutPrefix(strings.TrimLeft(rest, " "), ",")
	}
	keys.Sort()
	return keys, text, nil
}

func hasKey(keys value.FieldList, name string) bool {
	return slices.ContainsFunc(keys, func(key value.Field) bool { return key.Name == name })
}

func scanValue(text string) (value.Value, string, error) {
	text = strings.TrimLeft(text, " ")
	if strings.HasPrefix(text, `"`) {
		unquoted, rest, err := scanString(text)
		return value.NewValueInterface(unquoted), rest, err
	}
	var parsed any
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		decoder := json.NewDecoder(strings.NewReader(text))
		if err := decoder.Decode(&parsed); err != nil {
			return nil, "", fmt.Errorf("the value at %q is not JSON: %w", text, err)
		}
		return value.NewValueInterface(parsed), text[decoder.InputOffset():], nil
	}
	end := strings.IndexAny(text, ",] ")
	if end < 0 {
		end = len(text)
	}
	word, rest := text[:end], text[end:]
	if whole, err := strconv.ParseInt(word, 10, 64); err == nil {
		return value.NewValueInterface(whole), rest, nil
	}
	if err := json.Unmarshal([]byte(word), &parsed); err != nil {
		return nil, "", fmt.Errorf("text needs double quotes, as in %q", strings.Trim(word, "'"))
	}
	return value.NewValueInterface(wholeIfPossible(parsed)), rest, nil
}

func scanString(text string) (unquoted, rest string, err error) {
	quoted, err := strconv.QuotedPrefix(text)
	if err == nil {
		unquoted, err = strconv.Unquote(quoted)
	}
	if err != nil {
		return "", "", fmt.Errorf("the quoted text at %q is not closed, or has a bad escape", text)
	}
	return unquoted, text[len(quoted):], nil
}
