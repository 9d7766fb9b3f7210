package registry

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/operation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/applysim/applysim/sim/backend"
)

// An amendment undoes a change of validation that no feature gate covers.
// docs/versions.md lists them, and testdata/stories/releases.yaml holds each to the real servers.
type amendment struct {
	// until is the last release that it is for.
	until backend.Release
	// amend gives what that release says in place of an error: the same, another, or nil.
	amend func(object runtime.Object, err *field.Error) *field.Error
}

const immutable = "field is immutable"

var amendments = []amendment{
	{36, func(object runtime.Object, err *field.Error) *field.Error {
		if is[*apps.StatefulSet](object) && err.Detail == immutable && strings.HasPrefix(err.Field, "spec.") {
			return errStatefulSetUpdate
		}
		return err
	}},
	{36, func(_ runtime.Object, err *field.Error) *field.Error {
		if err.Field == "roleRef" && err.Detail == immutable {
			return field.Invalid(field.NewPath("roleRef"), err.BadValue, "cannot change roleRef")
		}
		return err
	}},
	{36, func(object runtime.Object, err *field.Error) *field.Error {
		if is[*core.Node](object) && err.Field == "spec.providerID" {
			return field.Forbidden(field.NewPath(err.Field), `node updates may not change providerID except from "" to valid`)
		}
		return err
	}},
	{36, func(object runtime.Object, err *field.Error) *field.Error {
		if !is[*core.Pod](object) && err.Type == field.ErrorTypeRequired && strings.HasSuffix(err.Field, "].image.reference") {
			return nil
		}
		return err
	}},
	{35, func(_ runtime.Object, err *field.Error) *field.Error {
		if err.Detail == "must not be set to 'RestartContainer' for non-sidecar initContainers" {
			return nil
		}
		return err
	}},
	{35, func(object runtime.Object, err *field.Error) *field.Error {
		if scaler, ok := object.(*autoscaling.HorizontalPodAutoscaler); ok && err.Field == "spec.maxReplicas" && !strings.Contains(err.Detail, "minReplicas") {
			return field.Invalid(field.NewPath(err.Field), scaler.Spec.MaxReplicas, "must be greater than 0")
		}
		return err
	}},
	{34, func(_ runtime.Object, err *field.Error) *field.Error {
		if operator, ok := err.BadValue.(core.TolerationOperator); ok && err.Type == field.ErrorTypeNotSupported {
			return field.NotSupported(field.NewPath(err.Field), operator, []core.TolerationOperator{core.TolerationOpEqual, core.TolerationOpExists})
		}
		return err
	}},
}

var errStatefulSetUpdate = field.Forbidden(field.NewPath("spec"), "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', "+
	"'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")

func is[T runtime.Object](object runtime.Object) bool {
	_, ok := object.(T)
	return ok
}

func amendErrors(object runtime.Object, errs field.ErrorList) (amended field.ErrorList) {
	for _, err := range errs {
		for _, each := range amendments {
			if err != nil && backend.CurrentRelease() <= each.until {
				err = each.amend(object, err)
			}
		}
		if err != nil && !slices.Contains(amended, err) {
			amended = append(amended, err)
		}
	}
	return amended
}

// amendStorage has a resource validated as this process's release does.
func amendStorage(storage rest.Storage) {
	value := reflect.Indirect(reflect.ValueOf(storage))
	if backend.CurrentRelease() == backend.Latest || value.Kind() != reflect.Struct {
		return
	}
	// RBAC's storage wraps the one that validates.
	if inner := value.FieldByName("StandardStorage"); inner.IsValid() {
		amendStorage(inner.Interface().(rest.Storage))
	} else if inner := value.FieldByName("Store"); inner.IsValid() {
		store := inner.Interface().(*genericregistry.Store)
		if strategy, ok := store.CreateStrategy.(rest.DeclarativeValidationStrategy); ok {
			store.CreateStrategy = amendedCreate{store.CreateStrategy, amendedValidation{strategy}}
		}
		if strategy, ok := store.UpdateStrategy.(rest.DeclarativeValidationStrategy); ok {
			store.UpdateStrategy = amendedUpdate{store.UpdateStrategy, amendedValidation{strategy}}
		}
	}
}

// amendedValidation takes the last step of validation, which sees the errors of all the others.
type amendedValidation struct {
	rest.DeclarativeValidationStrategy
}

func (v amendedValidation) ValidateDeclaratively(ctx context.Context, object, old runtime.Object, errs field.ErrorList,
	verb operation.Type, config rest.DeclarativeValidationConfig,
) field.ErrorList {
	return amendErrors(object, v.DeclarativeValidationStrategy.ValidateDeclaratively(ctx, object, old, errs, verb, config))
}

type amendedCreate struct {
	rest.RESTCreateStrategy
	amendedValidation
}

type amendedUpdate struct {
	rest.RESTUpdateStrategy
	amendedValidation
}

// laterWarnings gives, for the start of a warning, the first release that has it.
var laterWarnings = map[string]backend.Release{
	`spec.trafficDistribution: "PreferClose" is deprecated`: 35,
	"spec.driver: driver names should be lowercase":         35,
	"spec.externalIPs is deprecated":                        36,
}

// amendedWarnings passes on to a request's recorder the warnings that this process's release gives.
type amendedWarnings struct{ request context.Context }

func (w amendedWarnings) AddWarning(agent, text string) {
	for start, since := range laterWarnings {
		if backend.CurrentRelease() < since && strings.HasPrefix(text, start) {
			return
		}
	}
	warning.AddWarning(w.request, agent, strings.ReplaceAll(text, laterMark, ""))
}
