package process

import (
	"io/fs"
	"os"
	"syscall"
)

// WriteProgram writes a file that may be run. A child that is forked meanwhile would hold it open for writing, and so keep it from running.
func WriteProgram(name string, data []byte, mode fs.FileMode) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(name, data, mode)
}
