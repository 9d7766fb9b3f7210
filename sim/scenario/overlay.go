package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// reshape makes of the manifests that a step reads those that it applies.
func (c *completion) reshape(step Step) {
	if step.Apply != nil {
		step.Apply.reshape(c, step.at.At("apply"))
	}
	if step.Setup != nil {
		step.Setup.reshape(c, step.at.At("setup"))
	}
}

func (apply *Apply) reshape(c *completion, at yamlfile.Node) {
	if c.written.Exceeded() {
		return // An overlay copies its manifest.
	}
	for i, name := range apply.Without {
		if found := apply.find(c, at.At("without").Index(i), name); found >= 0 {
			apply.manifests = slices.Delete(apply.manifests, found, found+1)
		}
	}
	type overlay struct {
		at     yamlfile.Node
		target int
		patch  Content
		merge  func(object, patch Content) (Content, error)
	}
	// All are looked up first, because one may rename its object.
	var overlays []overlay
	for _, name := range sortedKeys(apply.Overlay) {
		overlays = append(overlays, overlay{at.At("overlay", name), apply.find(c, at.At("overlay", name), name), apply.Overlay[name], mergePatch})
	}
	for _, name := range sortedKeys(apply.StrategicOverlay) {
		at := at.At("strategicOverlay", name)
		overlays = append(overlays, overlay{at, apply.find(c, at, name), apply.StrategicOverlay[name], strategicMergePatch})
	}
	for _, each := range overlays {
		if each.target < 0 {
			continue
		}
		target := &apply.manifests[each.target]
		if patched, err := each.merge(target.Object.Object, each.patch); err != nil {
			c.refuse(each.at, "cannot apply the overlay: %v", err)
		} else if manifest, err := manifestAt(each.at, patched); c.note(err) && c.note(manifest.checkNamed()) {
			target.Object = manifest.Object
			c.kinds.learn(manifest.Object)
		}
	}
	first := map[Ref]Manifest{}
	for i, manifest := range apply.manifests {
		manifest = c.inNamespace(manifest, apply.Namespace)
		if earlier, repeated := first[manifest.Ref().identity()]; repeated {
			c.note(manifest.errorf("%s is repeated in one apply; it is first at %s:%d", manifest.Ref(), earlier.File, earlier.Line))
		} else {
			first[manifest.Ref().identity()], apply.manifests[i] = manifest, manifest
		}
		if c.note(checkReplicas(at, manifest.Ref(), manifest.Object.Object)) {
			c.note(weigh(&c.written, at, manifest.Ref(), manifest.Object.Object))
		}
	}
}

// inNamespace shares all that it can with a manifest that other steps may apply too.
func (c *completion) inNamespace(manifest Manifest, namespace string) Manifest {
	if namespace == "" || manifest.Object.GetNamespace() != "" || c.kinds.isClusterScoped(manifest.Object.GroupVersionKind()) {
		return manifest
	}
	placed := &unstructured.Unstructured{Object: maps.Clone(manifest.Object.Object)}
	metadata, _ := placed.Object["metadata"].(Content)
	placed.Object["metadata"] = maps.Clone(metadata)
	placed.SetNamespace(namespace)
	manifest.Object, manifest.asWritten = placed, manifest.Object
	return manifest
}

// find takes a name with the step's namespace, or as its manifest has it.
func (apply *Apply) find(c *completion, at yamlfile.Node, name string) int {
	ref, ok := c.ref(at, name)
	if !ok {
		return -1
	}
	for i, manifest := range apply.manifests {
		if manifest.Object.GetName() == ref.Name &&
			(manifest.Ref().identity() == ref.identity() || c.inNamespace(manifest, apply.Namespace).Ref().identity() == ref.identity()) {
			return i
		}
	}
	var names []string
	for _, manifest := range apply.manifests {
		names = append(names, manifest.Ref().String())
	}
	c.refuse(at, "this step applies no %s%s", name, yamlfile.Suggest(name, names))
	return -1
}

func mergePatch(object, patch Content) (Content, error) {
	return patchAsJSON(object, patch, jsonpatch.MergePatch)
}

func strategicMergePatch(object, patch Content) (Content, error) {
	kind := (&unstructured.Unstructured{Object: object}).GroupVersionKind()
	typed, err := scheme.Scheme.New(kind)
	if err != nil {
		return nil, fmt.Errorf(`a %s has no strategic merge; use "overlay"`, kind.Kind)
	}
	return patchAsJSON(object, patch, func(object, patch []byte) ([]byte, error) {
		return strategicpatch.StrategicMergePatch(object, patch, typed)
	})
}

func patchAsJSON(object, patch Content, merge func(object, patch []byte) ([]byte, error)) (patched Content, err error) {
	objectJSON, objectErr := json.Marshal(object)
	patchJSON, patchErr := json.Marshal(patch)
	if err := errors.Join(objectErr, patchErr); err != nil {
		return nil, err
	}
	patchedJSON, err := merge(objectJSON, patchJSON)
	if err != nil {
		return nil, err
	}
	err = kubejson.Unmarshal(patchedJSON, &patched)
	return patched, err
}
