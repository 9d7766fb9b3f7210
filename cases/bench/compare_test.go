package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// A side is one of the things being compared.
type side struct {
	name    string
	samples []time.Duration
}

// time adds a sample. The work fails the benchmark if it goes wrong.
func (s *side) time(b *testing.B, work func() error) {
	b.Helper()
	began := time.Now()
	err := work()
	s.samples = append(s.samples, time.Since(began))
	if err != nil {
		b.Fatalf("%s: %v", s.name, err)
	}
}

func (s *side) median() time.Duration {
	return slices.Sorted(slices.Values(s.samples))[len(s.samples)/2]
}

func (s *side) String() string {
	return fmt.Sprintf("%s %.2f ms", s.name, s.median().Seconds()*1000)
}

// compare prints how many times faster ours is. A missed aim is printed and
// does not fail: on a busy machine it says little about the code.
func compare(b *testing.B, measure string, ours, theirs *side, aim float64) {
	ratio := float64(theirs.median()) / float64(ours.median())
	verdict := "met"
	if ratio < aim {
		verdict = "MISSED"
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ratio, "times-"+theirs.name)
	b.Logf("%-28s %-18s %-24s %7.1f times faster (aim %g: %s)", measure, ours, theirs, ratio, aim, verdict)
}
