package process

import (
	"context"
	"io"
	"strings"
	"sync"
)

// A Transcript keeps what the commands under one context print.
type Transcript struct {
	// Whole has it keep all of that, where a Result has only the end.
	Whole bool

	mutex   sync.Mutex
	streams []*transcribed
	ending  string
}

type transcribed struct {
	mutex *sync.Mutex
	text  strings.Builder
}

type transcriptKey struct{}

// Attach has Run copy to the transcript the output of each command that it runs under the returned context.
func (t *Transcript) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, transcriptKey{}, t)
}

// String has one stream after another, so that none breaks up a line of the other.
func (t *Transcript) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var all []string
	for _, stream := range t.streams {
		all = append(all, stream.text.String())
	}
	return strings.Join(all, "\n")
}

// Ending is what NoteEnding was last given.
func (t *Transcript) Ending() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.ending
}

// NoteEnding gives the context's transcript the last output of a command, as they are to be shown.
func NoteEnding(ctx context.Context, text string) {
	if t, attached := ctx.Value(transcriptKey{}).(*Transcript); attached {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.ending = text
	}
}

func transcribe(ctx context.Context) io.Writer {
	t, attached := ctx.Value(transcriptKey{}).(*Transcript)
	if !attached || !t.Whole {
		return io.Discard
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	stream := &transcribed{mutex: &t.mutex}
	t.streams = append(t.streams, stream)
	return stream
}

func (s *transcribed) Write(data []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.Write(data)
}
