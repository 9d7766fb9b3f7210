package update

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"

	"github.com/applysim/applysim/sim/internal/yamlfile"
	"github.com/applysim/applysim/sim/scenario"
)

// A file is a scenario file as it was read.
type file struct {
	// target is where path leads, so that a link stays a link.
	path, target string
	mode         fs.FileMode
	data         []byte
}

func open(path string) (file, error) {
	info, err := os.Stat(path)
	if err != nil {
		return file{}, yamlfile.Unreadable(path, err)
	}
	if !info.Mode().IsRegular() {
		return file{}, &scenario.Error{File: path, Cause: "only a regular file can be updated"}
	}
	f := file{path: path, mode: info.Mode().Perm()}
	if f.target, err = filepath.EvalSymlinks(path); err != nil {
		return file{}, yamlfile.Unreadable(path, err)
	}
	f.data, err = f.read()
	return f, err
}

func (f file) read() ([]byte, error) {
	opened, err := os.Open(f.target)
	if err != nil {
		return nil, yamlfile.Unreadable(f.path, err)
	}
	defer opened.Close()
	return yamlfile.Read(f.path, opened)
}

func changedMeanwhile(path string) error {
	return &scenario.Error{File: path, Cause: "the file changed while it was being replayed, so it is left alone"}
}

// replace writes all of data or nothing.
func (f file) replace(data []byte) error {
	if now, err := f.read(); err != nil || !bytes.Equal(now, f.data) {
		return changedMeanwhile(f.path)
	}
	if f.mode&0o200 == 0 {
		return &scenario.Error{File: f.path, Cause: "cannot write it: the file is read-only"}
	}
	if err := maybe.WriteFile(f.target, data, f.mode); err != nil {
		return &scenario.Error{File: f.path, Cause: "cannot write it: " + yamlfile.Unreadable(f.path, err).Cause}
	}
	return nil
}
