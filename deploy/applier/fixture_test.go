package applier_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/deploy/applier"
)

type (
	object  = *unstructured.Unstructured
	options = applier.Options
)

const (
	manager     = "deployer"
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
)

var (
	merging    = []applier.Strategy{applier.ServerSide, applier.ClientSide}
	inPlace    = []applier.Strategy{applier.ServerSide, applier.ClientSide, applier.Replace}
	strategies = []applier.Strategy{applier.ServerSide, applier.ClientSide, applier.Replace, applier.ForceReplace}
)

// under declares the specs once for each strategy.
func under(strategies []applier.Strategy, specs func(with options)) {
	for _, strategy := range strategies {
		Context(string(strategy), func() { specs(options{Strategy: strategy}) })
	}
}

func recreating(with options) options {
	with.RecreateImmutable = true
	return with
}

func dry(with options) options {
	with.DryRun = true
	return with
}

// parse reads YAML, then lays each change over it as a JSON merge patch does.
func parse(text string, changes ...string) object {
	read := func(text string) map[string]any {
		var content map[string]any
		if err := yaml.Unmarshal([]byte(strings.ReplaceAll(text, "\t", " ")), &content); err != nil {
			panic(fmt.Sprintf("%v in %s", err, text))
		}
		return content
	}
	content := read(text)
	for _, change := range changes {
		overlay(content, read(change))
	}
	return &unstructured.Unstructured{Object: content}
}

func overlay(content, change map[string]any) {
	for name, value := range change {
		nested, isMap := value.(map[string]any)
		held, holdsMap := content[name].(map[string]any)
		switch {
		case value == nil:
			delete(content, name)
		case isMap && holdsMap:
			overlay(held, nested)
		default:
			content[name] = value
		}
	}
}

const podTemplate = `{metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "web:1"}]}}`

func configMap(name, data string, changes ...string) object {
	return parse(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %q}, data: %s}`, name, data), changes...)
}

func secret(changes ...string) object {
	return parse(`{apiVersion: v1, kind: Secret, metadata: {name: login}}`, changes...)
}

func namespace(name string) object {
	return parse(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `}}`)
}

func deployment(changes ...string) object {
	return parse(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
		spec: {replicas: 3, selector: {matchLabels: {app: web}}, template: `+podTemplate+`}}`, changes...)
}

const newSelector = `{spec: {selector: {matchLabels: {tier: front}}, template: {metadata: {labels: {tier: front}}}}}`

func podSpec(fields string) string { return `{spec: {template: {spec: {` + fields + `}}}}` }

func container(fields string) string {
	return podSpec(`containers: [{name: app, image: "web:1", ` + fields + `}]`)
}

func claimTemplate(size string) string {
	return `{spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: ` + size + `}}}}]}}`
}

func statefulSet(changes ...string) object {
	return deployment(append([]string{`{kind: StatefulSet, spec: {serviceName: web}}`, claimTemplate("1Gi")}, changes...)...)
}

func job(changes ...string) object {
	return parse(`{apiVersion: batch/v1, kind: Job, metadata: {name: task},
		spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "task:1"}]}}}}`, changes...)
}

func service(changes ...string) object {
	return parse(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}`, changes...)
}

func claim(size string) object {
	return parse(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: ` + size + `}}}}`)
}

func roleBinding(role string) object {
	return parse(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: access},
		roleRef: {kind: Role, name: ` + role + `}, subjects: [{kind: User, name: someone}]}`)
}

func clusterRole(name string) object {
	return parse(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: ` + name + `}}`)
}

// diskCRD takes more properties for the spec.
func diskCRD(properties ...string) object {
	return parse(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: disks.test.example},
		spec: {group: test.example, scope: Namespaced, names: {kind: Disk, plural: disks}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {` + strings.Join(append(properties, `
			size: {type: integer},
			tier: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: no way}]},
			mounts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [path],
				items: {type: object, required: [path], properties: {path: {type: string}}}}`), ",") + `}}}}}}]}}`)
}

func disk(spec string) object {
	return parse(`{apiVersion: test.example/v1, kind: Disk, metadata: {name: one}, spec: ` + spec + `}`)
}

func newApplier(changes ...func(*applier.Config)) *applier.Applier {
	GinkgoHelper()
	settings := applier.Config{FieldManager: manager, Clock: clock}
	for _, change := range changes {
		change(&settings)
	}
	a, err := applier.NewForConfig(wire.config(), settings)
	Expect(err).NotTo(HaveOccurred())
	return a
}

// try uses a new Applier each time, so nothing is remembered but what the cluster holds.
func try(with options, objects ...object) (applier.Results, error) {
	return newApplier().Apply(ctx, applier.Objects(objects), with)
}

func apply(with options, objects ...object) applier.Results {
	GinkgoHelper()
	results, err := try(with, objects...)
	Expect(err).NotTo(HaveOccurred())
	return results
}

func outcome(with options, manifest object) applier.Outcome {
	GinkgoHelper()
	return apply(with, manifest)[0].Outcome
}

func refusal(with options, objects ...object) *applier.Error {
	GinkgoHelper()
	return failureIn(try(with, objects...))
}

func errorOf(_ applier.Results, err error) error { return err }

func failureIn(_ applier.Results, err error) *applier.Error {
	GinkgoHelper()
	failure, ok := errors.AsType[*applier.Error](err)
	Expect(ok).To(BeTrue(), "expected an *applier.Error, got %v", err)
	return failure
}

func beClassed(class applier.Class, fields ...string) OmegaMatcher {
	return And(HaveField("Class", class), HaveField("Fields", HaveExactElements(fields)))
}

// summary gives a line such as "ConfigMap/a created" for each result.
func summary(results applier.Results) []string {
	var lines []string
	for _, result := range results {
		lines = append(lines, fmt.Sprintf("%s/%s %s", result.Ref.Kind, result.Ref.Name, result.Outcome))
	}
	return lines
}

func placed(manifest object) object {
	manifest = manifest.DeepCopy()
	if namespaced, _ := admin.IsObjectNamespaced(manifest); namespaced && manifest.GetNamespace() == "" {
		manifest.SetNamespace("default")
	}
	return manifest
}

// live returns nil for an object that is absent.
func live(manifest object) object {
	GinkgoHelper()
	found := placed(manifest)
	err := admin.Get(ctx, client.ObjectKeyFromObject(found), found)
	Expect(client.IgnoreNotFound(err)).To(Succeed())
	if err != nil {
		return nil
	}
	return found
}

// stored reads a JSONPath from the live object. It is empty for what is absent.
func stored(manifest object, path string) string {
	GinkgoHelper()
	found := live(manifest)
	Expect(found).NotTo(BeNil(), "the object is absent")
	query := jsonpath.New(path).AllowMissingKeys(true)
	Expect(query.Parse("{" + path + "}")).To(Succeed())
	var text strings.Builder
	Expect(query.Execute(&text, found.Object)).To(Succeed())
	return text.String()
}

func uid(manifest object) string {
	GinkgoHelper()
	return stored(manifest, ".metadata.uid")
}

func managers(manifest object) []string {
	var names []string
	for _, entry := range live(manifest).GetManagedFields() {
		names = append(names, entry.Manager+"/"+string(entry.Operation))
	}
	return names
}

func createAs(other string, manifest object) {
	GinkgoHelper()
	Expect(admin.Create(ctx, placed(manifest), client.FieldOwner(other))).To(Succeed())
}

// editAs sends a JSON merge patch, which replaces lists.
func editAs(other string, manifest object, patch string) {
	GinkgoHelper()
	Expect(admin.Patch(ctx, placed(manifest), client.RawPatch(types.MergePatchType, toJSON(parse(patch))), client.FieldOwner(other))).To(Succeed())
}

func applyAs(other string, manifest object) {
	GinkgoHelper()
	Expect(admin.Apply(ctx, client.ApplyConfigurationFromUnstructured(placed(manifest)), client.FieldOwner(other), client.ForceOwnership)).To(Succeed())
}

// kubectlApply does what kubectl's client-side apply does: a three-way strategic merge patch.
func kubectlApply(manifest object) {
	GinkgoHelper()
	const kubectl = "kubectl-client-side-apply"
	manifest = placed(manifest)
	manifest.SetAnnotations(map[string]string{})
	manifest.SetAnnotations(map[string]string{lastApplied: string(toJSON(manifest)) + "\n"})
	current := live(manifest)
	if current == nil {
		createAs(kubectl, manifest)
		return
	}
	typed, err := scheme.Scheme.New(manifest.GroupVersionKind())
	Expect(err).NotTo(HaveOccurred())
	lookup, err := strategicpatch.NewPatchMetaFromStruct(typed)
	Expect(err).NotTo(HaveOccurred())
	patch, err := strategicpatch.CreateThreeWayMergePatch([]byte(current.GetAnnotations()[lastApplied]), toJSON(manifest), toJSON(current), lookup, true)
	Expect(err).NotTo(HaveOccurred())
	Expect(admin.Patch(ctx, current, client.RawPatch(types.StrategicMergePatchType, patch), client.FieldOwner(kubectl))).To(Succeed())
}

func autoscale(manifest object, replicas int) {
	GinkgoHelper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	Expect(admin.SubResource("scale").Patch(ctx, placed(manifest), patch, client.FieldOwner("autoscaler"))).To(Succeed())
}

func remove(manifest object) {
	GinkgoHelper()
	Expect(admin.Delete(ctx, placed(manifest))).To(Succeed())
}

func hold(manifest object) {
	GinkgoHelper()
	editAs("controller", manifest, `{metadata: {finalizers: [test.example/hold]}}`)
}

// release takes the finalizers off a terminating object, as its controllers would.
func release(manifest object) {
	GinkgoHelper()
	if found := live(manifest); found != nil && found.GetDeletionTimestamp() != nil {
		editAs("controller", manifest, `{metadata: {finalizers: null}}`)
	}
}

func toJSON(manifest object) []byte {
	GinkgoHelper()
	encoded, err := json.Marshal(manifest.Object)
	Expect(err).NotTo(HaveOccurred())
	return encoded
}
