package selfcheck

import (
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
)

// Mispredictions gives a server-side apply to the fake field manager, which must predict the same conflicts and owners as the server.
func Mispredictions(apply record.ServerSideApply) ([]reports.Mismatch, error) {
	patch, _ := apply.Action.(clienttesting.PatchActionImpl)
	sent := &unstructured.Unstructured{}
	if patch.Subresource != "" && patch.Subresource != "status" || yaml.Unmarshal(patch.Patch, &sent.Object) != nil {
		return nil, nil
	}
	fake := fieldmanager.New(apply.Schema)
	var predicted error
	if apply.Live != nil {
		predicted = fake.Load(apply.Live)
	}
	send := fake.Apply
	if patch.Subresource == "status" {
		send = fake.ApplyStatus
	}
	if predicted == nil {
		predicted = send(sent, patch.PatchOptions.FieldManager, patch.PatchOptions.Force != nil && *patch.PatchOptions.Force)
	}
	if _, cannotConvert := errors.AsType[*fieldmanager.UnsupportedVersionError](predicted); cannotConvert {
		return nil, nil
	}
	return compare(apply.Object.String(), apply.Entry, fake.Live(), predicted)
}

// compare has the server as expected, and the fake as actual.
func compare(object string, server journal.Entry, fake *unstructured.Unstructured, fakeErr error) ([]reports.Mismatch, error) {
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
		return differ("no error", fakeErr.Error())
	}
	expected, serverErr := ownersByPath(stored)
	actual, err := ownersByPath(fake)
	return ownerDifferences(object, expected, actual), errors.Join(serverErr, err)
}

func ownersByPath(object *unstructured.Unstructured) (map[string]string, error) {
	fields, err := fieldmanager.Ownership(object)
	owners := make(map[string]string, len(fields))
	for _, field := range fields {
		owners[field.Path.String()] = content.Set(field.Managers)
	}
	return owners, err
}
