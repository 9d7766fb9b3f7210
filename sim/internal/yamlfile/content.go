package yamlfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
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
	value, err := n.file.scalar(n.yaml)
	if err != nil {
		return nil, n.Errorf("this value has no meaning in JSON; quote it if it is text")
	}
	return value, nil
}

// scalar leaves every doubtful case to kubectl's own parser, which follows YAML
// 1.1: there, no is false and 0644 is octal.
func (f *source) scalar(node *yaml.Node) (any, error) {
	spelling, doubtful := spell(node)
	if !doubtful {
		return node.Value, nil
	}
	if number, err := strconv.ParseInt(spelling, 10, 64); err == nil && strconv.FormatInt(number, 10) == spelling {
		return number, nil
	}
	fields, err := f.askKubectl("value: " + spelling)
	return fields["value"], err
}

// key is a scalar as the key of a JSON object, which kubectl respells: on is "true", and 0x10 is "16".
func (f *source) key(node *yaml.Node) (string, error) {
	spelling, doubtful := spell(node)
	if !doubtful {
		return node.Value, nil
	}
	fields, _ := f.askKubectl("? " + spelling)
	for key := range fields {
		return key, nil
	}
	return "", errors.New("this key has no meaning in JSON; quote it if it is text")
}

func (f *source) askKubectl(document string) (map[string]any, error) {
	if known, asked := f.answers.Load(document); asked {
		return known.(map[string]any), nil
	}
	var fields map[string]any
	encoded, err := kubeyaml.YAMLToJSON([]byte(document))
	if err == nil {
		err = kubejson.Unmarshal(encoded, &fields)
	}
	if err == nil {
		f.answers.Store(document, fields)
	}
	return fields, err
}

func spell(node *yaml.Node) (spelling string, doubtful bool) {
	if node.Style&yaml.TaggedStyle != 0 {
		return fmt.Sprintf("!<%s> %q", node.LongTag(), node.Value), true
	}
	return node.Value, node.Style == 0 && !surelyText(node.Value)
}

var numberLike = regexp.MustCompile(`^-*[0-9A-Za-z_+.][0-9A-Za-z_+.-]*$`)

func surelyText(plain string) bool {
	const longestKeyword = len("false")
	switch {
	case plain == "":
		return false
	case strings.IndexByte("0123456789+-.", plain[0]) >= 0:
		return !numberLike.MatchString(plain)
	case len(plain) > longestKeyword:
		return true
	}
	switch strings.ToLower(plain) {
	case "y", "yes", "n", "no", "on", "off", "true", "false", "null", "~":
		return false
	}
	return true
}
