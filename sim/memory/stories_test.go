package memory_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory/internal/baseline"
)

// A story is a run of requests in a namespace of its own.
type story struct {
	Name  string
	Steps []step
	// Since is the first release that the story is for.
	Since     backend.Release
	namespace string
}

type object = map[string]any

func readYAML(path string, into any) {
	content, err := os.ReadFile(path)
	utilruntime.Must(err)
	utilruntime.Must(yaml.UnmarshalStrict(content, into))
}

// allStories is the life of one object of every resource that stores any, and
// then the stories under testdata.
func allStories() []story {
	var samples map[string]map[string]object
	readYAML("testdata/samples.yaml", &samples)
	var all []story
	for _, version := range baseline.Versions() {
		for _, resource := range version.Resources {
			if slices.Contains(resource.Verbs, "watch") {
				all = append(all, story{
					Name:  fmt.Sprintf("the life of %s %s", version, resource.Name),
					Steps: life(version, resource, samples[version.String()][resource.Name]), namespace: "samples",
				})
			}
		}
	}
	files, err := filepath.Glob("testdata/stories/*.yaml")
	utilruntime.Must(err)
	for _, file := range files {
		var written []story
		readYAML(file, &written)
		for _, each := range written {
			each.namespace = regexp.MustCompile(`\W+`).ReplaceAllString(strings.ToLower(each.Name), "-")
			all = append(all, each)
		}
	}
	release := backend.CurrentRelease()
	all = slices.DeleteFunc(all, func(each story) bool { return release < each.Since })
	for i := range all {
		all[i].Steps = slices.DeleteFunc(all[i].Steps, func(s step) bool { return release < s.Since || s.Until != 0 && release > s.Until })
		namespace := step{Send: "APPLY $core?fieldManager=parity", Body: object{"apiVersion": "v1", "kind": "Namespace"}}
		all[i].Steps = slices.Insert(all[i].Steps, 0, namespace)
	}
	return all
}

func pathOf(version schema.GroupVersion) string {
	if version.Group == "" {
		return "/api/" + version.Version
	}
	return "/apis/" + version.String()
}

func accept(mediaType string) map[string]string { return map[string]string{"Accept": mediaType} }

func life(version baseline.Version, resource metav1.APIResource, sample object) []step {
	name := "sample"
	if metadata, ok := sample["metadata"].(object); ok {
		name = metadata["name"].(string)
	}
	// with is the sample with some metadata, and bare is that metadata alone.
	bare := func(metadata object) object {
		metadata["name"] = name
		return object{"apiVersion": version.String(), "kind": resource.Kind, "metadata": metadata}
	}
	with := func(metadata object) object {
		whole := object{}
		maps.Copy(whole, sample)
		maps.Copy(whole, bare(metadata))
		return whole
	}
	label := func(value string) object { return object{"labels": object{"stage": value}} }
	all := pathOf(version.GroupVersion) + "/" + resource.Name
	if resource.Namespaced {
		all = pathOf(version.GroupVersion) + "/namespaces/$ns/" + resource.Name
	}
	one := all + "/" + name
	steps := []step{
		{Send: "POST " + all + "?dryRun=All", Body: bare(object{})},
		{Send: "POST " + all + "?dryRun=All", Body: with(label("not a label")), Status: 422},
		{Send: "POST " + all + "?fieldValidation=Strict", Body: with(object{"lables": object{}}), Status: 400},
		{Send: "POST " + all + "?dryRun=All", Body: with(object{"lables": object{}}), Status: 201, Has: "unknown field"},
		{Send: "GET " + one, Status: 404},
		{Send: "POST " + all, Body: with(label("created")), Status: 201},
		{Send: "GET " + one, Status: 200, Lags: true, Keep: true},
		{Send: "POST " + all, Body: with(object{}), Status: 409},
		{Send: "GET " + one, Headers: accept("application/json;as=Table;g=meta.k8s.io;v=v1"), Status: 200, Has: "columnDefinitions"},
		{Send: "GET " + one, Headers: accept("application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"), Status: 200, Has: "PartialObjectMetadata"},
		{Send: "GET " + all + "?labelSelector=stage%3Dcreated", Status: 200, Has: name},
		{Send: "MERGE " + one, Body: object{"metadata": label("merged")}, Status: 200},
		{Send: "STRATEGIC " + one, Body: object{"metadata": label("strategic")}, Status: 200},
		{Send: "JSONPATCH " + one, Body: []object{{"op": "replace", "path": "/metadata/labels/stage", "value": "patched"}}, Status: 200},
		{Send: "APPLY " + one + "?fieldManager=applier", Body: bare(label("applied")), Status: 409},
		{Send: "APPLY " + one + "?fieldManager=applier&force=true", Body: bare(label("applied")), Status: 200},
		{Send: "PUT " + one, Body: with(object{"resourceVersion": "$version"}), Status: 409},
		{Send: "DELETE " + one, Body: object{"preconditions": object{"uid": "other"}}, Status: 409},
		{Send: "DELETE " + one, Body: object{"preconditions": object{"resourceVersion": "1"}}, Status: 409},
	}
	if legacy := !strings.HasPrefix(version.Group, "api"); legacy {
		steps = append(steps, step{Send: "GET " + one, Headers: accept(runtime.ContentTypeProtobuf), Status: 200, Has: "applied"})
	}
	if version.Has(resource.Name + "/status") {
		steps = append(steps, step{Send: "MERGE " + one + "/status?dryRun=All", Body: object{"metadata": label("status")}, Status: 200})
	}
	if resource.Kind == "CustomResourceDefinition" {
		// The real server's finalizer can stall for five minutes if it is the first to list the objects.
		steps = append(steps, step{Send: "GET /apis/sample.example/v1/samples", Status: 200, Lags: true})
	}
	return append(steps,
		step{Send: "DELETE " + one},
		step{Send: "GET " + all + "?watch=1&labelSelector=stage&resourceVersion=$version", Events: -1, Status: 200, Has: "strategic"},
		step{Send: "GET " + one, Lags: true},
	)
}
