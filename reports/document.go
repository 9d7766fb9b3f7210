package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// These are several times what 10,000 results take.
const (
	maxFileBytes = 512 << 20
	// maxBraces bounds memory, since two bytes of a file can make a whole result.
	maxBraces = 3_000_000
)

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", maxFileBytes>>20)

// A document is a JSON file in UTF-8, which can say on what line a problem is.
type document struct {
	path string
	text []byte
}

func readDocument(path string) (document, error) {
	file, err := os.Open(path)
	if err != nil {
		return document{}, cannot("read", path, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
		return document{}, cannot("read", path, errTooLarge)
	}
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err == nil && len(content) > maxFileBytes {
		err = errTooLarge
	}
	if err != nil {
		return document{}, cannot("read", path, err)
	}
	return newDocument(path, content)
}

// newDocument undoes what a redirection in PowerShell or an editor may have done.
func newDocument(path string, content []byte) (document, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err == nil && bytes.IndexByte(text, 0) >= 0 {
		err = errors.New("it has zero bytes, as UTF-16 with no byte order mark has; save it as UTF-8")
	}
	if err == nil && bytes.Count(text, []byte("{")) > maxBraces {
		err = fmt.Errorf("it is over the limit of %d JSON objects", maxBraces)
	}
	return document{path: path, text: text}, cannot("read", path, err)
}

// checkHeader makes sure of what the file is before its details are looked at.
func (d document) checkHeader(what, listKey string, version int) error {
	if !bytes.HasPrefix(bytes.TrimSpace(d.text), []byte("{")) {
		return d.errorAt(0, fmt.Errorf("this is not a JSON %s", what))
	}
	var header map[string]json.RawMessage
	if err := d.decode(&header); err != nil {
		return err
	}
	switch found := string(header["version"]); {
	case found == "":
		return d.errorAt(0, fmt.Errorf(`this is not a %s: it has no "version"`, what))
	case found != fmt.Sprint(version):
		return d.errorAtKey("version", fmt.Errorf("the version is %s, and this applysim reads a %s of version %d", excerpt(found, 0, 20), what, version))
	case header[listKey] == nil && header["changes"] != nil && listKey != "tolerated":
		return d.errorAt(0, fmt.Errorf("this is the report of an upgrade, not a run's %s", what))
	case header[listKey] == nil:
		return d.errorAt(0, fmt.Errorf("this is not a %s: it has no %q", what, listKey))
	}
	return nil
}

func (d document) decode(into any) error {
	return d.located(json.Unmarshal(d.text, into))
}

func (d document) decodeStrictly(into any) error {
	decoder := json.NewDecoder(bytes.NewReader(d.text))
	decoder.DisallowUnknownFields()
	return d.located(decoder.Decode(into))
}

func (d document) located(err error) error {
	if err == nil {
		return nil
	}
	if syntax, found := errors.AsType[*json.SyntaxError](err); found {
		if strings.HasSuffix(err.Error(), "exceeded max depth") {
			err = errors.New("values are nested over the limit of 10000 levels")
		}
		return d.errorAt(int(syntax.Offset)-1, err)
	}
	if wrong, found := errors.AsType[*json.UnmarshalTypeError](err); found {
		return d.errorAt(int(wrong.Offset)-1, fmt.Errorf("%s cannot be a JSON %s", wrong.Field, excerpt(wrong.Value, 0, 40)))
	}
	// The decoder has no type for this error, and gives no offset.
	if key, found := strings.CutPrefix(err.Error(), "json: unknown field "); found {
		return d.errorAt(bytes.Index(d.text, []byte(key)), fmt.Errorf("unknown key %s", key))
	}
	return d.errorAt(0, err)
}

func (d document) errorAt(offset int, err error) error {
	before := d.text[:max(0, min(offset, len(d.text)))]
	return &fileError{Path: d.path, Line: 1 + bytes.Count(before, []byte("\n")), Err: err}
}

func (d document) errorAtKey(key string, err error) error {
	return d.errorAt(int(d.after(key).InputOffset()), err)
}

// errorAtItem blames one item of a top-level list.
func (d document) errorAtItem(key string, index int, err error) error {
	decoder := d.after(key)
	_, _ = decoder.Token() // The document has been decoded once, so none of this fails.
	var item json.RawMessage
	for range index + 1 {
		_ = decoder.Decode(&item)
	}
	return d.errorAt(int(decoder.InputOffset())-len(item), err)
}

// after returns a decoder that has just read a top-level key.
func (d document) after(key string) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(d.text))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var name json.Token
		if name, err = decoder.Token(); err != nil || name == key {
			break
		}
		err = decoder.Decode(new(json.RawMessage))
	}
	return decoder
}

func encodeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
