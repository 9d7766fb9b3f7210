package run

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/applysim/applysim/sim/internal/apirequest"
)

// answerLogs plays the kubelet for a script that prints a pod's log. No container runs, so the log is empty.
// Following one is a way to wait, and stays not modelled.
func answerLogs(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		info, err := apirequest.Parser.NewRequestInfo(request)
		if err != nil || request.Method != http.MethodGet || info.Resource != "pods" || info.Subresource != "log" || request.URL.Query().Get("follow") == "true" {
			return next.RoundTrip(request)
		}
		read := request.Clone(request.Context())
		read.URL.Path, read.URL.RawQuery = strings.TrimSuffix(read.URL.Path, "/log"), ""
		read.Header.Set("Accept", "application/json")
		read.Header.Del("Accept-Encoding")
		response, err := next.RoundTrip(read)
		if err != nil || response.StatusCode != http.StatusOK {
			return response, err
		}
		defer response.Body.Close()
		var pod corev1.Pod
		if err := json.NewDecoder(response.Body).Decode(&pod); err != nil {
			return nil, err
		}
		answer := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/plain"}}, Body: http.NoBody, Request: request}
		if refusal := logRefusal(pod, request.URL.Query().Get("container")); refusal != nil {
			body, err := json.Marshal(refusal)
			answer.StatusCode, answer.Body, answer.ContentLength = int(refusal.Code), io.NopCloser(bytes.NewReader(body)), int64(len(body))
			answer.Header.Set("Content-Type", "application/json")
			return answer, err
		}
		return answer, nil
	})
}

// logRefusal is for a container that has never started. Under "set -e" it ends a script before its rollback.
func logRefusal(pod corev1.Pod, container string) *metav1.Status {
	for _, each := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if waiting := each.State.Waiting; (container == "" || container == each.Name) && waiting != nil && each.RestartCount == 0 && waiting.Reason != "CrashLoopBackOff" {
			refusal := apierrors.NewBadRequest(fmt.Sprintf("container %q in pod %q is waiting to start: %s", each.Name, pod.Name, waiting.Reason)).Status()
			refusal.APIVersion, refusal.Kind = "v1", "Status"
			return &refusal
		}
	}
	return nil
}
