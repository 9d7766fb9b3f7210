package run

import (
	"context"
	"maps"
	"slices"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// begin leaves the last step's objects to its record.
func (r *Runner) begin(step *record.Step) {
	for _, each := range r.touched {
		each.record = nil
	}
	r.touched = nil
	if step.Apply != nil && step.Apply.Strategy != "" {
		step.Strategy = step.Apply.Strategy
	}
}

// followNamed reads each object that the step names, before the step changes it.
func (r *Runner) followNamed(ctx context.Context) error {
	if apply := r.step.Apply; apply != nil {
		for _, manifest := range apply.Manifests() {
			each, err := r.follow(ctx, manifest.Ref(), true)
			if err != nil {
				return err
			}
			if !r.isAppliedAlready(each, manifest) {
				each.record.Manifest = manifest.Object
			}
		}
	}
	if expect := r.step.Expect; expect != nil {
		for _, name := range slices.Concat(slices.Sorted(maps.Keys(expect.Objects)), slices.Sorted(maps.Keys(expect.Outcomes)), slices.Sorted(maps.Keys(expect.Errors))) {
			if _, err := r.followName(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Runner) followName(ctx context.Context, name string) (*record.Object, error) {
	each, err := r.follow(ctx, r.ref(name), false)
	r.step.Named[name] = each.record
	return each.record, err
}

// ref resolves a name that loading has already checked.
func (r *Runner) ref(name string) scenario.Ref {
	ref, _ := r.scenario.Ref(name)
	return ref
}

// finish completes the record with the state of each object that the step touched.
func (r *Runner) finish(ctx context.Context) error {
	var expected map[string]scenario.ExpectedObject
	if r.step.Expect != nil {
		expected = r.step.Expect.Objects
	}
	// Admission changes some statuses with no request that anyone sees.
	for name := range expected {
		r.markStale(r.find(r.step.Named[name].ID))
	}
	r.markAllStale(r.terminating, nil)
	r.takeControllerWrites()
	// CRDs come first, since a change to one touches its objects.
	for _, crds := range []bool{true, false} {
		for _, each := range r.touched {
			if crds != (each.id.GroupKind() == object.CRDKind) {
				continue
			}
			if _, err := r.current(ctx, each); err != nil {
				return err
			}
		}
	}
	for _, each := range r.touched {
		kind := each.id.GroupKind().WithVersion(each.version)
		_, served := r.mapper.ByKind(kind)
		if each.live != nil {
			kind = each.live.GroupVersionKind()
		}
		each.hasLived = each.hasLived || each.live != nil || len(each.record.Writes) > 0
		each.record.After, each.record.Unserved = each.live, !served
		each.record.Schema, _ = r.schemaOf(ctx, kind)
		r.step.Objects = append(r.step.Objects, each.record)
	}
	for name, want := range expected {
		if err := r.readExpected(ctx, name, want); err != nil {
			return err
		}
	}
	return r.mapper.Err()
}

// readExpected reads an object in a version that has the fields which are expected of it.
func (r *Runner) readExpected(ctx context.Context, name string, want scenario.ExpectedObject) (err error) {
	named := r.step.Named[name]
	resource, _ := r.servedVersion(ctx, r.find(named.ID), func(schema *fieldmanager.Schema) bool {
		return content.Fits(want.Match, schema.Root()) && !slices.ContainsFunc(slices.AppendSeq(slices.Clone(want.Absent), maps.Keys(want.Owners)), func(path string) bool {
			_, err := schema.ParsePath(path)
			return err != nil
		})
	})
	state := record.State{Live: named.After, Schema: named.Schema}
	if state.Live != nil && state.Live.GroupVersionKind().Version != resource.Version {
		state.Schema, _ = r.schemaOf(ctx, named.ID.GroupKind().WithVersion(resource.Version))
		state.Live, err = r.get(ctx, named.ID, resource.Version)
	}
	r.step.Expected[name] = state
	return err
}
