package reports

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

// A fileError says what is wrong with a report or a baseline, or why it cannot be
// read or written.
type fileError struct {
	Path string
	// Line counts from 1, and is 0 if the error is about the whole file.
	Line int
	Err  error
}

func (e *fileError) Error() string {
	if e.Line == 0 {
		return visible(fmt.Sprintf("%s: %v", e.Path, e.Err))
	}
	return visible(fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err))
}

func (e *fileError) Unwrap() error { return e.Err }

// cannot drops the system's own mention of a path, which may be a temporary one.
func cannot(verb, path string, err error) error {
	if err == nil {
		return nil
	}
	if system, found := errors.AsType[*fs.PathError](err); found {
		err = system.Err
	}
	return &fileError{Path: path, Err: fmt.Errorf("cannot %s it: %w", verb, err)}
}

type noFolderError struct{}

func (noFolderError) Error() string { return "its folder does not exist" }
func (noFolderError) Unwrap() error { return fs.ErrNotExist }

// A destination is where a path leads.
type destination struct {
	path string
	// inPlace marks a device, a pipe, an open descriptor or a step summary, which is added to and not replaced.
	inPlace bool
	stream  *os.File
	// existing is nil if there is no file yet.
	existing fs.FileInfo
}

func locate(path string) (destination, error) {
	switch {
	case path == "":
		return destination{}, errors.New("the name is empty")
	case Target{Path: path}.IsStandardOutput():
		return destination{inPlace: true, stream: os.Stdout}, nil
	case path == "/dev/stderr" || path == "/dev/fd/2":
		return destination{inPlace: true, stream: os.Stderr}, nil
	}
	info, err := os.Stat(path)
	switch {
	case isStepSummary(path):
		return destination{path: path, inPlace: true, existing: info}, nil
	case errors.Is(err, fs.ErrNotExist):
		folder, name := filepath.Split(path)
		folder, err = filepath.EvalSymlinks(folder + ".")
		if errors.Is(err, fs.ErrNotExist) {
			err = noFolderError{}
		}
		return destination{path: filepath.Join(folder, name)}, err
	case err != nil:
		return destination{}, err
	case info.IsDir():
		return destination{}, errors.New("it is a folder")
	case !info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/"):
		return destination{path: path, inPlace: true, existing: info}, nil
	}
	// Replace what a link points at, and keep the link.
	path, err = filepath.EvalSymlinks(path)
	return destination{path: path, existing: info}, err
}

func checkFile(path string) error {
	place, err := locate(path)
	if err != nil {
		return cannot("write", path, err)
	}
	// Opening a pipe would wait for its reader, and closing it would end the report.
	if place.existing != nil && place.existing.Mode()&fs.ModeNamedPipe == 0 {
		file, err := os.OpenFile(place.path, os.O_WRONLY, 0)
		if err == nil {
			err = file.Close()
		}
		if err != nil {
			return cannot("write", path, err)
		}
	}
	if place.inPlace {
		return nil
	}
	file, err := os.CreateTemp(filepath.Dir(place.path), ".applysim-")
	if err != nil {
		return cannot("write", path, err)
	}
	return cannot("write", path, errors.Join(file.Close(), os.Remove(file.Name())))
}

func writeFile(path string, write func(io.Writer) error) error {
	var content bytes.Buffer
	place, err := locate(path)
	if err == nil {
		err = write(&content)
	}
	switch {
	case err != nil:
	case place.stream != nil:
		_, err = content.WriteTo(place.stream)
	case place.inPlace:
		if isStepSummary(path) {
			content.WriteByte('\n') // The next report starts a paragraph.
		}
		var file *os.File
		if file, err = os.OpenFile(place.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666); err == nil {
			_, err = content.WriteTo(file)
			err = errors.Join(err, file.Close())
		}
	default:
		err = maybe.WriteFile(place.path, content.Bytes(), 0o666)
	}
	return cannot("write", path, err)
}

// isStepSummary says whether a path is GitHub's summary of the step, which other reports may be in already.
func isStepSummary(path string) bool {
	summary := os.Getenv("GITHUB_STEP_SUMMARY")
	return summary != "" && filepath.Clean(path) == filepath.Clean(summary)
}
