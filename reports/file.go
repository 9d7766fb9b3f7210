package reports

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
	// inPlace marks a device, a pipe or an open descriptor, which cannot be replaced.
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
	file, err := place.createTemporary()
	if err != nil {
		return cannot("write", path, err)
	}
	return cannot("write", path, errors.Join(file.Close(), os.Remove(file.Name())))
}

func writeFile(path string, write func(io.Writer) error) error {
	place, err := locate(path)
	switch {
	case err != nil:
	case place.stream != nil:
		err = buffered(place.stream, write)
	case place.inPlace:
		var file *os.File
		if file, err = os.OpenFile(place.path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
			err = errors.Join(buffered(file, write), file.Close())
		}
	default:
		err = place.replace(write)
	}
	return cannot("write", path, err)
}

func (d destination) replace(write func(io.Writer) error) error {
	file, err := d.createTemporary()
	if err != nil {
		return err
	}
	if d.existing != nil {
		err = file.Chmod(d.existing.Mode().Perm())
	}
	if err = errors.Join(err, buffered(file, write), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), d.path)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // The first error is the one to report.
	}
	return err
}

// createTemporary is os.CreateTemp, but with the permissions of any other new file.
func (d destination) createTemporary() (*os.File, error) {
	return os.OpenFile(filepath.Join(filepath.Dir(d.path), ".applysim-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriter(w)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}
