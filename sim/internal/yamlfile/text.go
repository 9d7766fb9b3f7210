package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// MaxBytes limits the size of one file.
const MaxBytes = 64 << 20

// Read returns all of r, or refuses it for its size.
func Read(file string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, Unreadable(file, err)
	}
	if len(data) > MaxBytes {
		return nil, tooLarge(file)
	}
	return data, nil
}

func tooLarge(file string) error {
	return &Error{File: file, Cause: fmt.Sprintf("the file is over the size limit of %d MiB", MaxBytes>>20)}
}

// Unreadable words a file system's error without repeating the file's name.
func Unreadable(file string, err error) *Error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return &Error{File: file, Cause: err.Error()}
}

var byteOrderMark = []byte("\uFEFF")

// Text returns a file's content as UTF-8 with Unix line ends, a final one included, and no byte order mark.
func Text(file string, data []byte) ([]byte, error) {
	data, _, err := asUTF8(file, data)
	if err != nil {
		return nil, err
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	// Files joined by cat keep a mark each, at the start of a line.
	data = bytes.TrimPrefix(data, byteOrderMark)
	data = bytes.ReplaceAll(data, append([]byte("\n"), byteOrderMark...), []byte("\n"))
	if !bytes.HasSuffix(data, []byte("\n")) {
		// kubectl adds one too, which shows in a block of text that ends the file.
		data = append(data, '\n')
	}

	number := 0
	for line := range bytes.Lines(data) {
		number++
		if bytes.IndexByte(line, 0) >= 0 {
			return nil, &Error{file, number, "this line has a zero byte, as UTF-16 with no byte order mark has; save the file as UTF-8"}
		}
		if !utf8.Valid(line) {
			return nil, &Error{file, number, "this line is not UTF-8; save the file as UTF-8"}
		}
		if at := bytes.IndexFunc(line, forbiddenInYAML); at >= 0 {
			found, _ := utf8.DecodeRune(line[at:])
			return nil, &Error{file, number, fmt.Sprintf("YAML does not allow the control character %U", found)}
		}
	}
	return data, nil
}

// savedAs are the encodings that a file may have, for it to be written again in its own.
var savedAs = []encoding.Encoding{
	encoding.Nop, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// asUTF8 also returns the encoding that gives the same bytes back.
func asUTF8(file string, data []byte) ([]byte, encoding.Encoding, error) {
	if len(data) > MaxBytes {
		return nil, nil, tooLarge(file)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	// The decoder hides what it cannot read behind U+FFFD, which no encoding turns back.
	for _, each := range savedAs {
		if again, _ := each.NewEncoder().Bytes(decoded); err == nil && bytes.Equal(again, data) {
			return decoded, each, nil
		}
	}
	return nil, nil, &Error{File: file, Cause: "the file is not in the encoding that its byte order mark names; save it as UTF-8"}
}

func forbiddenInYAML(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' || r >= 0x7F && r < 0xA0 && r != 0x85 || r == 0xFFFE || r == 0xFFFF
}
