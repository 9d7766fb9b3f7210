package merge

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
)

// BuiltinSchema returns the schema of a kind that client-go knows, read from
// the patch tags of its Go type. It reports false for any other kind.
func BuiltinSchema(kind schema.GroupVersionKind) (*Schema, bool) {
	object, err := scheme.Scheme.New(kind)
	if err != nil {
		return nil, false
	}
	goType := reflect.TypeOf(object).Elem()
	// Programs add their own types to this scheme. Those carry no patch tags,
	// so their schema has to come from the server.
	if !strings.HasPrefix(goType.PkgPath(), "k8s.io/api/") {
		return nil, false
	}
	return &Schema{kind: kind, root: describe(goType), builtin: true}, true
}

func metadataNode() *node { return describe(reflect.TypeFor[metav1.ObjectMeta]()) }

// compositeKeys holds, by item type, the list keys that a patch tag has no
// room for. A test holds it to client-go's schema.
var compositeKeys = map[reflect.Type][]listKey{
	reflect.TypeFor[corev1.ContainerPort]():            {{"containerPort", nil}, {"protocol", "TCP"}},
	reflect.TypeFor[corev1.ServicePort]():              {{"port", nil}, {"protocol", "TCP"}},
	reflect.TypeFor[corev1.TopologySpreadConstraint](): {{"topologyKey", nil}, {"whenUnsatisfiable", nil}},
	reflect.TypeFor[corev1.VolumeHealthCondition]():    {{"reason", nil}, {"status", nil}},
}

// exclusiveFields are alternatives that validation refuses to see together,
// and that upstream does not mark with retainKeys.
var exclusiveFields = map[reflect.Type][]string{
	reflect.TypeFor[corev1.Probe]():                     {"exec", "httpGet", "tcpSocket", "grpc"},
	reflect.TypeFor[corev1.LifecycleHandler]():          {"exec", "httpGet", "tcpSocket", "sleep"},
	reflect.TypeFor[corev1.EnvVar]():                    {"value", "valueFrom"},
	reflect.TypeFor[corev1.EnvVarSource]():              {"fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"},
	reflect.TypeFor[policyv1.PodDisruptionBudgetSpec](): {"minAvailable", "maxUnavailable"},
	reflect.TypeFor[networkingv1.IngressBackend]():      {"service", "resource"},
	reflect.TypeFor[networkingv1.ServiceBackendPort]():  {"name", "number"},
	reflect.TypeFor[admissionv1.WebhookClientConfig]():  {"url", "service"},
}

// typedFields are fields that validation allows under one value of "type" only.
var typedFields = map[reflect.Type]map[string]string{
	reflect.TypeFor[appsv1.StatefulSetUpdateStrategy](): {"rollingUpdate": "RollingUpdate"},
	reflect.TypeFor[corev1.SeccompProfile]():            {"localhostProfile": "Localhost"},
	reflect.TypeFor[corev1.AppArmorProfile]():           {"localhostProfile": "Localhost"},
}

var described = struct {
	sync.Mutex
	nodes map[reflect.Type]*node
}{nodes: map[reflect.Type]*node{}}

func describe(goType reflect.Type) *node {
	described.Lock()
	defer described.Unlock()
	return describeLocked(goType)
}

func describeLocked(goType reflect.Type) *node {
	if goType.Kind() == reflect.Pointer {
		return describeLocked(goType.Elem())
	}
	if n, done := described.nodes[goType]; done {
		return n
	}
	n := &node{shape: scalarShape}
	described.nodes[goType] = n
	switch goType {
	case reflect.TypeFor[resource.Quantity]():
		n.quantity = true
		return n
	case reflect.TypeFor[intstr.IntOrString](), reflect.TypeFor[[]byte]():
		return n
	}
	switch kind := goType.Kind(); {
	case reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Marshaler]()):
		n.shape = anyShape
	case kind == reflect.Map:
		n.shape, n.shared, n.elements = objectShape, true, describeLocked(goType.Elem())
	case kind == reflect.Slice:
		n.shape, n.elements = listShape, describeLocked(goType.Elem())
		n.uniqueNames = goType.Elem() == reflect.TypeFor[corev1.ServicePort]() || goType.Elem() == reflect.TypeFor[corev1.ContainerPort]()
	case kind == reflect.Struct:
		n.shape, n.fields = objectShape, map[string]*node{}
		n.shared = goType == reflect.TypeFor[metav1.ObjectMeta]() || goType == reflect.TypeFor[corev1.ResourceRequirements]()
		n.exclusive, n.onlyIfType = exclusiveFields[goType], typedFields[goType]
		for i := range goType.NumField() {
			n.addField(goType.Field(i))
		}
	}
	return n
}

func (n *node) addField(field reflect.StructField) {
	name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
	if name == "-" || !field.IsExported() {
		return
	}
	child := describeLocked(field.Type)
	if name == "" {
		maps.Copy(n.fields, child.fields)
		return
	}
	if strategy := field.Tag.Get("patchStrategy"); strategy != "" {
		child = child.withStrategy(strategy, keysOf(field))
	} else if child.shape == scalarShape && field.Type.Kind() != reflect.Pointer && field.Type.Kind() != reflect.Struct && strings.Contains(options, "omitempty") {
		child = &node{shape: scalarShape, omitsZero: true}
	}
	n.fields[name] = child
}

func keysOf(field reflect.StructField) []listKey {
	name := field.Tag.Get("patchMergeKey")
	if name == "" || field.Type.Kind() != reflect.Slice {
		return nil
	}
	if keys, composite := compositeKeys[field.Type.Elem()]; composite {
		return keys
	}
	return []listKey{{name: name}}
}
