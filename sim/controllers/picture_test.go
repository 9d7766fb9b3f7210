package controllers_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func difference(a, b string) string {
	if a == b {
		return ""
	}
	return cmp.Diff(a, b)
}

var pictured = []string{
	"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ControllerRevision", "Job", "Pod",
	"PersistentVolumeClaim", "PersistentVolume", "ConfigMap", "ResourceQuota",
}

// picture gives a story's objects as text, with each reduced to what is compared.
func picture(u user, reduce func(*unstructured.Unstructured), moreKinds ...string) string {
	GinkgoHelper()
	var all []unstructured.Unstructured
	if ns := u.get("Namespace/" + u.namespace); ns != nil {
		all = append(all, *ns)
	}
	for _, kind := range slices.Concat(pictured, moreKinds) {
		all = append(all, u.list(kind)...)
	}
	var texts []string
	for _, obj := range all {
		if clusterScoped[obj.GetKind()] && !strings.HasPrefix(obj.GetName()+"-", u.namespace+"-") && obj.Object["aggregationRule"] == nil {
			continue
		}
		reduce(&obj)
		text, err := json.MarshalIndent(obj.Object, "", " ")
		Expect(err).NotTo(HaveOccurred())
		texts = append(texts, tokenVolume.ReplaceAllString(string(text), "kube-api-access"))
	}
	slices.Sort(texts)
	return strings.Join(texts, "\n")
}

var serverMade = regexp.MustCompile(`^(uid|.*controller-uid|.*service-account.uid|resourceVersion|creationTimestamp|deletionTimestamp|lastPhaseTransitionTime)$`)

// exactly hides only what a server makes up.
func exactly(obj *unstructured.Unstructured) {
	var owned []any
	for _, entry := range obj.GetManagedFields() {
		owned = append(owned, entry.Manager+"/"+entry.Subresource+uuid.ReplaceAllString(entry.FieldsV1.String(), ""))
	}
	sortItems(owned)
	obj.SetManagedFields(nil)
	obj.Object["owned"] = owned
	blankOut(obj.Object, serverMade)
	conditions, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", "conditions")
	items, _ := conditions.([]any)
	for _, item := range items {
		if condition := item.(map[string]any); condition["type"] == "PodScheduled" {
			blankOut(condition, timestamp)
		}
	}
}

var (
	uuid        = regexp.MustCompile(`[0-9a-f-]{36}`)
	tokenVolume = regexp.MustCompile(`kube-api-access-\w{5}`)
	credential  = regexp.MustCompile(`^(ca.crt|token)$`)
	placement   = regexp.MustCompile(`^(nodeName|matchFields)$`)
	timestamp   = regexp.MustCompile(`Time$`)
	podName     = regexp.MustCompile(`(pods "|pod story-\d+/)([a-z0-9-]+-)[a-z0-9]{5}\b`)
)

// inOutline also hides what varies from one real run to the next: times, generated
// names, placement, the order of conditions and how often a ReplicaSet was resized.
// Of a pod's status, which is the kubelet's, it keeps the phase and readiness.
func inOutline(obj *unstructured.Unstructured) {
	managers := map[string]any{}
	for _, entry := range obj.GetManagedFields() {
		managers[entry.Manager+"/"+entry.Subresource] = true
	}
	obj.SetManagedFields(nil)
	obj.Object["managers"] = managers
	blankOut(obj.Object, serverMade)
	blankOut(obj.Object, timestamp)
	status, _ := obj.Object["status"].(map[string]any)
	conditions, _ := status["conditions"].([]any)
	for _, item := range conditions {
		if condition := item.(map[string]any); condition["message"] != nil {
			condition["message"] = podName.ReplaceAllString(condition["message"].(string), "$1$2")
		}
	}
	defer sortItems(conditions)
	switch obj.GetKind() {
	case "Deployment":
		blurProgress(obj, status, conditions)
	case "ConfigMap", "Secret":
		blankOut(obj.Object, credential)
	case "HorizontalPodAutoscaler":
		// These speak of metrics, for which a scripted load stands in.
		delete(status, "currentMetrics")
		for _, item := range conditions {
			if condition := item.(map[string]any); condition["type"] == "ScalingActive" {
				condition["message"] = ""
			}
		}
	case "PersistentVolumeClaim":
		// If a pod is replaced at once, the real controller may look at a stale claim, and call it unused for good.
		for _, item := range conditions {
			blankOut(item, regexp.MustCompile(`^(status|reason|message)$`))
		}
	case "PersistentVolume":
		unstructured.RemoveNestedField(obj.Object, "spec", "claimRef", "resourceVersion")
	case "ResourceQuota":
		delete(obj.Object, "managers") // Admission and the controller race to write the same usage.
	case "ReplicaSet":
		status["observedGeneration"] = status["observedGeneration"] == obj.GetGeneration()
		obj.SetGeneration(0)
	case "Pod":
		delete(managers, "kube-scheduler/status")
		ready := slices.ContainsFunc(conditions, func(item any) bool {
			return item.(map[string]any)["type"] == "Ready" && item.(map[string]any)["status"] == "True"
		})
		obj.Object["status"] = map[string]any{"phase": status["phase"], "ready": ready}
		if obj.GetGenerateName() != "" && obj.GetLabels()["statefulset.kubernetes.io/pod-name"] == "" {
			obj.SetName("")
		}
		obj.SetGeneration(0)
		blankOut(obj.Object, placement)
	}
}

// blurProgress hides the reason that an unfinished rollout is under way. The real
// controller gives any of four, depending on which of its own writes it saw first.
func blurProgress(obj *unstructured.Unstructured, status map[string]any, conditions []any) {
	wanted := obj.Object["spec"].(map[string]any)["replicas"]
	finished := status["replicas"] == wanted && status["updatedReplicas"] == wanted && status["availableReplicas"] == wanted
	strategy, _, _ := unstructured.NestedString(obj.Object, "spec", "strategy", "type")
	for _, item := range conditions {
		switch condition := item.(map[string]any); {
		case condition["type"] != "Progressing" || condition["status"] != "True":
		case !finished:
			condition["reason"], condition["message"] = "", ""
		case strategy == "Recreate":
			// If the write that announces the new ReplicaSet meets a conflict, the message names the old one for good.
			condition["message"] = ""
		}
	}
}

func blankOut(value any, keys *regexp.Regexp) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if keys.MatchString(key) {
				value[key] = "set"
			} else {
				blankOut(item, keys)
			}
		}
	case []any:
		for _, item := range value {
			blankOut(item, keys)
		}
	}
}

func sortItems(items []any) {
	slices.SortFunc(items, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
}
