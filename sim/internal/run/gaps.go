package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/apirequest"
	"github.com/applysim/applysim/sim/internal/webhook"
)

// recordGaps notes where the objects of a step may not be as a real cluster would have them.
func (r *Runner) recordGaps(ctx context.Context) (err error) {
	for _, each := range r.touched {
		if each.record.Gaps, err = r.controllers.Gaps(ctx, controllers.Ref(each.id)); err != nil {
			return err
		}
	}
	r.step.ServerGaps = r.serverGaps.take()
	return nil
}

// serverGaps collects the replies that a real cluster may not have given, whoever asked.
type serverGaps struct {
	mutex sync.Mutex
	found []string
}

func (g *serverGaps) watch(config *rest.Config) *rest.Config {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			if err == nil {
				err = g.hear(request, response)
			}
			return response, err
		})
	})
	return config
}

func (g *serverGaps) hear(request *http.Request, response *http.Response) error {
	for _, hook := range webhook.Unanswered(response.Header) {
		g.add(fmt.Sprintf("%s matches a write of %s, and nothing answers it", hook, resourceOf(request)))
	}
	if response.StatusCode < http.StatusInternalServerError {
		return nil
	}
	body, err := io.ReadAll(response.Body)
	err, response.Body = errors.Join(err, response.Body.Close()), io.NopCloser(bytes.NewReader(body))
	if bytes.Contains(body, []byte("not modelled by applysim")) {
		var status unstructured.Unstructured
		_ = status.UnmarshalJSON(body) // A reply in another encoding is named by its resource alone.
		message, _ := status.Object["message"].(string)
		g.add(strings.TrimSuffix(fmt.Sprintf("the reply to a request for %s: %s", resourceOf(request), message), ": "))
	}
	return err
}

func resourceOf(request *http.Request) string {
	info, err := apirequest.Parser.NewRequestInfo(request)
	if err != nil || !info.IsResourceRequest {
		return request.URL.Path
	}
	return strings.TrimSuffix(info.Resource+"/"+info.Subresource, "/")
}

func (g *serverGaps) add(gap string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if !slices.Contains(g.found, gap) {
		g.found = append(g.found, gap)
	}
}

func (g *serverGaps) take() (found []string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	found, g.found = g.found, nil
	return found
}
