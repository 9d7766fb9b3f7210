//go:build unix

package envtest

import (
	"os/exec"
	"syscall"
)

// cancelWithChildren makes cancellation reach the compilers and linkers that
// the go command has started.
func cancelWithChildren(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
