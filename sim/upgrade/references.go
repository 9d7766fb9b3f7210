package upgrade

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/object"
)

// A reference is an object that a manifest names, with the keys of it that are used.
type reference struct {
	object.ID
	keys []string
}

// A naming is a place at which one object names another.
type naming struct {
	// path leads through maps and lists to the map whose nameKey has the name.
	path, nameKey string
	// kind is Kind.group, or empty where that map says it.
	kind string
}

// podNeeds are the places in a pod's spec that name what it cannot start without.
var podNeeds = func() []naming {
	namings := []naming{
		{"", "serviceAccountName", "ServiceAccount"},
		{"", "serviceAccount", "ServiceAccount"},
		{"", "priorityClassName", "PriorityClass.scheduling.k8s.io"},
		{"", "runtimeClassName", "RuntimeClass.node.k8s.io"},
		{"volumes.configMap", "name", "ConfigMap"},
		{"volumes.secret", "secretName", "Secret"},
		{"volumes.persistentVolumeClaim", "claimName", "PersistentVolumeClaim"},
		{"volumes.projected.sources.configMap", "name", "ConfigMap"},
		{"volumes.projected.sources.secret", "name", "Secret"},
	}
	for _, list := range []string{"initContainers", "containers"} {
		namings = append(namings,
			naming{list + ".envFrom.configMapRef", "name", "ConfigMap"}, naming{list + ".env.valueFrom.configMapKeyRef", "name", "ConfigMap"},
			naming{list + ".envFrom.secretRef", "name", "Secret"}, naming{list + ".env.valueFrom.secretKeyRef", "name", "Secret"})
	}
	return namings
}()

// otherNamings go by the kind that does the naming.
var otherNamings = map[string][]naming{
	"APIService":                       {{"spec.service", "name", "Service"}},
	"ClusterRoleBinding":               {{"roleRef", "name", ""}, {"subjects", "name", ""}},
	"CustomResourceDefinition":         {{"spec.conversion.webhook.clientConfig.service", "name", "Service"}},
	"HorizontalPodAutoscaler":          {{"spec.scaleTargetRef", "name", ""}},
	"HTTPRoute":                        {{"spec.rules.backendRefs", "name", "Service"}},
	"MutatingWebhookConfiguration":     {{"webhooks.clientConfig.service", "name", "Service"}},
	"PersistentVolumeClaim":            {{"spec", "storageClassName", "StorageClass.storage.k8s.io"}, {"spec", "volumeName", "PersistentVolume"}},
	"RoleBinding":                      {{"roleRef", "name", ""}, {"subjects", "name", ""}},
	"ServiceAccount":                   {{"imagePullSecrets", "name", "Secret"}},
	"StatefulSet":                      {{"spec", "serviceName", "Service"}, {"spec.volumeClaimTemplates.spec", "storageClassName", "StorageClass.storage.k8s.io"}},
	"ValidatingAdmissionPolicyBinding": {{"spec", "policyName", "ValidatingAdmissionPolicy." + admissionGroup}},
	"ValidatingWebhookConfiguration":   {{"webhooks.clientConfig.service", "name", "Service"}},
	"Ingress": {
		{"spec.rules.http.paths.backend.service", "name", "Service"}, {"spec.defaultBackend.service", "name", "Service"},
		{"spec.tls", "secretName", "Secret"}, {"spec", "ingressClassName", "IngressClass.networking.k8s.io"},
	},
}

var clusterWide = []string{"ClusterRole", "IngressClass", "PersistentVolume", "PriorityClass", "RuntimeClass", "StorageClass", "ValidatingAdmissionPolicy"}

// mapsAt follows a dotted path, through every item of each list on the way.
func mapsAt(value any, path string) (found []map[string]any) {
	switch value := value.(type) {
	case []any:
		for _, each := range value {
			found = append(found, mapsAt(each, path)...)
		}
	case map[string]any:
		if path == "" {
			return []map[string]any{value}
		}
		key, rest, _ := strings.Cut(path, ".")
		return mapsAt(value[key], rest)
	}
	return found
}

func textOf(fields map[string]any, key string) string {
	text, _ := fields[key].(string)
	return text
}

// referencesIn leaves out what is marked as optional.
func referencesIn(content map[string]any, namespace string, namings []naming) (found []reference) {
	for _, place := range namings {
		for _, fields := range mapsAt(content, place.path) {
			kind := schema.ParseGroupKind(place.kind)
			if place.kind == "" {
				kind = schema.FromAPIVersionAndKind(textOf(fields, "apiVersion"), textOf(fields, "kind")).GroupKind()
				kind.Group = cmp.Or(kind.Group, textOf(fields, "apiGroup"))
			}
			named := reference{ID: object.ID{Group: kind.Group, Kind: kind.Kind, Namespace: cmp.Or(textOf(fields, "namespace"), namespace), Name: textOf(fields, place.nameKey)}}
			if slices.Contains(clusterWide, kind.Kind) {
				named.Namespace = ""
			}
			for _, holder := range append(mapsAt(fields, "items"), fields) {
				if key := textOf(holder, "key"); key != "" {
					named.keys = append(named.keys, key)
				}
			}
			if at := slices.IndexFunc(found, func(other reference) bool { return other.ID == named.ID }); fields["optional"] == true || named.Name == "" {
				continue
			} else if at >= 0 {
				found[at].keys = append(found[at].keys, named.keys...)
			} else {
				found = append(found, named)
			}
		}
	}
	return found
}

// podTemplates say where each kind of workload has its pods' metadata and spec.
var podTemplates = map[schema.GroupKind]string{
	{Kind: "Pod"}:                        "",
	{Kind: "ReplicationController"}:      "spec.template",
	{Group: "apps", Kind: "DaemonSet"}:   "spec.template",
	{Group: "apps", Kind: "Deployment"}:  "spec.template",
	{Group: "apps", Kind: "ReplicaSet"}:  "spec.template",
	{Group: "apps", Kind: "StatefulSet"}: "spec.template",
	{Group: "batch", Kind: "Job"}:        "spec.template",
	{Group: "batch", Kind: "CronJob"}:    "spec.jobTemplate.spec.template",
}

// podTemplateOf is nil for what is no workload.
func podTemplateOf(workload *unstructured.Unstructured) map[string]any {
	if path, has := podTemplates[object.KindOf(workload)]; has {
		if found := mapsAt(workload.Object, path); len(found) == 1 {
			return found[0]
		}
	}
	return nil
}

// needsOf lists what a workload's pods cannot start without, and a cluster does not make by itself.
func needsOf(workload *item) []reference {
	spec, _ := podTemplateOf(workload.Object)["spec"].(map[string]any)
	return slices.DeleteFunc(referencesIn(spec, workload.Object.GetNamespace(), podNeeds), func(need reference) bool {
		// A claim template takes the place of the volume of its name.
		replaced := need.Kind == "PersistentVolumeClaim" && slices.ContainsFunc(mapsAt(spec, "volumes"), func(volume map[string]any) bool {
			return object.Text(&unstructured.Unstructured{Object: volume}, "persistentVolumeClaim", "claimName") == need.Name &&
				slices.Contains(claimTemplatesOf(workload.Object), textOf(volume, "name"))
		})
		return replaced || need.Kind == "ServiceAccount" && need.Name == "default" || need.Kind == "ConfigMap" && need.Name == "kube-root-ca.crt"
	})
}

// stillNamed warns of each object that New drops, and names all the same.
func (p *plan) stillNamed() (notes []reports.Note) {
	for _, each := range p.new {
		namespace := each.Object.GetNamespace()
		named := slices.Concat(needsOf(each), referencesIn(each.Object.Object, namespace, otherNamings[each.Object.GetKind()]),
			referencesIn(podTemplateOf(each.Object), namespace, []naming{{"spec.imagePullSecrets", "name", "Secret"}}),
			[]reference{{ID: object.ID{Kind: "Namespace", Name: namespace}}})
		if resource, known := p.kinds.Known(each.Ref().GroupVersionKind); known && !object.IsBuiltin(resource.Group) {
			named = append(named, reference{ID: object.ID{Group: object.CRDKind.Group, Kind: object.CRDKind.Kind, Name: resource.GroupResource().String()}})
		}
		var dropped []*item
		for _, one := range named {
			if old := p.oldOf[one.ID]; old != nil && p.drops(old) && !p.isKept(old) && !slices.Contains(dropped, old) {
				dropped = append(dropped, old)
			}
		}
		if len(dropped) > 0 {
			notes = append(notes, each.note(reports.NoteStillNamed, "it names %s, which NEW drops", some(dropped)))
		}
	}
	return notes
}
