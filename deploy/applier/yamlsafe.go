package applier

import (
	"fmt"
	"regexp"
	"unicode/utf8"
)

// notYAML matches the characters that JSON leaves as they are, and that YAML refuses or takes for a line break.
var notYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// yamlSafe escapes JSON for a server-side apply, whose body the server parses as YAML.
func yamlSafe(encoded []byte) []byte {
	return notYAML.ReplaceAllFunc(encoded, func(found []byte) []byte {
		char, _ := utf8.DecodeRune(found)
		return fmt.Appendf(nil, `\u%04x`, char)
	})
}
