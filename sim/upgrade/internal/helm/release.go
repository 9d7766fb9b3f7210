package helm

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

// What Helm marks the objects of a release with.
const (
	managedByLabel      = "app.kubernetes.io/managed-by"
	nameAnnotation      = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
	recordType          = "helm.sh/release.v1"
)

// A Release is known by its name and its namespace.
type Release struct{ Name, Namespace string }

// ReleaseOf is the release that an object says that it belongs to. Its name is empty if there is none.
func ReleaseOf(stored *unstructured.Unstructured) Release {
	annotations := stored.GetAnnotations()
	return Release{annotations[nameAnnotation], annotations[namespaceAnnotation]}
}

// Owns says whether Helm would take an object that exists into the release.
func (r Release) Owns(stored *unstructured.Unstructured) bool {
	return ReleaseOf(stored) == r && stored.GetLabels()[managedByLabel] == "Helm"
}

// Mark adds to a manifest what Helm adds.
func (r Release) Mark(manifest *unstructured.Unstructured) {
	with := func(entries map[string]string, key, value string) map[string]string {
		if entries == nil {
			entries = map[string]string{}
		}
		entries[key] = value
		return entries
	}
	manifest.SetLabels(with(manifest.GetLabels(), managedByLabel, "Helm"))
	manifest.SetAnnotations(with(with(manifest.GetAnnotations(), nameAnnotation, r.Name), namespaceAnnotation, r.Namespace))
}

// IsRecord says whether an object is a Secret in which Helm keeps a revision of any release.
func IsRecord(stored *unstructured.Unstructured) bool {
	return content.IsSecret(stored) && object.Text(stored, "type") == recordType
}

// IsRecordedIn says whether an object is a record of this release.
func (r Release) IsRecordedIn(stored *unstructured.Unstructured) bool {
	return IsRecord(stored) && stored.GetLabels()["name"] == r.Name && cmp.Or(stored.GetNamespace(), r.Namespace) == r.Namespace
}

// Record is a first revision that holds the manifests, for Helm to upgrade what it did not install itself.
func (r Release) Record(manifests []*unstructured.Unstructured, strategy scenario.Strategy) (*unstructured.Unstructured, error) {
	var documents []string
	for _, manifest := range manifests {
		documents = append(documents, string(content.JSONAsYAML(manifest.Object)))
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	err := json.NewEncoder(zipper).Encode(map[string]any{
		"name": r.Name, "namespace": r.Namespace, "version": 1, "info": map[string]string{"status": "deployed"},
		"chart":    map[string]any{"metadata": map[string]string{"apiVersion": "v2", "name": r.Name, "version": "0.0.0"}},
		"manifest": "---\n" + strings.Join(documents, "\n---\n") + "\n", "apply_method": map[scenario.Strategy]string{scenario.ClientSide: "csa", scenario.ServerSide: "ssa"}[strategy],
	})
	if err := errors.Join(err, zipper.Close()); err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": recordType, "stringData": map[string]any{"release": base64.StdEncoding.EncodeToString(packed.Bytes())},
		"metadata": map[string]any{
			"name": "sh.helm.release.v1." + r.Name + ".v1", "namespace": r.Namespace,
			"labels": map[string]any{"name": r.Name, "owner": "helm", "status": "deployed", "version": "1"},
		},
	}}, nil
}

// manifestsIn gives all that a revision rendered, hooks included.
func manifestsIn(record *unstructured.Unstructured) ([]scenario.Manifest, error) {
	packed := base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, strings.NewReader(object.Text(record, "data", "release"))))
	var revision struct {
		Manifest string
		Hooks    []struct{ Path, Manifest string }
	}
	unzipped, err := gzip.NewReader(packed)
	if err == nil {
		err = json.NewDecoder(unzipped).Decode(&revision)
	}
	if err != nil {
		return nil, fmt.Errorf("reading Helm's record of the release: %w", err)
	}
	manifests := parse(revision.Manifest, "")
	for _, hook := range revision.Hooks {
		manifests = append(manifests, parse(hook.Manifest, hook.Path)...)
	}
	return manifests, nil
}

var sourceComment = regexp.MustCompile(`(?m)^# Source: (.+)$`)

// parse reads documents with the libraries that Helm uses. It passes over one that is no object, which is Helm's to refuse.
func parse(text, template string) (manifests []scenario.Manifest) {
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := documents.Read()
		if err != nil {
			return manifests
		}
		if source := sourceComment.FindSubmatch(document); source != nil && (template == "" || !inCRDs(template[strings.Index(template, "/")+1:])) {
			template = strings.TrimSpace(string(source[1]))
		}
		add := func(found runtime.Object) error {
			if each := found.(*unstructured.Unstructured); each.GetKind() != "" && each.GetAPIVersion() != "" && each.GetName()+each.GetGenerateName() != "" {
				manifests = append(manifests, scenario.Manifest{Object: each, Template: template})
			}
			return nil
		}
		whole := &unstructured.Unstructured{}
		if utilyaml.Unmarshal(document, &whole.Object) == nil && (!whole.IsList() || whole.EachListItem(add) != nil) {
			_ = add(whole) // It never fails.
		}
	}
}

// A Hook is what its annotations say of a manifest. It has no events if the manifest is no hook.
type Hook struct{ events, policies []string }

// HookOf reads a manifest's annotations.
func HookOf(manifest *unstructured.Unstructured) Hook {
	words := func(key string) []string {
		return strings.FieldsFunc(strings.ToLower(object.Text(manifest, "metadata", "annotations", key)), func(r rune) bool { return r == ',' || r <= ' ' })
	}
	return Hook{words("helm.sh/hook"), words("helm.sh/hook-delete-policy")}
}

// Is says whether the manifest is a hook at all.
func (h Hook) Is() bool { return len(h.events) > 0 }

// RunsBefore says whether the hook runs before the objects of an install or an upgrade are sent.
func (h Hook) RunsBefore(verb Verb) bool { return slices.Contains(h.events, "pre-"+string(verb)) }

// RunsIn says whether an install or an upgrade runs the hook.
func (h Hook) RunsIn(verb Verb) bool {
	return h.RunsBefore(verb) || slices.Contains(h.events, "post-"+string(verb))
}

// Stays says whether the hook's object is left in the cluster after a deploy that succeeds.
func (h Hook) Stays() bool {
	return (h.RunsIn(Install) || h.RunsIn(Upgrade)) && !slices.Contains(h.policies, "hook-succeeded")
}

// Replaces says whether Helm deletes an object of the same name before it creates the hook's.
func (h Hook) Replaces() bool {
	return len(h.policies) == 0 || slices.Contains(h.policies, "before-hook-creation")
}
