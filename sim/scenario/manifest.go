package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// A Manifest is one Kubernetes object, and where it was written.
type Manifest struct {
	Object *unstructured.Unstructured
	File   string
	Line   int
	// Template is the file of a chart that it was rendered from, if that is known.
	Template string
	// Repeats say which keys it repeats. Only ParseDeployed lets it.
	Repeats []*Error
	// asWritten is set if Object has its namespace from the step.
	asWritten *unstructured.Unstructured
}

// AsWritten is the object without a namespace that only its step gave it.
func (m Manifest) AsWritten() *unstructured.Unstructured { return cmp.Or(m.asWritten, m.Object) }

// Ref names the manifest's object.
func (m Manifest) Ref() Ref { return refOf(m.Object) }

func (m Manifest) errorf(format string, args ...any) error {
	return &Error{File: m.File, Line: m.Line, Cause: fmt.Sprintf(format, args...)}
}

func (m Manifest) checkNamed() error {
	if m.Object.GetName() == "" {
		return m.errorf("the manifest has no metadata.name; generateName cannot stand in for it")
	}
	return nil
}

// ParseManifests reads the objects of a YAML or JSON file, with lists expanded.
// Scalars mean what they mean to kubectl. An object with generateName may have no name.
func ParseManifests(file string, data []byte) ([]Manifest, error) {
	documents, err := yamlfile.Parse(file, data)
	if err != nil {
		return nil, err
	}
	return manifestsIn(documents)
}

// ParseDeployed is ParseManifests for a file that kubectl would be given: the last of a repeated key wins.
func ParseDeployed(file string, data []byte) ([]Manifest, error) {
	documents, repeats, err := yamlfile.ParseRepeating(file, data)
	if err != nil {
		return nil, err
	}
	manifests, err := manifestsIn(documents)
	for _, repeat := range repeats {
		if after := sort.Search(len(manifests), func(i int) bool { return manifests[i].Line > repeat.Line }); len(manifests) > 0 {
			holder := &manifests[max(0, after-1)]
			holder.Repeats = append(holder.Repeats, repeat)
		}
	}
	return manifests, err
}

func manifestsIn(documents []yamlfile.Node) ([]Manifest, error) {
	var manifests []Manifest
	var faults []error
	for _, document := range documents {
		value, err := document.Content()
		if err == nil {
			var found []Manifest
			found, err = expand(document, value)
			manifests = append(manifests, found...)
		}
		faults = append(faults, err)
	}
	return manifests, yamlfile.Join(faults...)
}

func expand(at yamlfile.Node, value any) ([]Manifest, error) {
	object, isMapping := value.(Content)
	if !isMapping {
		return nil, at.Errorf("a manifest must be a mapping with apiVersion, kind and metadata")
	}
	kind, _ := object["kind"].(string)
	items, hasItems := object["items"].([]any)
	if kind != "List" && (!hasItems || !strings.HasSuffix(kind, "List")) {
		manifest, err := manifestAt(at, object)
		if err != nil {
			return nil, err
		}
		if err := checkReplicas(at, manifest.Ref(), object); err != nil {
			return nil, err
		}
		return []Manifest{manifest}, nil
	}
	var manifests []Manifest
	list := at.At("items")
	if !hasItems && object["items"] != nil {
		return nil, list.Errorf(`"items" must be a list`)
	}
	for _, key := range sortedKeys(object) {
		if !hasItems && !slices.Contains([]string{"apiVersion", "kind", "metadata", "items"}, key) {
			return nil, at.At(key).Errorf(`a List has no key %q; its objects go under "items"`, key)
		}
	}
	for i, item := range items {
		// The items of a typed list, as the server sends it, carry no type of their own.
		if fields, ok := item.(Content); ok && kind != "List" && fields["kind"] == nil {
			fields["apiVersion"], fields["kind"] = object["apiVersion"], strings.TrimSuffix(kind, "List")
		}
		found, err := expand(list.Index(i), item)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, found...)
	}
	return manifests, nil
}

// manifestAt checks only what it takes to address the object. The rest is for the server to judge.
func manifestAt(at yamlfile.Node, object Content) (Manifest, error) {
	if err := checkType(at, object); err != nil {
		return Manifest{}, err
	}
	for _, key := range []string{"name", "namespace"} {
		value, _, _ := unstructured.NestedFieldNoCopy(object, "metadata", key)
		text, isText := value.(string)
		switch {
		case value != nil && !isText:
			return Manifest{}, at.At("metadata", key).Errorf("metadata.%s must be text, but reads as %v; quote it", key, value)
		case key == "name" && text == "" && (&unstructured.Unstructured{Object: object}).GetGenerateName() == "":
			return Manifest{}, at.At("metadata").Errorf("the manifest has no metadata.name")
		case strings.Contains(text, "{{"):
			return Manifest{}, at.At("metadata", key).Errorf(`metadata.%s holds "{{", a template that was never rendered; render it first`, key)
		case len(content.IsPathSegmentName(text)) > 0:
			return Manifest{}, at.At("metadata", key).Errorf("metadata.%s %q %s", key, text, content.IsPathSegmentName(text)[0])
		}
	}
	return Manifest{Object: &unstructured.Unstructured{Object: object}, File: at.File(), Line: at.Line()}, nil
}

func checkType(at yamlfile.Node, object Content) error {
	for _, key := range []string{"apiVersion", "kind"} {
		if text, _ := object[key].(string); text == "" {
			return at.At(key).Errorf("the manifest has no %s", key)
		}
	}
	apiVersion, _ := object["apiVersion"].(string)
	if version, err := schema.ParseGroupVersion(apiVersion); err != nil || version.Version == "" {
		return at.At("apiVersion").Errorf("apiVersion %q is not a version such as v1 or apps/v1", apiVersion)
	}
	return nil
}
