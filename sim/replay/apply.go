package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

const (
	inventoryName = "applysim-inventory"
	ownerName     = "applysim-owner"
)

// history is what the subject has been asked to make of one object.
type history struct {
	manifests []*unstructured.Unstructured
	// uid is that of the object when the subject last applied it with success.
	uid types.UID
	// stored is the last manifest that the subject applied with success, until a step prunes the object.
	stored *unstructured.Unstructured
}

// applied is one apply step, done and not yet judged.
type applied struct {
	*scenario.Apply
	answer
	strategy    scenario.Strategy
	objects     []*evidence
	failures    []diagnosed
	faultStruck bool
}

func (s *stage) apply(ctx context.Context, step *scenario.Apply) error {
	if standsIn(s.options.Subject, s.Scenario, s.current.Step) {
		return s.applyInSubjectsPlace(ctx, step)
	}
	result := &applied{Apply: step, strategy: cmp.Or(step.Strategy, s.Strategy)}
	doomed, err := s.doomedFields(ctx, step)
	if err != nil {
		return err
	}
	mutable, err := s.mutableChanges(ctx, step)
	if err != nil {
		return err
	}
	claims, answered, err := s.callApplier(ctx, result)
	s.recordRequests(result.entries)
	if !answered {
		return err
	}
	result.faultStruck = s.disarm()
	if err := s.judge(ctx, result, claims); err != nil {
		return err
	}
	s.recordApply(result)

	s.expectErrors(result.failures)
	s.expectOutcomes(result)
	s.expectExplanation(result.answer)
	s.expectObjects()
	s.checkWord(result)
	s.checkOthersFields(ctx, result, doomed)
	if err := errors.Join(s.checkDeletes(ctx, result, mutable), s.checkDryRun(ctx, result)); err != nil {
		return err
	}
	s.remember(result)
	return s.checkRepeat(ctx, result)
}

func (s *stage) callApplier(ctx context.Context, result *applied) (claims []subject.Claim, answered bool, err error) {
	request := subject.ApplyRequest{
		Strategy: result.strategy, FieldManager: s.options.Subject.Manager(),
		Force: result.Force, Recreate: result.OnImmutable == scenario.Recreate, AllowDataLoss: result.AllowDataLoss,
		Prune: result.Prune, DryRun: result.DryRun, CreateNamespace: result.CreateNamespace,
	}
	if slices.ContainsFunc(s.Scenario.Steps, func(step scenario.Step) bool { return step.Apply != nil && step.Apply.Prune }) {
		request.Inventory = inventoryName
	}
	if result.strategy == scenario.Reconcile {
		if request.Owner, err = s.ensureOwner(ctx); err != nil {
			return nil, false, err
		}
	}
	earlier := s.earlier(result.Apply)
	// Atomic, because a subject that was given up on may still return.
	var lastClaims atomic.Pointer[[]subject.Claim]
	result.answer, answered, err = s.callSubject(ctx, call{run: func(ctx context.Context, cluster subject.Cluster) error {
		own := request
		own.Cluster, own.Owner = cluster, request.Owner.DeepCopy()
		for _, manifest := range result.Manifests() {
			own.Objects = append(own.Objects, manifest.Object.DeepCopy())
		}
		for _, manifest := range earlier {
			own.Earlier = append(own.Earlier, manifest.DeepCopy())
		}
		claims, err := s.options.Subject.Applier.Apply(ctx, own)
		if ctx.Err() == nil {
			lastClaims.Store(&claims)
		}
		return err
	}})
	if !answered {
		return nil, false, err
	}
	if stored := lastClaims.Load(); stored != nil {
		claims = *stored
	}
	err = s.settle(ctx)
	return claims, err == nil, err
}

// earlier lists the manifests that are stored, and that the step does not name.
func (s *stage) earlier(step *scenario.Apply) []*unstructured.Unstructured {
	named := map[id]bool{}
	for _, manifest := range step.Manifests() {
		named[s.world.identify(manifest.Ref())] = true
	}
	var manifests []*unstructured.Unstructured
	for _, object := range sortedIDs(s.applied) {
		if stored := s.applied[object].stored; stored != nil && !named[object] {
			manifests = append(manifests, stored)
		}
	}
	return manifests
}

// ensureOwner makes the object that reconciled ones belong to. Being cluster-scoped, it can own any other.
func (s *stage) ensureOwner(ctx context.Context) (owner *unstructured.Unstructured, err error) {
	if s.owner == nil {
		roles := schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "clusterroles"}
		owner = &unstructured.Unstructured{}
		owner.SetGroupVersionKind(roles.GroupVersion().WithKind("ClusterRole"))
		owner.SetName(ownerName)
		s.owner, err = s.editor.Resource(roles).Create(ctx, owner, metav1.CreateOptions{FieldManager: "applysim"})
	}
	return s.owner, err
}

func (s *stage) applyInSubjectsPlace(ctx context.Context, step *scenario.Apply) error {
	for _, manifest := range step.Manifests() {
		status, err := s.write(ctx, manifest.Ref(), scenario.Edit{Manager: s.options.Subject.Manager(), Apply: manifest.Object.Object, Force: true})
		if err != nil {
			return err
		}
		if status != nil {
			return unsupportedError{fmt.Errorf("%s has no applier, and a plain apply of %s is refused: %s", s.options.Subject.Name, manifest.Ref(), status.Message)}
		}
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	for _, manifest := range step.Manifests() {
		if object := s.world.identify(manifest.Ref()); s.world.objects[object] != nil {
			s.applied[object] = &history{uid: s.world.objects[object].GetUID(), stored: manifest.Object}
		}
	}
	return nil
}

// judge gathers the evidence, and finds each object's outcome and each failure's cause.
func (s *stage) judge(ctx context.Context, result *applied, claims []subject.Claim) (err error) {
	if result.objects, err = s.gather(ctx, result, claims); err != nil {
		return err
	}
	forced := func(e *evidence) bool { return replacementOf(e.manifest, result.strategy) == scenario.ForceReplace }
	decideOutcomes(result.objects, stepFacts{
		failed: result.word != nil, dryRun: result.DryRun,
		forcesReplace: func(e *evidence) bool { return forced(e) && e.claim != scenario.Configured },
		mustRecreate: func(e *evidence) bool {
			if result.OnImmutable != scenario.Recreate && !forced(e) {
				return false
			}
			immutable, failure := s.meetsImmutable(ctx, result, e)
			err = cmp.Or(err, failure)
			return immutable
		},
	})
	for _, e := range result.objects {
		if e.outcome != scenario.Failed || err != nil {
			continue
		}
		var failure diagnosed
		switch refusal := e.refusal(); {
		case e.after != nil && e.after.GetDeletionTimestamp() != nil:
			// Whatever was refused on the way, it is the wait for the deletion that failed.
		case refusal != nil && refusal.Injected:
			failure, err = s.diagnose(ctx, e.id, nil, *refusal.Refusal)
		case refusal != nil:
			failure, err = s.diagnose(ctx, e.id, e.manifest, *refusal.Refusal)
		case e.manifest != nil && (e.claim == scenario.Failed || s.askedAbout(result.entries, e.id)):
			// A subject that neither asked about the object nor named it may just be broken, and gets no credit for a refusal.
			failure, err = s.foreseeFailure(ctx, result, e)
		}
		if failure.Class == "" {
			failure = diagnosed{id: e.id, Refusal: reports.Refusal{Object: e.id.String(), Class: string(scenario.ClassOther), Message: result.word.Error()}}
		}
		result.failures = append(result.failures, failure)
	}
	if result.word != nil && len(result.failures) == 0 {
		result.failures = []diagnosed{{Refusal: reports.Refusal{Class: string(scenario.ClassOther), Message: result.word.Error()}}}
	}
	return err
}

// meetsImmutable asks the subject's own dry runs first, since only they show what its strategy would take away.
func (s *stage) meetsImmutable(ctx context.Context, result *applied, e *evidence) (bool, error) {
	for _, write := range e.writes {
		if write.Refusal == nil || write.Injected || write.Code != http.StatusUnprocessableEntity {
			continue
		}
		found, err := s.diagnose(ctx, e.id, e.manifest, *write.Refusal)
		if err != nil || found.Class == string(scenario.ClassImmutable) && s.asksToChange(result, e, found.Fields) {
			return err == nil, err
		}
	}
	foreseen, err := s.foreseeFailure(ctx, result, e)
	return foreseen.Class == string(scenario.ClassImmutable), err
}

// asksToChange says whether the manifest sets or drops anything in the fields, or anything at all if there are none.
func (s *stage) asksToChange(result *applied, e *evidence, fields []string) bool {
	var earlier []*unstructured.Unstructured
	if past := s.applied[e.id]; past != nil {
		earlier = slices.Clone(past.manifests)
	}
	if replacementOf(e.manifest, result.strategy) != "" {
		earlier = append(earlier, e.before)
	}
	changes := slices.Clone(e.unstored)
	for _, manifest := range earlier {
		for _, dropped := range content.Unstored(content.Asked(manifest), content.Asked(e.manifest), s.world.shapeOf(e.manifest)) {
			if dropped.Actual == content.Absent || strings.HasPrefix(dropped.Actual, "[") || dropped.Actual == "null" {
				changes = append(changes, dropped)
			}
		}
	}
	return slices.ContainsFunc(changes, func(change content.Difference) bool {
		return len(fields) == 0 || slices.ContainsFunc(fields, func(field string) bool {
			return content.Overlap(content.Skeleton(field), content.Skeleton(change.Path))
		})
	})
}

// foreseeFailure has an empty class if the server would accept the manifest.
func (s *stage) foreseeFailure(ctx context.Context, result *applied, e *evidence) (diagnosed, error) {
	status, err := s.foresee(ctx, e.manifest, e.after, result.strategy, result.Force)
	if status == nil {
		return diagnosed{}, err
	}
	return s.diagnose(ctx, e.id, e.manifest, *status)
}

// gather lists the step's own objects in order, then any other that the subject wrote or spoke of.
func (s *stage) gather(ctx context.Context, result *applied, claims []subject.Claim) ([]*evidence, error) {
	var objects []*evidence
	known := map[id]*evidence{}
	about := func(object id) *evidence {
		if known[object] == nil {
			known[object] = &evidence{
				id: object, before: s.current.before[object], after: s.world.objects[object],
				written: s.current.written[object], deleted: s.current.deleted[object],
			}
			objects = append(objects, known[object])
		}
		return known[object]
	}
	for _, manifest := range result.Manifests() {
		about(s.world.identify(manifest.Ref())).manifest = manifest.Object
	}
	for _, object := range sortedIDs(s.current.written) {
		about(object)
	}
	for _, entry := range result.entries {
		if ref, named := s.world.subjectOf(entry); named && journal.IsWrite(entry.Action) {
			e := about(s.world.identify(ref))
			e.writes = append(e.writes, entry)
		}
	}
	for _, e := range objects {
		e.recallIfCollected()
	}
	for _, claim := range claims {
		about(s.claimed(claim.Object, result)).claim = claim.Outcome
	}
	// Where success need not mean stored, a subject that names its failures is believed about the rest.
	believed := !s.enforces(scenario.SuccessMeansStored) && !result.DryRun && (result.word == nil || len(claims) > 0)
	for _, e := range objects {
		if e.manifest == nil || believed && e.claim == "" {
			continue
		}
		var err error
		if e.unstored, err = s.unstored(ctx, e.manifest, e.after); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// claimed identifies an object as a subject names it, which may be without a version, or with a namespace for a kind that nobody knows.
func (s *stage) claimed(ref scenario.Ref, result *applied) id {
	exact := id{ref.Group, ref.Kind, ref.Namespace, ref.Name}
	if _, tracked := s.world.versions[exact]; tracked {
		return exact
	}
	for _, manifest := range result.Manifests() {
		if own := manifest.Ref(); own.GroupKind() == ref.GroupKind() && own.Name == ref.Name &&
			cmp.Or(own.Namespace, scenario.DefaultNamespace) == cmp.Or(ref.Namespace, scenario.DefaultNamespace) {
			return s.world.identify(own)
		}
	}
	return exact
}

func (s *stage) recordApply(result *applied) {
	record := s.current.record
	record.Outcomes = map[string]string{}
	for _, e := range result.objects {
		if e.manifest != nil || s.applied[e.id] != nil && e.outcome != scenario.Unchanged {
			record.Outcomes[e.id.String()] = string(e.outcome)
		}
	}
	for _, failure := range result.failures {
		record.Errors = append(record.Errors, failure.Refusal)
	}
}

func (s *stage) remember(result *applied) {
	if result.Prune && !result.DryRun && result.word == nil {
		for _, past := range s.applied {
			past.stored = nil
		}
	}
	for _, e := range result.objects {
		if e.written && e.after != nil && !sameUID(e.before, e.after) {
			s.createdBySubject[string(e.after.GetUID())] = true
		}
		if e.manifest == nil || result.DryRun {
			continue
		}
		if s.applied[e.id] == nil {
			s.applied[e.id] = &history{}
		}
		s.applied[e.id].manifests = append(s.applied[e.id].manifests, e.manifest)
		if len(e.unstored) == 0 {
			s.applied[e.id].stored = e.manifest
		}
		if e.after != nil && (e.written || e.outcome == scenario.Unchanged) {
			s.applied[e.id].uid = e.after.GetUID()
		}
	}
}

// replacementOf is the way in which an object is replaced whole, by strategy or by annotation, or "" if it is merged.
func replacementOf(manifest *unstructured.Unstructured, strategy scenario.Strategy) scenario.Strategy {
	annotations := manifest.GetAnnotations()
	switch {
	case annotations["pipecd.dev/force-sync-by-replace"] == "enabled" || strategy == scenario.ForceReplace:
		return scenario.ForceReplace
	case annotations["pipecd.dev/sync-by-replace"] == "enabled" || strategy == scenario.Replace:
		return scenario.Replace
	}
	return ""
}
