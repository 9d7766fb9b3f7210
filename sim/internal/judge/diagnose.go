package judge

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// etcdLimit is etcd's default for a request. The server passes its refusal on as a bare 500.
const etcdLimit = 1536 << 10

// A Failure is that of one object, or of a whole step.
type Failure struct {
	reports.Refusal
	// Met says that the cluster gave the subject a cause to fail. Any other failure is the subject's own.
	Met bool

	of       *Object
	manifest *unstructured.Unstructured
	// status is the server's refusal, or empty if it gave none.
	status metav1.Status
	// invalidAlone means that the manifest is invalid even where nothing exists, and malformed that its schema shows that.
	invalidAlone, malformed bool
}

func (f *Failure) is(class scenario.Class) bool { return f != nil && f.Class == string(class) }

// obstacleOf is what stood in the way of an object in a step that failed, or nil. An empty class is one that the server did not give.
func (s *step) obstacleOf(o *Object) *Failure {
	refusal := o.refusal()
	switch {
	case object.IsTerminating(o.After):
		// Whatever was refused on the way, it is the wait for the deletion that failed.
		return &Failure{Met: o.Asked}
	case o.Outcome == scenario.Failed && refusal != nil && (refusal.Injected || o.Manifest == nil):
		return &Failure{Refusal: classify(*refusal.Refusal), Met: true, status: *refusal.Refusal}
	case o.Manifest == nil:
		return nil
	case refusal != nil && !refusal.Injected && (o.Outcome == scenario.Failed || len(o.Unstored) > 0 || o.LastWrite() < 0 || o.Change == scenario.Unchanged):
		return new(s.diagnose(o, o.Manifest, *refusal.Refusal))
	case o.Strategy == "":
		return &Failure{Met: true}
	case len(o.Requests) > 0 && anyFailed(o.Requests[len(o.Requests)-1:]):
		return &Failure{Met: true}
	case o.ID.GroupKind() == object.CRDKind && o.After != nil && object.WhyNotServed(o.After) != "":
		return &Failure{Met: o.Asked}
	}
	if len(o.Unstored) > 0 {
		if predicted := s.predictFailure(o); predicted != nil {
			// Discovery and OpenAPI show a tool an unknown kind and a malformed manifest, with no request about the object.
			predicted.Met = (o.Asked || o.Unserved || predicted.malformed) && s.errorIsAbout(o, predicted.Message)
			return predicted
		}
	}
	if o.LastWrite() < 0 && o.After != nil && s.isControlledByAnother(o) {
		return &Failure{Met: o.Asked}
	}
	return nil
}

// errorIsAbout says whether the subject's error names an object, or ends as the server's refusal of it does.
func (s *step) errorIsAbout(o *Object, refusal string) bool {
	signs := []string{o.ID.Kind, strconv.Quote(o.ID.Name), "/" + o.ID.Name, refusal[strings.LastIndex(refusal, ": ")+1:]}
	return slices.ContainsFunc(signs, func(sign string) bool { return sign != "" && strings.Contains(s.Call.Err.Error(), sign) })
}

func (s *step) isControlledByAnother(o *Object) bool {
	return metav1.GetControllerOfNoCopy(o.After) != nil && !s.isSubjects(o, len(o.Writes), object.PathOf("metadata", "ownerReferences"), o.After)
}

// failureOf gives an object, or with nil the step, its failure. A subject that cannot have met the obstacle gets no credit for it.
func (s *step) failureOf(o *Object) Failure {
	var failure Failure
	// A tool may refuse to write over what it has read: another tool's object, say, or a list that it cannot merge.
	refusesToWrite := func(o *Object) bool {
		return o != nil && len(o.Requests) > 0 && o.LastWrite() < 0 && o.After != nil && (len(o.Unstored) > 0 || o.IsBookkeeping) && s.errorIsAbout(o, "")
	}
	if o != nil && o.Obstacle != nil && o.Obstacle.Met {
		failure = *o.Obstacle
	} else {
		failure.Met = refusesToWrite(o) || anyFailed(s.Call.Requests) || slices.ContainsFunc(s.objects, func(o *Object) bool { return o.IsBookkeeping && refusesToWrite(o) })
	}
	if failure.status.Code == 0 {
		failure.status = s.lastRefusal(o)
	}
	if failure.Class == "" {
		failure.Class, failure.Message = string(scenario.ClassOther), s.Call.Err.Error()
	}
	if failure.of = o; o != nil {
		failure.Object = o.ID.String()
	}
	return failure
}

// lastRefusal is for a subject that was refused a read, or a write that is not the object's own.
func (s *step) lastRefusal(o *Object) metav1.Status {
	requests := s.Call.Requests
	if o != nil {
		requests = slices.Concat(requests, o.Requests)
	}
	for _, request := range slices.Backward(unresolvedRefusals(requests)) {
		if isRealRefusal(request) {
			return *request.Refusal
		}
	}
	return metav1.Status{}
}

func mergeFailure(err error) Failure {
	failure := Failure{Refusal: reports.Refusal{Class: string(scenario.ClassInvalid), Message: err.Error()}, Met: true}
	if conflict, ok := errors.AsType[*subject.MergeConflictError](err); ok {
		failure.Class, failure.Fields = string(scenario.ClassConflict), conflict.Fields
	}
	return failure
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
func (s *step) diagnose(o *Object, manifest *unstructured.Unstructured, status metav1.Status) Failure {
	found := Failure{Refusal: classify(status), Met: true, manifest: manifest, status: status}
	if manifest == nil || !found.is(scenario.ClassInvalid) && status.Code != http.StatusInternalServerError {
		return found
	}
	created := s.tryCreate(o, manifest)
	if created.Refusal != nil {
		if alone := (Failure{Refusal: classify(*created.Refusal)}); alone.is(scenario.ClassInvalid) || alone.is(scenario.ClassTooLarge) {
			found.Refusal, found.invalidAlone, found.malformed = alone.Refusal, true, created.Refusal.Code == http.StatusBadRequest
			return found
		}
	}
	switch {
	case status.Code == http.StatusInternalServerError && len(content.Render(content.Of(manifest))) > etcdLimit:
		found.Class = string(scenario.ClassTooLarge)
	case status.Code == http.StatusInternalServerError:
		// Server-side apply answers so to what its schema cannot hold, such as a repeated key.
		if fieldmanager.New(o.Schema).Apply(&unstructured.Unstructured{Object: content.Of(manifest)}, "probe", true) != nil {
			found.Class, found.malformed = string(scenario.ClassInvalid), true
		}
	case o.After == nil && o.found != nil && created.Refusal == nil:
		// The subject deleted the old object over this refusal, and a new one would do.
		found.Class = string(scenario.ClassImmutable)
	case o.After != nil:
		if fixed, ok := immutableFields(found.Refusal, s.ask(o, record.Replace, content.Of(manifest)).Refusal); ok {
			found.Class, found.Fields = string(scenario.ClassImmutable), fixed
		} else {
			found.Leftover = true
		}
	}
	return found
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

// tryCreate keeps a Service's own node ports from being refused as taken.
func (s *step) tryCreate(o *Object, manifest *unstructured.Unstructured) record.Answer {
	if o.After != nil && o.ID.Group == "" && o.ID.Kind == "Service" {
		var held []int64
		content.EachNodePort(o.After, func(_ map[string]any, _ string, port int64) { held = append(held, port) })
		manifest = manifest.DeepCopy()
		content.EachNodePort(manifest, func(fields map[string]any, key string, port int64) {
			if slices.Contains(held, port) {
				delete(fields, key)
			}
		})
	}
	return s.ask(o, record.Create, content.Of(manifest))
}

// predictFailure is the failure that the server would give a manifest which the subject did not send, or nil if it would accept it.
func (s *step) predictFailure(o *Object) *Failure {
	sent, verb := o.Manifest, record.ForceApply
	if s.Strategy == scenario.ServerSide && !s.Apply.Force {
		verb = record.Apply
	}
	if recorded := content.Render(sent.Object); s.Strategy == scenario.ClientSide && len(recorded) > apivalidation.TotalAnnotationSizeLimitB {
		sent = sent.DeepCopy()
		sent.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: recorded})
	}
	if refusal := s.ask(o, verb, content.Of(sent)).Refusal; refusal != nil {
		return new(s.diagnose(o, o.Manifest, *refusal))
	}
	return nil
}

// meetsImmutable asks the subject's own dry runs first, since only they show what its strategy would take away.
func (s *step) meetsImmutable(o *Object) bool {
	return slices.ContainsFunc(o.sentWrites(), func(write journal.Entry) bool {
		if write.Injected || write.Code != http.StatusUnprocessableEntity {
			return false
		}
		found := s.diagnose(o, o.Manifest, *write.Refusal)
		return found.is(scenario.ClassImmutable) && o.asksToChange(found.Fields)
	}) || s.predictFailure(o).is(scenario.ClassImmutable)
}

// asksToChange says whether the manifest sets or drops anything in the fields, or anything at all if there are none.
func (o *Object) asksToChange(fields []string) bool {
	changes, earlier := slices.Clone(o.Unstored), slices.Clone(o.History.Manifests)
	if o.isReplaced() {
		earlier = append(earlier, o.found)
	}
	for _, manifest := range earlier {
		for _, dropped := range content.Unstored(content.Asked(manifest), content.Asked(o.Manifest), o.Schema.Root()) {
			if dropped.Actual == content.Absent || strings.HasPrefix(dropped.Actual, "[") || dropped.Actual == "null" {
				changes = append(changes, dropped)
			}
		}
	}
	return slices.ContainsFunc(changes, func(change content.Difference) bool {
		return len(fields) == 0 || slices.ContainsFunc(fields, func(field string) bool { return content.Touches(change.Path, field) })
	})
}

// provides says whether the step itself brings the namespace or the CRD whose absence got an object refused.
func (s *step) provides(o *Object, refusal metav1.Status) bool {
	lacksNamespace := refusal.Code == http.StatusNotFound && !o.Unserved
	return lacksNamespace && s.Apply.CreateNamespace || slices.ContainsFunc(s.objects, func(other *Object) bool {
		return other.Manifest != nil && (lacksNamespace && other.ID.GroupKind() == object.NamespaceKind && other.ID.Name == o.ID.Namespace ||
			o.Unserved && other.ID.GroupKind() == object.CRDKind && object.DefinedBy(other.Manifest) == o.ID.GroupKind())
	})
}

// diagnoseEdit takes a patch for the manifest that it would make of the live object, as near as a merge can tell.
func (s *step) diagnoseEdit(edit record.RefusedEdit) Failure {
	o := s.objects[slices.IndexFunc(s.objects, func(o *Object) bool { return o.Object == edit.Target })]
	var manifest *unstructured.Unstructured
	switch {
	case edit.Subresource != "":
	case edit.Apply != nil:
		manifest = &unstructured.Unstructured{Object: edit.Apply}
	case edit.Patch != nil && o.After != nil:
		manifest = content.Patched(o.After, types.StrategicMergePatchType, []byte(content.Render(edit.Patch)))
	}
	failure := s.diagnose(o, manifest, edit.Refusal)
	failure.Object, failure.of = o.ID.String(), o
	return failure
}
