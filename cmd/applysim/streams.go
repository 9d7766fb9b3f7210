package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"
)

// A watchedOutput ends the command at the first write that fails, since whoever prints a line does not look at its error.
type watchedOutput struct {
	file   *os.File
	end    context.CancelFunc
	failed atomic.Pointer[error]
}

func (w *watchedOutput) Write(text []byte) (int, error) {
	n, err := w.file.Write(text)
	if err != nil && w.failed.CompareAndSwap(nil, &err) {
		w.end()
	}
	return n, err
}

// File lets a terminal be told from a pipe.
func (w *watchedOutput) File() *os.File { return w.file }

// err is as quiet about a reader that has left, and has the same status, as if SIGPIPE had ended the program.
func (w *watchedOutput) err() error {
	switch failed := w.failed.Load(); {
	case failed == nil:
		return nil
	case errors.Is(*failed, syscall.EPIPE):
		return exitStatus(128 + int(syscall.SIGPIPE))
	default:
		return fmt.Errorf("the output is incomplete: %w", *failed)
	}
}

// interruptible stops waiting for input once ctx ends.
func interruptible(ctx context.Context, input io.Reader) io.Reader {
	return readerFunc(func(buffer []byte) (int, error) {
		type result struct {
			n   int
			err error
		}
		own, done := make([]byte, len(buffer)), make(chan result, 1)
		go func() {
			n, err := input.Read(own)
			done <- result{n, err}
		}()
		select {
		case read := <-done:
			return copy(buffer, own[:read.n]), read.err
		case <-ctx.Done():
			return 0, errors.New("interrupted")
		}
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }
