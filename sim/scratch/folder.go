// Package scratch makes temporary folders and child processes that do not outlast this process, however it ends.
package scratch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
)

const prefix = "applysim."

// A Folder is a private temporary one. If its process dies, the next that makes one removes it.
type Folder struct {
	// Path is absolute.
	Path string
	// held is locked for as long as the folder is in use.
	held *os.File
	// tether is the pipe on which the programs of Tethered wait.
	tether *os.File
}

// NewFolder names the folder for its purpose.
func NewFolder(purpose string) (*Folder, error) {
	f, err := newFolder(purpose)
	if err != nil {
		return nil, fmt.Errorf("making a temporary folder, for which TMPDIR must name one that can be written: %w", err)
	}
	return f, nil
}

func newFolder(purpose string) (*Folder, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	Sweep()
	// It gets the name by which it is swept only once it is locked.
	name := prefix + purpose + "-" + rand.Text()
	draft, f := filepath.Join(parent, "."+name), &Folder{Path: filepath.Join(parent, name)}
	if err := os.Mkdir(draft, 0o700); err != nil {
		return nil, err
	}
	if f.held, err = hold(draft); err == nil {
		err = os.Rename(draft, f.Path)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(draft))
	}
	return f, nil
}

// Remove does nothing for nil.
func (f *Folder) Remove() error {
	if f == nil {
		return nil
	}
	defer f.held.Close()
	defer f.tether.Close()
	return os.RemoveAll(f.Path)
}

var swept sync.Map

// Sweep removes the folders of processes that have died, once for each TMPDIR.
// It passes over whatever it cannot list, lock or remove, which is then someone else's.
func Sweep() {
	parent := os.TempDir()
	if _, done := swept.LoadOrStore(parent, true); done {
		return
	}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if path := filepath.Join(parent, entry.Name()); entry.IsDir() && ours.MatchString(entry.Name()) {
			if held, err := hold(path); err == nil && held != nil {
				_ = os.RemoveAll(path)
				_ = held.Close()
			}
		}
	}
}

var ours = regexp.MustCompile(`^applysim\.[a-z]+-[A-Z2-7]{26,}$`)
