package waiter

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/deploy/internal/kinds"
)

// A reader uses the REST client directly because the dynamic client sleeps
// through Retry-After on the wall clock, blind to the wait's deadline.
type reader struct {
	client  rest.Interface
	timeout time.Duration
}

func newReader(config *rest.Config, timeout time.Duration) (reader, error) {
	config = dynamic.ConfigFor(config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	if config.QPS == 0 && config.Burst == 0 {
		// At client-go's 5 a second, a round over a large release would take minutes.
		config.QPS, config.Burst = 100, 500
	}
	if config.WarningHandler == nil && config.WarningHandlerWithContext == nil {
		config.WarningHandler = rest.NoWarnings{} // They would repeat every round.
	}
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return reader{}, fmt.Errorf("make the waiter's client: %w", err)
	}
	return reader{client, timeout}, nil
}

func (r reader) request(path string, query url.Values) *rest.Request {
	request := r.client.Get().AbsPath(path).MaxRetries(0)
	for name := range query {
		request.Param(name, query.Get(name))
	}
	return request
}

func (r reader) get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	reply := r.request(path, query).Do(ctx)
	if err := reply.Error(); err != nil {
		return nil, withRetryAfter(err, reply)
	}
	return reply.Raw()
}

// withRetryAfter keeps the Retry-After header, which client-go forgets when
// the reply's body is a Status that does not repeat it.
func withRetryAfter(err error, reply rest.Result) error {
	_, fromHeaders := reply.Raw()
	seconds, asked := apierrors.SuggestsClientDelay(fromHeaders)
	var refusal *apierrors.StatusError
	if asked && errors.As(err, &refusal) {
		if refusal.ErrStatus.Details == nil {
			refusal.ErrStatus.Details = &metav1.StatusDetails{}
		}
		refusal.ErrStatus.Details.RetryAfterSeconds = int32(seconds)
	}
	return err
}

func (r reader) decode(ctx context.Context, path string, query url.Values, into any) error {
	body, err := r.get(ctx, path, query)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("decode %s: %w", path, err)
	}
	return nil
}

// dependents lists the ReplicaSets and pods that a workload selects. On an
// error it returns what it had by then.
func (r reader) dependents(ctx context.Context, workload *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	selector, err := selectorOf(workload)
	if err != nil {
		return nil, err
	}
	var found []*unstructured.Unstructured
	for _, kind := range dependentKinds(workload) {
		var list struct {
			Items []map[string]any `json:"items"`
		}
		if err := r.decode(ctx, wellKnown[kind].Path(workload.GetNamespace(), ""), url.Values{"labelSelector": {selector}}, &list); err != nil {
			return found, err
		}
		for _, item := range list.Items {
			dependent := &unstructured.Unstructured{Object: item}
			dependent.SetGroupVersionKind(kind.WithVersion("v1"))
			found = append(found, dependent)
		}
	}
	return found, nil
}

func selectorOf(workload *unstructured.Unstructured) (string, error) {
	content, _, _ := unstructured.NestedMap(workload.Object, "spec", "selector")
	if workload.GroupVersionKind().GroupKind() == kinds.ReplicationController {
		content = map[string]any{"matchLabels": content}
	}
	var selector metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &selector); err != nil {
		return "", fmt.Errorf("read the selector: %w", err)
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return "", fmt.Errorf("read the selector: %w", err)
	}
	return parsed.String(), nil
}
