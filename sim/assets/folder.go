// Package assets stands in for envtest's binaries: it makes the folder that "applysim assets"
// prints, and is the kube-apiserver in it. docs/assets.md says what a suite can rely on.
package assets

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/google/renameio/v2/maybe"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
)

// Options say what the clusters of a folder are like. The zero value is envtest's.
type Options struct {
	// Controllers turns the simulated controllers on.
	Controllers bool `json:"controllers"`
	// Kubernetes is the release to answer for.
	Kubernetes backend.Release `json:"kubernetes"`
}

// optionsFile is in each folder, since envtest has no way to pass options on.
const optionsFile = "options.json"

// Install fills a folder in the user's cache with copies of the running program, which must act as etcd and
// kube-apiserver when it has their names. They are copies since "go run" deletes its program. The folder is
// the same for as long as the program's path is, and Install may run while its files do, or twice at once.
func Install(options Options) (folder string, err error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder = filepath.Join(cache, "applysim", "assets", fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, program, options))))
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	encoded, err := json.Marshal(options)
	if err == nil {
		err = maybe.WriteFile(filepath.Join(folder, optionsFile), encoded, 0o644)
	}
	if err != nil {
		return "", err
	}
	apiServer := executable(folder, "kube-apiserver")
	if err := place(program, apiServer, copyFile); err != nil {
		return "", err
	}
	if err := place(apiServer, executable(folder, "etcd"), os.Link); err != nil {
		return "", err
	}
	if kubectl, found := findKubectl(); found {
		return folder, place(kubectl, executable(folder, "kubectl"), copyFile)
	}
	return folder, nil
}

// installed gives the options of the folder that the running program is in.
func installed() (options Options, err error) {
	program, err := os.Executable()
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	if err != nil {
		return options, err
	}
	encoded, err := os.ReadFile(filepath.Join(filepath.Dir(program), optionsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return options, nil // The program was copied or linked by hand.
	}
	return options, cmp.Or(err, json.Unmarshal(encoded, &options))
}

// findKubectl prefers the one of "applysim setup", which has the server's version.
func findKubectl() (path string, found bool) {
	path, err := envtest.Binary("kubectl")
	if err != nil {
		path, err = exec.LookPath("kubectl")
	}
	return path, err == nil
}

func executable(folder, name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(folder, name)
}

// place makes target the same as source, unless it is already. It appears whole or not at all.
func place(source, target string, duplicate func(source, target string) error) error {
	wanted, err := os.Stat(source)
	if err != nil {
		return err
	}
	if there, err := os.Stat(target); err == nil && there.Size() == wanted.Size() && there.ModTime().Equal(wanted.ModTime()) {
		return nil
	}
	scratch, err := os.MkdirTemp(filepath.Dir(target), ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	next := filepath.Join(scratch, "file")
	if err := duplicate(source, next); err != nil {
		return err
	}
	if err := os.Chtimes(next, wanted.ModTime(), wanted.ModTime()); err != nil {
		return err
	}
	return os.Rename(next, target)
}

func copyFile(source, target string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
