package judge

import (
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/applysim/applysim/sim/journal"
)

// sentWrites are the subject's, refused ones and dry runs included.
func (o *Object) sentWrites() []journal.Entry {
	return slices.DeleteFunc(slices.Clone(o.Requests), func(request journal.Entry) bool { return !journal.IsWrite(request.Action) })
}

// refusal is the reply that best explains a failure. Real writes come before
// dry runs, and of dry runs the first, since later ones only probe its cause.
func (o *Object) refusal() *journal.Entry {
	refused := unresolvedRefusals(o.sentWrites())
	for _, isReal := range []bool{true, false} {
		for _, write := range slices.Backward(refused) {
			if !journal.IsDryRun(write.Action) && isRealRefusal(write) == isReal {
				return &write
			}
		}
		for _, write := range refused {
			if isReal && isRealRefusal(write) {
				return &write
			}
		}
	}
	return nil
}

// unresolvedRefusals leaves out each fault that the subject got past by sending the request
// again, and each on a dry run after which the server gave a refusal of its own.
func unresolvedRefusals(requests []journal.Entry) (refused []journal.Entry) {
	for i, request := range requests {
		overtaken := func(later journal.Entry) bool {
			dry := journal.IsDryRun(request.Action)
			return !later.Injected && (dry && isRealRefusal(later) ||
				later.Path == request.Path && journal.Verb(later.Action) == journal.Verb(request.Action) && journal.IsDryRun(later.Action) == dry)
		}
		if request.Refusal != nil && (!request.Injected || !slices.ContainsFunc(requests[i+1:], overtaken)) {
			refused = append(refused, request)
		}
	}
	return refused
}

// isRealRefusal is true of a refusal, unless it is one by which a tool merely learns whether an object exists.
func isRealRefusal(request journal.Entry) bool {
	status := request.Refusal
	switch {
	case status == nil:
		return false
	case status.Code == http.StatusNotFound:
		return status.Details == nil || status.Details.Name != journal.Name(request.Action) || status.Details.Kind == "namespaces" && request.Action.GetNamespace() != ""
	}
	return status.Reason != metav1.StatusReasonAlreadyExists
}

// endsRefused says whether the subject's last write was refused, or got no reply.
func (o *Object) endsRefused() bool {
	for _, write := range slices.Backward(o.sentWrites()) {
		if write.Refusal == nil || isRealRefusal(write) {
			return write.Code == 0 || write.Refusal != nil
		}
	}
	return false
}

// anyFailed says whether any of the requests was refused with no successful retry, or lost its reply.
func anyFailed(requests []journal.Entry) bool {
	return slices.ContainsFunc(unresolvedRefusals(requests), func(request journal.Entry) bool {
		return request.Injected || isRealRefusal(request) || journal.IsWrite(request.Action) && !journal.IsDryRun(request.Action)
	}) || slices.ContainsFunc(requests, func(request journal.Entry) bool { return request.Code == 0 && request.Fault != "" })
}
