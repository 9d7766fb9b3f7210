package applier

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/http2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/applysim/applysim/deploy/applier/internal/connection"
)

// A backoff doubles from first to longest.
type backoff struct{ first, longest time.Duration }

var (
	afterFault    = backoff{250 * time.Millisecond, 5 * time.Second}
	afterRace     = backoff{10 * time.Millisecond, time.Second}
	whileDeleting = backoff{25 * time.Millisecond, time.Second}
	whileServing  = backoff{10 * time.Millisecond, 50 * time.Millisecond}
)

// after returns the pause that follows an attempt, counted from 1.
func (b backoff) after(attempt int) time.Duration {
	const enoughDoublings = 16
	return min(b.first<<min(attempt-1, enoughDoublings), b.longest)
}

func (a *Applier) pause(ctx context.Context, duration time.Duration) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	timer := a.config.Clock.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// poll checks at once, and for the last time at the deadline.
func (a *Applier) poll(ctx context.Context, deadline time.Time, pace backoff, check func() (bool, error)) (bool, error) {
	for attempt := 1; ; attempt++ {
		done, err := check()
		left := deadline.Sub(a.config.Clock.Now())
		if done || err != nil || left <= 0 {
			return done, err
		}
		if err := a.pause(ctx, min(pace.after(attempt), left)); err != nil {
			return false, err
		}
	}
}

// send makes one request, again and again while it meets a transient error. Every
// request goes through here, so this is also where a Secret's values stop.
func (t *task) send(ctx context.Context, request func(context.Context) error) error {
	for attempt := 1; ; attempt++ {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		noted, notes := connection.WithNotes(ctx)
		err := connection.Reveal(request(noted))
		for _, warning := range notes.Warnings {
			t.warn("%s", t.secrets.Text(warning))
		}
		if err == nil || isSettled(err) {
			return err
		}
		transient := isTransient(err)
		seconds, _ := apierrors.SuggestsClientDelay(err)
		if err = t.secrets.Error(err); !transient {
			return err
		}
		if attempt == t.config.Attempts {
			return fmt.Errorf("after %d attempts: %w", attempt, err)
		}
		delay := max(afterFault.after(attempt), notes.RetryAfter, time.Duration(seconds)*time.Second)
		t.progress("trying again in %s: %v", delay, err)
		if err := t.pause(ctx, delay); err != nil {
			return err
		}
	}
}

// isTransient says that the same request may succeed later.
func isTransient(err error) bool {
	var carrier apierrors.APIStatus
	if errors.As(err, &carrier) {
		code := carrier.Status().Code
		return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError && code != http.StatusNotImplemented
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, context.Canceled) {
		return false
	}
	_, broken := errors.AsType[*connection.BrokenError](err)
	_, network := errors.AsType[net.Error](err)
	_, reset := errors.AsType[http2.StreamError](err)
	return broken || network || reset || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}

// untilSettled repeats a read and the writes that rest on it while they lose races.
func (t *task) untilSettled(ctx context.Context, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		if !lostRace(err) {
			return err
		}
		if attempt == t.config.Attempts {
			return fmt.Errorf("after %d attempts: %w", attempt, err)
		}
		t.progress("reading again: %v", err)
		if err := t.pause(ctx, afterRace.after(attempt)); err != nil {
			return err
		}
	}
}
