package peers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/cli-utils/pkg/kstatus/polling"
	"sigs.k8s.io/cli-utils/pkg/kstatus/polling/aggregator"
	"sigs.k8s.io/cli-utils/pkg/kstatus/polling/event"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/cli-utils/pkg/object"

	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// Kstatus is the status poller of cli-utils. It only waits.
func Kstatus() subject.Subject {
	return subject.Subject{
		Name: "kstatus", Version: versionOf("sigs.k8s.io/cli-utils"),
		Features: []scenario.Feature{scenario.FeatureReason, scenario.FeatureWaitDeleted, scenario.FeatureWaitAnyKind},
		Waiter:   subject.WaiterFunc(kstatusWait),
	}
}

func kstatusWait(ctx context.Context, request subject.WaitRequest) error {
	connected, err := connect(request.Cluster)
	if err != nil {
		return err
	}
	var objects object.ObjMetadataSet
	statuses := map[object.ObjMetadata]*event.ResourceStatus{}
	for _, target := range request.Objects {
		id := object.ObjMetadata{GroupKind: target.GroupKind(), Namespace: target.Namespace, Name: target.Name}
		objects, statuses[id] = append(objects, id), &event.ResourceStatus{Identifier: id, Status: status.UnknownStatus}
	}
	desired := status.CurrentStatus
	if request.Deleted {
		desired = status.NotFoundStatus
	}

	ctx, stop := context.WithCancel(ctx)
	events := polling.NewStatusPoller(connected, connected.RESTMapper(), polling.Options{}).Poll(ctx, objects, polling.PollOptions{PollInterval: pollInterval})
	defer func() {
		// The poller ends only if someone listens.
		stop()
		for range events {
		}
	}()
	for update := range events {
		if update.Type == event.ErrorEvent {
			return update.Error
		}
		if update.Type != event.ResourceUpdateEvent {
			continue
		}
		statuses[update.Resource.Identifier] = update.Resource
		switch aggregator.AggregateStatus(slices.Collect(maps.Values(statuses)), desired) {
		case desired:
			return nil
		case status.FailedStatus:
			return fmt.Errorf("%s/%s: %s", update.Resource.Identifier.GroupKind.Kind, update.Resource.Identifier.Name, update.Resource.Message)
		}
	}
	return cmp.Or(ctx.Err(), errors.New("the poller stopped"))
}
