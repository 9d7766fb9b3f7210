package reports

import (
	"fmt"
	"io"
	"strings"
)

// A Format is a way to write a run.
type Format string

const (
	// JSON holds everything, and is the one format that [Read] reads.
	JSON Format = "json"
	// JUnit is the XML that CI systems display.
	JUnit Format = "junit"
	// Markdown fits in a comment on a pull request.
	Markdown Format = "markdown"
	// Matrix is Markdown's tables alone, never shortened. Equal statuses give equal
	// bytes, so it can be committed.
	Matrix Format = "matrix"
	// HTML is one page that needs no other file and no network.
	HTML Format = "html"
)

// Choices lists the formats.
func (Format) Choices() (names []string) {
	for _, each := range writers {
		names = append(names, string(each.Format))
	}
	return names
}

var writers = []struct {
	Format
	write func(io.Writer, Run) error
}{
	{JSON, func(w io.Writer, run Run) error { return encodeJSON(w, run) }},
	{JUnit, writeJUnit}, {Markdown, writeMarkdown}, {Matrix, writeMatrix}, {HTML, writeHTML},
}

func (f Format) writer() (func(io.Writer, Run) error, error) {
	for _, each := range writers {
		if each.Format == f {
			return each.write, nil
		}
	}
	return nil, fmt.Errorf("unknown report format %q; use %s", string(f), strings.Join(f.Choices(), ", "))
}

// Write writes a run in a format. The summary is counted again from the results.
func Write(w io.Writer, format Format, run Run) error {
	write, err := format.writer()
	if err != nil {
		return err
	}
	counted := NewRun(run.Results)
	run.Version, run.Summary, run.Results = counted.Version, counted.Summary, counted.Results
	for i := range run.Results {
		if run.Results[i].Steps == nil {
			run.Results[i].Steps = []Step{}
		}
	}
	return write(w, run)
}

// A Target is a report to be written. The path "-" is standard output.
type Target struct {
	Format Format
	Path   string
}

// parseTarget reads FORMAT=FILE.
func parseTarget(text string) (Target, error) {
	format, path, _ := strings.Cut(text, "=")
	if path == "" {
		return Target{}, fmt.Errorf("report %q names no file; write FORMAT=FILE, as in json=report.json", text)
	}
	if _, err := Format(format).writer(); err != nil {
		return Target{}, err
	}
	return Target{Format: Format(format), Path: path}, nil
}

// ParseTargets parses and checks each target.
func ParseTargets(texts []string) ([]Target, error) {
	var targets []Target
	for _, text := range texts {
		target, err := parseTarget(text)
		if err != nil {
			return nil, err
		}
		if err := target.Check(); err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// Check finds out, before a run, whether the report could be written. It leaves
// no file behind and changes none.
func (t Target) Check() error {
	if _, err := t.Format.writer(); err != nil {
		return err
	}
	return checkFile(t.Path)
}

// Write writes the report. A file appears whole or not at all; a device or a pipe
// is written to directly.
func (t Target) Write(run Run) error {
	return writeFile(t.Path, func(w io.Writer) error { return Write(w, t.Format, run) })
}

// IsStandardOutput reports whether the report goes to standard output, in which
// case a [Terminal] had better write elsewhere.
func (t Target) IsStandardOutput() bool {
	return t.Path == "-" || t.Path == "/dev/stdout" || t.Path == "/dev/fd/1"
}
