//go:build unix

package standin

import (
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

// A caller is the process of a stand-in. Errors in reaching it mean that it has just ended.
type caller struct {
	program string
	pid     int
	// files is how the names of its files begin.
	files string
	// gone keeps a later process with the same ID from being taken for it.
	gone atomic.Bool
}

func (c *caller) wake() {
	if pipe, err := os.OpenFile(c.files+".wake", os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
		defer pipe.Close()
		_, _ = pipe.WriteString("\n")
	}
}

// isAlive also asks whether it still reads its pipe, since an orphan that nobody reaps keeps its ID.
func (c *caller) isAlive() bool {
	pipe, err := os.OpenFile(c.files+".wake", os.O_WRONLY|syscall.O_NONBLOCK, 0)
	return err == nil && pipe.Close() == nil && syscall.Kill(c.pid, 0) == nil
}

func (c *caller) expire(again bool) {
	switch {
	case c.program == sleep:
		c.gone.Store(true)
		c.wake()
	case c.program == timeout:
		// This is how its own timer would tell it.
		_ = syscall.Kill(c.pid, syscall.SIGALRM)
	case c.program == helm && !again:
		// Helm takes this as it takes a timeout: it marks the release failed, and rolls back if it was asked to.
		_ = os.WriteFile(c.files+".expired", nil, 0o600)
		c.signalTool(syscall.SIGTERM)
	default:
		_ = os.WriteFile(c.files+".expired", nil, 0o600)
		c.signalTool(syscall.SIGKILL)
	}
}

func (c *caller) ended() (status int, over bool) {
	if c.gone.Load() {
		return 0, true
	}
	alive := c.isAlive()
	status, exited := c.number(".status")
	if !alive && !exited {
		// The signal that ended the stand-in was meant for the tool.
		c.signalTool(syscall.SIGTERM)
	}
	c.gone.Store(!alive || exited)
	return status, !alive || exited
}

func (c *caller) signalTool(signal syscall.Signal) {
	if pid, known := c.number(".pid"); known && pid > 1 {
		_ = syscall.Kill(pid, signal)
	}
}

func (c *caller) number(file string) (int, bool) {
	text, _ := os.ReadFile(c.files + file)
	number, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return number, err == nil
}
