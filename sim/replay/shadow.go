package replay

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/journal"
)

const checkFieldManager = "fake field manager"

// shadow serves a request. If it is a server-side apply on the real server, the
// fake field manager gets it too, and must predict the same conflicts and owners.
func (s *stage) shadow(ctx context.Context, request journal.Entry, serve func() journal.Entry) {
	patch, _ := request.Action.(clienttesting.PatchActionImpl)
	if s.backend.Name() != "envtest" || journal.Verb(request.Action) != "apply" || patch.Subresource != "" && patch.Subresource != "status" {
		serve()
		return
	}
	ref, _ := s.world.subjectOf(request)
	kind, known := s.world.schemaOf(ref.GroupVersionKind)
	live, err := s.world.get(ctx, ref)
	s.keep(err)
	reply := serve()

	sent := &unstructured.Unstructured{}
	if err != nil || !known || yaml.Unmarshal(patch.Patch, &sent.Object) != nil {
		return
	}
	fake := fieldmanager.New(kind)
	var predicted error
	if live != nil {
		predicted = fake.Load(live)
	}
	apply := fake.Apply
	if patch.Subresource == "status" {
		apply = fake.ApplyStatus
	}
	if predicted == nil {
		predicted = apply(sent, patch.PatchOptions.FieldManager, patch.PatchOptions.Force != nil && *patch.PatchOptions.Force)
	}
	if _, cannotConvert := errors.AsType[*fieldmanager.UnsupportedVersionError](predicted); cannotConvert {
		return
	}
	found, err := mispredictions(ref.String(), reply, fake.Live(), predicted)
	s.keep(err)
	for _, mismatch := range found {
		mismatch.Check = checkFieldManager
		s.report(mismatch)
	}
}

// mispredictions has the server as expected, and the fake as actual.
func mispredictions(object string, server journal.Entry, fake *unstructured.Unstructured, fakeErr error) ([]reports.Mismatch, error) {
	differ := func(expected, actual string) ([]reports.Mismatch, error) {
		if expected == actual {
			return nil, nil
		}
		return []reports.Mismatch{{Object: object, Expected: expected, Actual: actual}}, nil
	}
	if server.Refusal != nil {
		conflicts := fieldmanager.Conflicts(&apierrors.StatusError{ErrStatus: *server.Refusal})
		// Validation comes after the merge. Any other refusal may have come before it, and says nothing of conflicts.
		if len(conflicts) == 0 && server.Code != http.StatusUnprocessableEntity {
			return nil, nil
		}
		return differ(fmt.Sprint("conflicts ", conflicts), fmt.Sprint("conflicts ", fieldmanager.Conflicts(fakeErr)))
	}
	stored := server.Reply()
	if stored == nil {
		return nil, nil
	}
	if fakeErr != nil {
		return differ(noError, fakeErr.Error())
	}
	expected, serverErr := ownersByPath(stored)
	actual, err := ownersByPath(fake)
	return ownerDifferences(object, expected, actual), errors.Join(serverErr, err)
}

func ownersByPath(object *unstructured.Unstructured) (map[string]string, error) {
	fields, err := fieldmanager.Ownership(object)
	owners := make(map[string]string, len(fields))
	for _, field := range fields {
		owners[field.Path.String()] = listOf(field.Managers)
	}
	return owners, err
}
