package crd

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/util/webhook"
)

type (
	crd       = v1.CustomResourceDefinition
	condition = v1.CustomResourceDefinitionCondition
)

// settled returns the CRD with the status that kube-apiserver's naming,
// establishing and approval controllers would end with.
func settled(current *crd, group []*crd, now time.Time) *crd {
	next := withOwnStatus(current)
	if !hasItsNames(next) {
		var verdict condition
		next.Status.AcceptedNames, verdict = acceptNames(current, group)
		setCondition(next, verdict, now)
	}
	if !apihelpers.IsCRDConditionTrue(next, v1.Established) {
		setCondition(next, establishment(next), now)
	}
	if apihelpers.IsProtectedCommunityGroup(next.Spec.Group) {
		setCondition(next, approval(next), now)
	}
	return next
}

func hasItsNames(d *crd) bool {
	return equality.Semantic.DeepEqual(d.Spec.Names, d.Status.AcceptedNames)
}

// withOwnStatus copies all but the spec, which can run to megabytes.
func withOwnStatus(d *crd) *crd {
	return &crd{ObjectMeta: *d.ObjectMeta.DeepCopy(), Spec: d.Spec, Status: *d.Status.DeepCopy()}
}

func setCondition(d *crd, c condition, now time.Time) {
	c.LastTransitionTime = metav1.NewTime(now)
	existing := apihelpers.FindCRDCondition(d, c.Type)
	if existing == nil {
		d.Status.Conditions = append(d.Status.Conditions, c)
		return
	}
	if existing.Status == c.Status {
		c.LastTransitionTime = existing.LastTransitionTime
	}
	*existing = c
}

// acceptNames grants each name that no CRD in the group holds. Of
// several conflicts, the condition tells of the last.
func acceptNames(d *crd, group []*crd) (v1.CustomResourceDefinitionNames, condition) {
	resources, kinds := sets.New[string](), sets.New[string]()
	for _, other := range group {
		held := other.Status.AcceptedNames
		resources.Insert(held.Plural, held.Singular).Insert(held.ShortNames...)
		kinds.Insert(held.Kind, held.ListKind)
	}
	verdict := condition{Type: v1.NamesAccepted, Status: v1.ConditionTrue, Reason: "NoConflicts", Message: "no conflicts found"}
	free := func(reason string, taken sets.Set[string], wanted, own []string) bool {
		var conflicts []error
		for _, name := range wanted {
			if taken.Has(name) && !slices.Contains(own, name) {
				conflicts = append(conflicts, fmt.Errorf("%q is already in use", name))
			}
		}
		if len(conflicts) > 0 {
			verdict.Status, verdict.Reason, verdict.Message = v1.ConditionFalse, reason, utilerrors.NewAggregate(conflicts).Error()
		}
		return len(conflicts) == 0
	}
	grant := func(reason string, taken sets.Set[string], wanted string, own *string) {
		if free(reason, taken, []string{wanted}, []string{*own}) {
			*own = wanted
		}
	}
	wanted, names := d.Spec.Names, d.Status.AcceptedNames
	grant("PluralConflict", resources, wanted.Plural, &names.Plural)
	grant("SingularConflict", resources, wanted.Singular, &names.Singular)
	if free("ShortNamesConflict", resources, wanted.ShortNames, names.ShortNames) {
		names.ShortNames = wanted.ShortNames
	}
	grant("KindConflict", kinds, wanted.Kind, &names.Kind)
	grant("ListKindConflict", kinds, wanted.ListKind, &names.ListKind)
	names.Categories = wanted.Categories
	return names, verdict
}

func establishment(d *crd) condition {
	if !apihelpers.IsCRDConditionTrue(d, v1.NamesAccepted) {
		return condition{Type: v1.Established, Status: v1.ConditionFalse, Reason: "NotAccepted", Message: "not all names are accepted"}
	}
	if c := d.Spec.Conversion; c != nil && c.Webhook != nil && c.Webhook.ClientConfig != nil &&
		len(webhook.ValidateCABundle(field.NewPath("caBundle"), c.Webhook.ClientConfig.CABundle)) > 0 {
		return condition{Type: v1.Established, Status: v1.ConditionFalse, Reason: "InvalidCABundle", Message: "The conversion webhook CABundle is invalid"}
	}
	return condition{Type: v1.Established, Status: v1.ConditionTrue, Reason: "InitialNamesAccepted", Message: "the initial names have been accepted"}
}

func approval(d *crd) condition {
	state, message := apihelpers.GetAPIApprovalState(d.Annotations)
	c := condition{Type: v1.KubernetesAPIApprovalPolicyConformant, Status: v1.ConditionFalse, Message: message}
	switch state {
	case apihelpers.APIApproved:
		c.Status, c.Reason = v1.ConditionTrue, "ApprovedAnnotation"
	case apihelpers.APIApprovalBypassed:
		c.Reason = "UnapprovedAnnotation"
	case apihelpers.APIApprovalMissing:
		c.Reason = "MissingAnnotation"
	case apihelpers.APIApprovalInvalid:
		c.Reason = "InvalidAnnotation"
	}
	return c
}
