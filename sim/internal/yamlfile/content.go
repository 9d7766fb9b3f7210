package yamlfile

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// Content returns the value as unstructured Kubernetes content.
func (n Node) Content() (any, error) {
	switch {
	case n.yaml == nil:
		return nil, nil
	case n.IsMapping():
		entries := n.entries()
		content := make(map[string]any, len(entries))
		for _, entry := range entries {
			value, err := entry.value.Content()
			if err != nil {
				return nil, err
			}
			content[entry.key] = value
		}
		return content, nil
	case n.IsList():
		content := make([]any, len(n.yaml.Content))
		for i := range content {
			var err error
			if content[i], err = n.Index(i).Content(); err != nil {
				return nil, err
			}
		}
		return content, nil
	}
	value, err := scalar(n.yaml)
	if err != nil {
		return nil, n.Errorf("this value has no meaning in JSON; quote it if it is text")
	}
	return value, nil
}

// scalar leaves every doubtful case to kubectl's own parser, which follows YAML
// 1.1: there, no is false and 0644 is octal.
func scalar(node *yaml.Node) (any, error) {
	source := node.Value
	switch {
	case node.Style&yaml.TaggedStyle != 0:
		source = fmt.Sprintf("!<%s> %q", node.LongTag(), node.Value)
	case node.Style != 0 || surelyText(node.Value):
		return node.Value, nil
	}
	encoded, err := kubeyaml.YAMLToJSON([]byte("- " + source))
	if err != nil {
		return nil, err
	}
	var list []any
	if err := kubejson.Unmarshal(encoded, &list); err != nil {
		return nil, err
	}
	return list[0], nil
}

func surelyText(plain string) bool {
	const longestKeyword = len("false")
	switch {
	case plain == "":
		return false
	case strings.ContainsAny(plain, " \n:/"), strings.Trim(plain, "-") == "":
		return true
	case strings.ContainsRune("0123456789+-.~", rune(plain[0])):
		return false
	}
	if len(plain) > longestKeyword {
		return true
	}
	switch strings.ToLower(plain) {
	case "y", "yes", "n", "no", "on", "off", "true", "false", "null":
		return false
	}
	return true
}

func keyText(key *yaml.Node) string {
	value, err := scalar(key)
	if err != nil || value == nil {
		return key.Value
	}
	if text, ok := value.(string); ok {
		return text
	}
	return fmt.Sprint(value)
}
