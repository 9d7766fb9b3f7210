package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scratch"
	"github.com/applysim/applysim/sim/serve"
)

// A pauser holds a run at each step that fails, and serves its cluster meanwhile.
type pauser struct {
	// ctx ends at any signal but a Ctrl-C during a pause, which ends only the pause.
	ctx     context.Context
	cancel  context.CancelFunc
	signals chan os.Signal
	paused  atomic.Bool
	resume  chan struct{}
	// lines starts reading at the first pause, and has a value for each Enter.
	lines func() <-chan struct{}
	out   io.Writer

	// mutex has backends take turns.
	mutex sync.Mutex
	fault error
}

func newPauser(parent context.Context, in io.Reader, out io.Writer) *pauser {
	p := &pauser{out: out, signals: make(chan os.Signal, 1), resume: make(chan struct{}, 1)}
	p.ctx, p.cancel = context.WithCancel(context.WithoutCancel(parent))
	p.lines = sync.OnceValue(func() <-chan struct{} {
		lines := make(chan struct{})
		go func() {
			// With no more input, as in CI, no pause lasts.
			defer close(lines)
			for scanner := bufio.NewScanner(in); scanner.Scan(); {
				lines <- struct{}{}
			}
		}()
		return lines
	})
	signal.Notify(p.signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	if parent.Err() != nil {
		p.cancel()
	}
	go func() {
		for received := range p.signals {
			if received == os.Interrupt && p.paused.CompareAndSwap(true, false) {
				p.resume <- struct{}{}
			} else {
				p.cancel()
			}
		}
	}()
	return p
}

func (p *pauser) close() {
	signal.Stop(p.signals)
	close(p.signals)
	p.cancel()
}

func (p *pauser) inspect(_ context.Context, seen replay.Inspection) {
	if seen.Result.Steps[seen.Step].Status != reports.Failed || seen.Cluster == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if err := p.serve(seen); err != nil {
		p.fault = errors.Join(p.fault, fmt.Errorf("pausing: %w", err))
	}
}

func (p *pauser) serve(seen replay.Inspection) (err error) {
	server, err := serve.Start(seen.Cluster)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	folder, err := scratch.NewFolder("pause")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.Remove()) }()
	kubeconfig := filepath.Join(folder.Path, "kubeconfig")
	if err := server.WriteKubeconfig(kubeconfig); err != nil {
		return err
	}
	p.paused.Store(true)
	fmt.Fprintf(p.out, "\n%s\nThe %s cluster is paused as the step left it. In another shell:\n  kubectl --kubeconfig %s get all -A\nPress Enter or Ctrl-C to go on.\n",
		reports.Explain(seen.Result), seen.Result.Backend, shellQuote(kubeconfig))
	select {
	case <-p.resume:
		return nil
	case <-p.lines():
	case <-p.ctx.Done():
	}
	if !p.paused.CompareAndSwap(true, false) {
		<-p.resume // A Ctrl-C came at the same moment, and must not end the next pause.
	}
	return nil
}
