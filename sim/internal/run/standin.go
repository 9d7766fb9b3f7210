package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	reviewv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// standIns answer the calls to a scenario's webhooks. The server calls while the runner waits for a reply, so they have a mutex of their own.
type standIns struct {
	clock clock.PassiveClock

	mutex     sync.Mutex
	all       []*standIn
	mutations []record.Mutation
	// err is the first patch that could not be applied.
	err error
}

type standIn struct {
	record.Webhook
	began time.Time
	ended bool
}

// add returns the path at which the stand-in answers.
func (s *standIns) add(hook *scenario.Webhook, line int) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.all = append(s.all, &standIn{Webhook: record.Webhook{Webhook: hook, Line: line}, began: s.clock.Now()})
	return fmt.Sprint("/", len(s.all)-1)
}

// end returns the stand-in that had the name until now, or nil.
func (s *standIns) end(name string) *scenario.Webhook {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, each := range s.all {
		if each.Name == name && !each.ended {
			each.ended = true
			return each.Webhook.Webhook
		}
	}
	return nil
}

func (s *standIns) records() (hooks []record.Webhook) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, each := range s.all {
		hooks = append(hooks, each.Webhook)
	}
	return hooks
}

// takeMutations lists what was patched since it was last called.
func (s *standIns) takeMutations() (mutations []record.Mutation) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	mutations, s.mutations = s.mutations, nil
	return mutations
}

func (s *standIns) failure() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.err
}

func (s *standIns) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var review reviewv1.AdmissionReview
	index, err := strconv.Atoi(strings.TrimPrefix(request.URL.Path, "/"))
	if err != nil || index < 0 || index >= len(s.all) || json.NewDecoder(request.Body).Decode(&review) != nil || review.Request == nil {
		http.NotFound(w, request)
		return
	}
	hook, response := s.all[index], &reviewv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	w.Header().Set("Content-Type", "application/json")
	if hook.For == 0 || s.clock.Since(hook.began) < time.Duration(hook.For) {
		switch hook.Called = true; {
		case hook.Down:
			w.WriteHeader(http.StatusServiceUnavailable)
			_ = json.NewEncoder(w).Encode(down) // It fails only if the server has gone.
			return
		case hook.Patch != nil:
			if response.Patch, err = s.patch(hook, review.Request.Object.Raw); err != nil {
				s.err = cmp.Or(s.err, fmt.Errorf("the patch of the webhook on line %d does not apply to %s/%s", hook.Line, review.Request.Kind.Kind, review.Request.Name))
			} else {
				response.PatchType = new(reviewv1.PatchTypeJSONPatch)
			}
		default:
			response.Allowed, response.Result = false, &metav1.Status{Code: int32(cmp.Or(hook.Status, http.StatusForbidden)), Message: hook.Deny}
		}
	}
	_ = json.NewEncoder(w).Encode(reviewv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
}

// down makes the server's message end as it does when a webhook's pod is not listening.
var down = metav1.Status{
	TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
	Status:   metav1.StatusFailure, Code: http.StatusServiceUnavailable, Message: "connect: connection refused",
}

// patch returns a JSON patch, which is all that a server takes from a webhook.
func (s *standIns) patch(hook *standIn, raw []byte) ([]byte, error) {
	sent := &unstructured.Unstructured{}
	if err := sent.UnmarshalJSON(raw); err != nil {
		return nil, err
	}
	patched := content.Patched(sent, types.StrategicMergePatchType, []byte(content.Render(hook.Patch)))
	if patched == nil {
		return nil, errors.ErrUnsupported
	}
	s.mutations = append(s.mutations, record.Mutation{Before: sent, After: patched})
	operations, err := jsonpatch.CreatePatch(raw, []byte(content.Render(patched.Object)))
	if err != nil {
		return nil, err
	}
	return json.Marshal(operations)
}
