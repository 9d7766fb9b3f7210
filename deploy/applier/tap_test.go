package applier_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	utilclock "k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
)

// A tap logs an applier's requests, and lets a spec step in. A request reads
// "PUT /api/v1/namespaces/default/configmaps/a", and "dry-PUT ..." for a dry run.
type tap struct {
	log   []string
	traps []*trap
}

type trap struct {
	verb, suffix string
	left         int
	act          reaction
}

// A reaction may call serve, to pass the request on.
type reaction func(serve func() (*http.Response, error)) (*http.Response, error)

const always = -1

// on sets a trap for the next requests with a verb whose path has a suffix.
// The verb "WRITE" stands for all that store something.
func (t *tap) on(verb, suffix string, times int, act reaction) {
	t.traps = append(t.traps, &trap{verb, suffix, times, act})
}

func (t *tap) before(verb, suffix string, act func()) {
	t.on(verb, suffix, 1, func(serve func() (*http.Response, error)) (*http.Response, error) {
		act()
		return serve()
	})
}

func isWrite(verb string) bool { return verb != http.MethodGet && !strings.HasPrefix(verb, "dry-") }

func (t *tap) config() *rest.Config {
	tapped := rest.CopyConfig(config)
	tapped.Wrap(func(next http.RoundTripper) http.RoundTripper { return tappedTransport{t, next} })
	return tapped
}

type tappedTransport struct {
	*tap
	next http.RoundTripper
}

func (t tappedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	verb := request.Method
	if request.URL.Query().Has("dryRun") || verb == http.MethodDelete && strings.Contains(bodyOf(request), "dryRun") {
		verb = "dry-" + verb
	}
	t.log = append(t.log, verb+" "+request.URL.Path)
	serve := func() (*http.Response, error) { return t.next.RoundTrip(request) }
	for _, trap := range t.traps {
		if trap.left != 0 && (trap.verb == verb || trap.verb == "WRITE" && isWrite(verb)) && strings.HasSuffix(request.URL.Path, trap.suffix) {
			trap.left--
			return trap.act(serve)
		}
	}
	return serve()
}

func bodyOf(request *http.Request) string {
	body, _ := io.ReadAll(request.Body)
	request.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

// writes returns the requests that could store something, and clears the log.
func (t *tap) writes() []string {
	var writes []string
	for _, line := range t.take() {
		if verb, _, _ := strings.Cut(line, " "); isWrite(verb) {
			writes = append(writes, line)
		}
	}
	return writes
}

func (t *tap) take() []string {
	log := t.log
	t.log = nil
	return log
}

func answer(refusal *apierrors.StatusError, header ...string) reaction {
	return func(func() (*http.Response, error)) (*http.Response, error) {
		status := refusal.Status()
		status.Kind, status.APIVersion = "Status", "v1"
		body, err := json.Marshal(status)
		response := &http.Response{StatusCode: int(status.Code), Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}
		if len(header) == 2 {
			response.Header.Set(header[0], header[1])
		}
		return response, err
	}
}

func loseReply(serve func() (*http.Response, error)) (*http.Response, error) {
	if response, err := serve(); err == nil {
		response.Body.Close()
	}
	return nil, &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
}

// A jumpingClock ends each pause at once.
type jumpingClock struct {
	*clocktesting.FakeClock
	start time.Time
	// onPause stands in for controllers.
	onPause func()
}

func newJumpingClock() *jumpingClock {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	return &jumpingClock{FakeClock: clocktesting.NewFakeClock(start), start: start, onPause: func() {}}
}

func (c *jumpingClock) NewTimer(d time.Duration) utilclock.Timer {
	timer := c.FakeClock.NewTimer(d)
	c.Step(d)
	c.onPause()
	return timer
}

func (c *jumpingClock) elapsed() time.Duration { return c.Since(c.start) }
