//go:build !unix

package process

import (
	"os"
	"os/exec"
	"strconv"
)

func startsGroup(*exec.Cmd) {}

// endGroup reaches the children only while their parent lives: after that, its number may be someone else's.
func endGroup(leader *os.Process) error {
	if leader.WithHandle(func(uintptr) {}) == nil {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run() // Kill below reports a failure.
	}
	return leader.Kill()
}
