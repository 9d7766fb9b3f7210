//go:build unix

package scratch

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/sys/unix"
)

// hold gives nil on a file system with no locks, whose folders are then never swept.
func hold(folder string) (*os.File, error) {
	opened, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(opened.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, opened.Close()
	}
	return opened, nil
}

// A Tether is a shell that waits on a pipe from this process, and ends a child once the pipe closes, as it does when this process dies.
type Tether struct {
	// Mark belongs in the child's environment. On Linux it finds the descendants that have left its process group.
	Mark  string
	shell *exec.Cmd
	pipe  io.WriteCloser
}

// The second round is for a process that forked during the first.
const tetherScript = `read -r target; read -r _
[ -z "$target" ] || kill -KILL "$target"
for round in 1 2; do
	found=$(grep -lsF -- "$0" /proc/[0-9]*/environ)
	[ -n "$found" ] || exit
	for file in $found; do file=${file%/environ}; kill -KILL "${file#/proc/}"; done
done`

// NewTether comes before the child starts.
func NewTether() (t *Tether, err error) {
	t = &Tether{Mark: "APPLYSIM_CHILD=" + rand.Text()}
	t.shell = exec.Command("/bin/sh", "-c", tetherScript, t.Mark)
	t.shell.Env, t.shell.SysProcAttr = []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setpgid: true}
	if t.pipe, err = t.shell.StdinPipe(); err == nil {
		err = t.shell.Start()
	}
	if errors.Is(err, os.ErrNotExist) {
		t.shell, err = nil, nil // An image with no shell ends all its processes together.
	}
	return t, err
}

// Tie names the child, and its process group if it leads one.
func (t *Tether) Tie(child *exec.Cmd) {
	target := child.Process.Pid
	if child.SysProcAttr != nil && child.SysProcAttr.Setpgid {
		target = -target
	}
	_, _ = io.WriteString(t.pipe, strconv.Itoa(target)+"\n") // If the shell is gone, nothing more can be done.
}

// Cut ends the child and its descendants now.
func (t *Tether) Cut() {
	if t.shell != nil {
		_ = t.pipe.Close()
		_ = t.shell.Wait() // It fails when nothing was left to end.
	}
}

// Tethered gives a program that runs another, and ends it once the folder is removed or this process dies.
// It is for a library that starts the program in a process group of its own, and does not tell its id.
func (f *Folder) Tethered(program string) (string, error) {
	pipe, script := filepath.Join(f.Path, "tether"), filepath.Join(f.Path, "run-"+filepath.Base(program))
	if f.tether == nil {
		if err := unix.Mkfifo(pipe, 0o600); err != nil {
			return "", err
		}
		var err error
		if f.tether, err = os.OpenFile(pipe, os.O_RDWR, 0); err != nil {
			return "", err
		}
	}
	text := "#!/bin/sh\n[ \"$1\" = --help ] || { (read -r _ <" + shellescape.Quote(pipe) + "; kill -KILL -$$) >/dev/null 2>&1 & }\nexec " + shellescape.Quote(program) + ` "$@"` + "\n"
	// A child that is forked meanwhile would hold the script open for writing, and so keep it from running.
	syscall.ForkLock.RLock()
	err := os.WriteFile(script, []byte(text), 0o700)
	syscall.ForkLock.RUnlock()
	if unix.Access(script, unix.X_OK) != nil || unix.Access("/bin/sh", unix.X_OK) != nil {
		return program, err
	}
	return script, err
}
