package applier

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/applysim/applysim/deploy/internal/kinds"
)

// A tier holds the kinds that later tiers depend on. Deleting goes in reverse.
type tier int

const (
	namespaceTier tier = iota
	crdTier
	ordinaryTier
)

func tierOf(ref Ref) tier {
	switch ref.GroupKind() {
	case kinds.Namespace:
		return namespaceTier
	case kinds.CRD:
		return crdTier
	}
	return ordinaryTier
}

// tokenAccount names the ServiceAccount of a token Secret, and is empty for anything else.
func tokenAccount(o *object) string {
	if o.GroupVersionKind().GroupKind() != kinds.Secret || o.Object["type"] != string(corev1.SecretTypeServiceAccountToken) {
		return ""
	}
	return entry(o, "annotations", corev1.ServiceAccountNameKey)
}

// prerequisites are the call's objects without which the cluster refuses or deletes this one.
func (t *task) prerequisites() []*task {
	var found []*task
	need := func(kind schema.GroupKind, namespace string, name any) {
		text, _ := name.(string)
		if member := t.members[Ref{GroupVersionKind: kind.WithVersion(""), Namespace: namespace, Name: text}]; member != nil {
			found = append(found, member)
		}
	}
	switch content := t.manifest.Object; t.ref.GroupKind() {
	case kinds.Secret:
		need(kinds.ServiceAccount, t.ref.Namespace, tokenAccount(t.manifest))
	case kinds.Pod:
		need(kinds.ServiceAccount, t.ref.Namespace, at(content, "spec", accountName))
		need(kinds.PriorityClass, "", at(content, "spec", "priorityClassName"))
		need(kinds.RuntimeClass, "", at(content, "spec", "runtimeClassName"))
	case kinds.RoleBinding, kinds.ClusterRoleBinding:
		// To rule out an escalation, the server reads the role.
		if at(content, "roleRef", "kind") == kinds.Role.Kind {
			need(kinds.Role, t.ref.Namespace, at(content, "roleRef", "name"))
		} else {
			need(kinds.ClusterRole, "", at(content, "roleRef", "name"))
		}
	}
	return found
}

// afterPrerequisites moves each prerequisite to just before the first task that
// needs it. The order annotation outranks that, unless it would cost a token,
// which is deleted in silence where the others are refused.
func afterPrerequisites(tasks []*task) []*task {
	ordered, placed := make([]*task, 0, len(tasks)), sets.New[*task]()
	for _, t := range tasks {
		for _, next := range append(t.prerequisites(), t) {
			if !placed.Has(next) && (next.order == t.order || tokenAccount(t.manifest) != "") {
				ordered = append(ordered, next)
				placed.Insert(next)
			}
		}
	}
	return ordered
}

func (t *task) convergeAfterPrerequisites(ctx context.Context) error {
	given := t.prerequisites()
	if name := tokenAccount(t.manifest); name != "" && (len(given) == 0 || given[0].result.Live == nil) {
		account := Ref{GroupVersionKind: kinds.ServiceAccount.WithVersion("v1"), Namespace: t.ref.Namespace, Name: name}
		if live, err := t.find(ctx, account); live == nil && err == nil {
			t.warn("the cluster deletes a token whose %s does not exist", account)
			if len(given) > 0 {
				t.result.Outcome = Skipped
				return nil
			}
		}
	}
	err := t.converge(ctx)
	if i := slices.IndexFunc(given, (*task).existsOnlyInDryRun); i >= 0 && t.before == nil && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)) {
		t.presumeCreated(given[i].ref.String() + " is not stored yet")
		return nil
	}
	return err
}
