package applier

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/deploy/applier/internal/ownership"
)

// The server copies a pod's serviceAccountName to the deprecated serviceAccount, and back
// again if only that is left. A name that is merely dropped would stay in
// force, with all of that account's rights.
const (
	accountName       = "serviceAccountName"
	deprecatedAccount = "serviceAccount"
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

// dropDeprecatedAccount removes serviceAccount from a merged object that has lost the name.
func (t *task) dropDeprecatedAccount(merged map[string]any) {
	if spec := t.podSpec(merged); spec[accountName] == nil && t.podSpec(t.manifest.Object)[deprecatedAccount] == nil {
		delete(spec, deprecatedAccount)
	}
}

// blankDeprecatedAccount returns the body of an apply, made to empty serviceAccount if it gives up the name.
func (t *task) blankDeprecatedAccount(body, live *object, isMine func(ownership.Entry) bool) *object {
	if spec := t.podSpec(body.Object); spec == nil || spec[accountName] != nil || spec[deprecatedAccount] != nil {
		return body
	}
	owners := ownership.Owners(live.GetManagedFields(), append(t.podSpecPath(), accountName)...)
	if len(owners) == 0 || slices.ContainsFunc(owners, func(owner ownership.Entry) bool { return !isMine(owner) }) {
		return body
	}
	body = body.DeepCopy()
	t.podSpec(body.Object)[deprecatedAccount] = ""
	return body
}
