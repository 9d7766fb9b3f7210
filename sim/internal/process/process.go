// Package process runs a command that cannot be trusted to end, to be quiet,
// or to take its children with it.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/applysim/applysim/sim/scratch"
)

const (
	// MaxOutput is the most that a command may write to one stream.
	MaxOutput = 64 << 20
	// keptOutput is how much of the end of each stream is kept.
	keptOutput = 8 << 10
	// timeToDrain bounds the wait for a stream that a process outside the group holds open.
	timeToDrain = 2 * time.Second
)

// ErrFlood ends a command that wrote more than MaxOutput.
var ErrFlood = fmt.Errorf("more than %d MiB of output", MaxOutput>>20)

// A Command is run as it is, through no shell, and with no environment but its own and a mark by which its descendants are found.
type Command struct {
	Args, Env []string
	Dir       string
}

// A Result is how a command ended by itself.
type Result struct {
	State *os.ProcessState
	// Stdout and Stderr are the ends of the streams.
	Stdout, Stderr string
}

// Run runs a command in a process group of its own, and ends the whole group and what has left it.
// The error is ErrFlood, the cause of ctx, or why the command did not start.
func Run(ctx context.Context, command Command) (Result, error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	stdout, err := capture(ctx, end)
	if err != nil {
		return Result{}, err
	}
	stderr, err := capture(ctx, end)
	if err != nil {
		stdout.finish()
		return Result{}, err
	}
	tether, err := scratch.NewTether()
	if err != nil {
		stdout.finish()
		stderr.finish()
		return Result{}, err
	}
	child := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	child.Env, child.Dir = append(slices.Clone(command.Env), tether.Mark), command.Dir
	child.Stdout, child.Stderr = stdout.writer, stderr.writer
	child.Cancel = func() error { return endGroup(child.Process) }
	startsGroup(child)

	if err = child.Start(); err == nil {
		tether.Tie(child)
		forget := observe(ctx, child.Process.Pid)
		_ = child.Wait() // The state tells more.
		forget()
		_ = endGroup(child.Process) // Usually nothing is left to end.
	}
	tether.Cut()
	result := Result{child.ProcessState, stdout.finish(), stderr.finish()}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

// A stream is a pipe of our own: with exec's, Wait would wait for every child that inherited it.
type stream struct {
	reader, writer *os.File
	drained        chan struct{}

	mutex sync.Mutex
	tail  []byte
	total int
}

func capture(ctx context.Context, flooded func(error)) (*stream, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s := &stream{reader: reader, writer: writer, drained: make(chan struct{})}
	go func() {
		defer close(s.drained)
		if _, err := io.Copy(io.MultiWriter(s, transcribe(ctx)), reader); errors.Is(err, ErrFlood) {
			flooded(err)
		}
	}()
	return s, nil
}

func (s *stream) Write(data []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.total += len(data); s.total > MaxOutput {
		return 0, ErrFlood
	}
	s.tail = append(s.tail, data...)
	s.tail = s.tail[:copy(s.tail, s.tail[max(0, len(s.tail)-keptOutput):])]
	return len(data), nil
}

func (s *stream) finish() string {
	s.writer.Close()
	select {
	case <-s.drained:
	case <-time.After(timeToDrain):
	}
	s.reader.Close()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	text := string(s.tail)
	if s.total > len(text) {
		// A part of a line may hold a part of a Secret's value, which masking would not know.
		_, text, _ = strings.Cut(text, "\n")
		text = "…\n" + text
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD"))
}
