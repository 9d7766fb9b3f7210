package reports

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"
)

// TerminalOptions configure a [Terminal].
type TerminalOptions struct {
	// Verbose shows every step, with its diff and its owners.
	Verbose bool
	// Total is how many results to expect, for the progress line. Zero is unknown.
	Total int
}

// A Terminal reports a run to a person as it goes. It is safe for concurrent use.
// It uses colour and a progress line only if it writes to a terminal, and no
// colour if NO_COLOR is set.
type Terminal struct {
	out     io.Writer
	options TerminalOptions
	colours palette
	// width gives the screen's columns, and is nil where there is no screen.
	width func() int

	mutex    sync.Mutex
	running  []string
	finished int
	failed   int
	// drawn says that the cursor is at the end of a progress line.
	drawn bool
}

// NewTerminal returns a Terminal that writes to w.
func NewTerminal(w io.Writer, options TerminalOptions) *Terminal {
	t := &Terminal{out: w, options: options}
	file, isFile := w.(*os.File)
	if wrapper, wraps := w.(interface{ File() *os.File }); wraps {
		file, isFile = wrapper.File(), true
	}
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" || !enableEscapes(file) {
		return t
	}
	t.colours = os.Getenv("NO_COLOR") == ""
	t.width = func() int {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
			return columns
		}
		return 80
	}
	return t
}

// Started notes that a replay has begun.
func (t *Terminal) Started(scenario, strategy string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.running = append(t.running, joinPresent(" ", scenario, strategy))
	t.print("", true)
}

// Finished prints a line for a result. Close explains the failures.
func (t *Terminal) Finished(result Result) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if i := slices.Index(t.running, joinPresent(" ", result.Scenario, result.Strategy)); i >= 0 {
		t.running = slices.Delete(t.running, i, i+1)
	}
	t.finished++
	if result.Status == Failed {
		t.failed++
	}
	p := page{palette: t.colours}
	note := "[" + joinPresent(", ", result.Strategy, result.Backend) + "]"
	if result.Status == Unsupported {
		note = joinPresent(" ", note, excerpt(result.Reason, 0, longestField))
	}
	if result.TimeoutUnchecked {
		note = joinPresent(" ", note, timeoutUnchecked)
	}
	p.line("%s %s  %s %s", p.paint(colourOf(result), fmt.Sprintf("%-11s", statusLabel(result))),
		p.paint(faint, fmt.Sprintf("%5s", formatSeconds(result.WallSeconds))), visible(result.Scenario), p.paint(faint, visible(note)))
	if t.options.Verbose {
		p.steps(result)
	}
	t.print(p.String(), true)
}

func statusLabel(result Result) string {
	switch {
	case result.Status == Failed && result.Standing == Known:
		return "known fail"
	case result.Status == Passed || result.Status == Unsupported:
		return string(result.Status)
	}
	return strings.ToUpper(visible(string(result.Status)))
}

// Close explains whatever fails the gate, and sums the run up.
func (t *Terminal) Close(run Run, verdict Verdict) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	p := page{palette: t.colours}
	explained := slices.Concat(verdict.Failures, verdict.Errors)
	if t.options.Verbose {
		explained = append(explained, verdict.Known...)
	}
	for _, result := range explained {
		p.line("")
		p.explain(result)
	}
	p.list("Required, but unsupported:", yellow, verdict.Unsupported)
	p.list("Unsupported, and new to the baseline; save it again to accept these:", yellow, verdict.Unseen)
	p.list("Fixed; take these out of the baseline:", green, verdict.Fixed)
	p.line("")
	if layout := layOut(run.Results); layout.hasSeveralSubjects() {
		for _, column := range layout.Columns {
			p.line("%s: %s", visible(column.label()), column.Summary.counts())
		}
	}
	if note := uncheckedTimeouts(run.Results); note != "" {
		p.line("%s", p.paint(yellow, note))
	}
	colour := green
	if verdict.ExitStatus() != 0 {
		colour = red
	}
	p.line("%s in %s", NewRun(run.Results).Summary.counts(), formatSeconds(run.WallSeconds))
	p.line("%s", p.paint(bold+";"+colour, verdict.String()))
	t.print(p.String(), false)
}

func (p *page) list(heading, colour string, results []Result) {
	if len(results) > 0 {
		p.line("\n%s", p.paint(colour, heading))
	}
	for _, result := range results {
		p.line("  %s", joinPresent(": ", title(result), hanging(result.Reason, "    ")))
	}
}

// print writes text above the progress line. A terminal that has gone away is no
// reason to stop a run, so errors are dropped.
func (t *Terminal) print(text string, progress bool) {
	if t.drawn {
		text = "\r\x1b[K" + text
	}
	if t.drawn = progress && t.width != nil; t.drawn {
		text += t.colours.paint(faint, t.progress())
	}
	if text != "" {
		_, _ = io.WriteString(t.out, text)
	}
}

func (t *Terminal) progress() string {
	line := fmt.Sprintf("%d done", t.finished)
	if t.options.Total > 0 {
		line = fmt.Sprintf("%d of %d done", t.finished, t.options.Total)
	}
	if t.failed > 0 {
		line += fmt.Sprintf(", %d failed", t.failed)
	}
	line = visible(joinPresent(": ", line, strings.Join(t.running, ", ")))
	// A line that wraps cannot be erased. No character has more columns than bytes.
	return strings.ToValidUTF8(line[:max(0, min(len(line), t.width()-1))], "")
}
