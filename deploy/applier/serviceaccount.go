package applier

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/deploy/applier/internal/ownership"
)

// The server copies a pod's serviceAccountName to a deprecated twin, and back
// again if only the twin is left. A name that is merely dropped would stay in
// force, with all of that account's rights.
const (
	accountName = "serviceAccountName"
	accountTwin = "serviceAccount"
)

// podSpecPath is nil for a kind that has no pod template which can change.
func (t *task) podSpecPath() []string {
	switch t.ref.GroupKind().String() {
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController":
		return []string{"spec", "template", "spec"}
	case "CronJob.batch":
		return []string{"spec", "jobTemplate", "spec", "template", "spec"}
	case "PodTemplate":
		return []string{"template", "spec"}
	}
	return nil
}

func (t *task) podSpec(content map[string]any) map[string]any {
	path := t.podSpecPath()
	if path == nil {
		return nil
	}
	spec, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	return asMap(spec)
}

// dropAccountTwin removes the twin from a merged object that has lost the name.
func (t *task) dropAccountTwin(merged map[string]any) {
	if spec := t.podSpec(merged); spec[accountName] == nil && t.podSpec(t.manifest.Object)[accountTwin] == nil {
		delete(spec, accountTwin)
	}
}

// blankAccountTwin returns the body of an apply, made to empty the twin if it gives up the name.
func (t *task) blankAccountTwin(body, live *object, isMine func(ownership.Entry) bool) *object {
	if spec := t.podSpec(body.Object); spec == nil || spec[accountName] != nil || spec[accountTwin] != nil {
		return body
	}
	owners := ownership.Owners(live.GetManagedFields(), append(t.podSpecPath(), accountName)...)
	if len(owners) == 0 || slices.ContainsFunc(owners, func(owner ownership.Entry) bool { return !isMine(owner) }) {
		return body
	}
	body = body.DeepCopy()
	t.podSpec(body.Object)[accountTwin] = ""
	return body
}
