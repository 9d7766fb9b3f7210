package process

import (
	"context"
	"io"
	"strings"
	"sync"
)

// A Transcript keeps all that the commands under one context print, where a Result has only the end.
type Transcript struct {
	mutex   sync.Mutex
	streams []*transcribed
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

func transcribe(ctx context.Context) io.Writer {
	t, attached := ctx.Value(transcriptKey{}).(*Transcript)
	if !attached {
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
