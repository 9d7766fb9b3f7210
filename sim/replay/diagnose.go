package replay

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

const (
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	// etcdLimit is etcd's default for a request. The server passes its refusal on as a bare 500.
	etcdLimit = 1536 << 10
)

// diagnosed is a failure of one object, or of a whole step.
type diagnosed struct {
	reports.Refusal
	id       id
	manifest *unstructured.Unstructured
	// uncreatable means that the manifest is invalid even where nothing exists.
	uncreatable bool
}

// classify reads what a status shows by itself. It cannot tell immutable from invalid.
func classify(status metav1.Status) reports.Refusal {
	refusal := reports.Refusal{Class: string(scenario.ClassOther), Message: status.Message}
	tooLong := false
	for _, cause := range causesOf(status) {
		field := content.Field(cause.Field)
		if cause.Type == metav1.CauseTypeFieldManagerConflict {
			field = cause.Field
		}
		tooLong = tooLong || cause.Type == metav1.CauseTypeTooLong && slices.Contains([]string{".", ".data", ".metadata.annotations"}, field)
		if field != "." && field != ".<nil>" {
			refusal.Fields = append(refusal.Fields, field)
		}
	}
	slices.Sort(refusal.Fields)
	refusal.Fields = slices.Compact(refusal.Fields)
	for _, conflict := range fieldmanager.Conflicts(&apierrors.StatusError{ErrStatus: status}) {
		refusal.Conflicts = append(refusal.Conflicts, reports.Conflict(conflict))
	}
	switch {
	case tooLong || status.Code == http.StatusRequestEntityTooLarge:
		refusal.Class = string(scenario.ClassTooLarge)
	case status.Code == http.StatusConflict:
		refusal.Class = string(scenario.ClassConflict)
	case status.Code == http.StatusNotFound:
		refusal.Class = string(scenario.ClassNotFound)
	case status.Code == http.StatusBadRequest || status.Code == http.StatusUnprocessableEntity:
		refusal.Class = string(scenario.ClassInvalid)
	}
	if status.Code == http.StatusBadRequest {
		// Strict decoding names its fields only in the message. They adorn the class, and never decide it.
		for _, found := range undecodedField.FindAllStringSubmatch(status.Message, -1) {
			refusal.Fields = append(refusal.Fields, content.Field(found[1]))
		}
	}
	return refusal
}

var undecodedField = regexp.MustCompile(`(?:unknown|duplicate) field "([^"]+)"`)

func causesOf(status metav1.Status) []metav1.StatusCause {
	if status.Details == nil {
		return nil
	}
	return status.Details.Causes
}

// diagnose finds out why the server refused a manifest. Its wording changes
// between releases, so dry runs decide: see "Error classes" in docs/scenarios.md.
func (s *stage) diagnose(ctx context.Context, object id, manifest *unstructured.Unstructured, status metav1.Status) (diagnosed, error) {
	found := diagnosed{Refusal: classify(status), id: object, manifest: manifest}
	found.Object = object.String()
	if manifest == nil || found.Class != string(scenario.ClassInvalid) && status.Code != http.StatusInternalServerError {
		return found, nil
	}
	probe, known := s.prober(manifest, s.world.objects[object])
	if !known {
		return found, nil
	}
	created, err := probe.create(ctx)
	if err != nil {
		return found, err
	}
	if created.refusal != nil {
		if alone := classify(*created.refusal); alone.Class == string(scenario.ClassInvalid) || alone.Class == string(scenario.ClassTooLarge) {
			found.Refusal, found.uncreatable = alone, true
			found.Object = object.String()
			return found, nil
		}
	}
	if status.Code == http.StatusInternalServerError {
		found.Class = string(s.classOfServerError(probe.manifest))
		return found, nil
	}
	if probe.live == nil {
		if s.current.before[object] != nil && created.refusal == nil {
			// The subject deleted the old object over this refusal, and a new one would do.
			found.Class = string(scenario.ClassImmutable)
		}
		return found, nil
	}
	replaced, err := probe.replace(ctx)
	if err != nil {
		return found, err
	}
	if fixed, ok := immutableFields(found.Refusal, replaced.refusal); ok {
		found.Class, found.Fields = string(scenario.ClassImmutable), fixed
	} else {
		found.Leftover = true
	}
	return found, nil
}

// immutableFields are those for which both a write and a whole replacement were refused.
func immutableFields(write reports.Refusal, replacement *metav1.Status) ([]string, bool) {
	if replacement == nil || replacement.Code != http.StatusUnprocessableEntity {
		return nil, false
	}
	also := classify(*replacement).Fields
	both := slices.DeleteFunc(slices.Clone(write.Fields), func(field string) bool { return !slices.Contains(also, field) })
	// A rule on the whole object names no field.
	return both, len(both) > 0 || len(write.Fields) == 0 && len(also) == 0
}

// classOfServerError sees through the two 500s that are the manifest's fault.
func (s *stage) classOfServerError(manifest *unstructured.Unstructured) scenario.Class {
	if len(content.Render(manifest.Object)) > etcdLimit {
		return scenario.ClassTooLarge
	}
	if kind, known := s.world.schemaOf(manifest.GroupVersionKind()); known {
		if fieldmanager.New(kind).Apply(manifest, "probe", true) != nil {
			return scenario.ClassInvalid
		}
	}
	return scenario.ClassOther
}

// foresee asks what the server would say to a manifest that the subject never sent, or nil if it would accept it.
func (s *stage) foresee(ctx context.Context, manifest, live *unstructured.Unstructured, strategy scenario.Strategy, force bool) (*metav1.Status, error) {
	probe, known := s.prober(manifest, live)
	if !known {
		return unknownKind(scenario.Manifest{Object: manifest}.Ref()), nil
	}
	if recorded, _ := json.Marshal(manifest.Object); strategy == scenario.ClientSide && len(recorded) > apivalidation.TotalAnnotationSizeLimitB {
		probe.manifest.SetAnnotations(map[string]string{lastApplied: string(recorded)})
	}
	reply, err := probe.apply(ctx, force || strategy != scenario.ServerSide)
	return reply.refusal, err
}

// diagnoseEdit takes a patch for the manifest that it would make of the live object, as near as a merge can tell.
func (s *stage) diagnoseEdit(ctx context.Context, edit scenario.Edit, status metav1.Status) (diagnosed, error) {
	object := s.world.identify(edit.Target())
	var manifest *unstructured.Unstructured
	switch live := s.world.objects[object]; {
	case edit.Subresource != "":
	case edit.Apply != nil:
		manifest = &unstructured.Unstructured{Object: edit.Apply}
	case edit.Patch != nil && live != nil:
		manifest = patched(live, edit.Patch)
	}
	return s.diagnose(ctx, object, manifest, status)
}

// patched returns nil if the patch does not apply.
func patched(live *unstructured.Unstructured, patch scenario.Content) *unstructured.Unstructured {
	original, changes := []byte(content.Render(live.Object)), []byte(content.Render(patch))
	merged, err := jsonpatch.MergePatch(original, changes)
	if typed, unknown := scheme.Scheme.New(live.GroupVersionKind()); unknown == nil {
		merged, err = strategicpatch.StrategicMergePatch(original, changes, typed)
	}
	result := &unstructured.Unstructured{}
	if err != nil || result.UnmarshalJSON(merged) != nil {
		return nil
	}
	return result
}
