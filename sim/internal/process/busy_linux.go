package process

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// isBusy ignores errors: they mean that a thread has just ended.
func isBusy(pid int) bool {
	folder := filepath.Join("/proc", strconv.Itoa(pid), "task")
	threads, _ := os.ReadDir(folder)
	for _, thread := range threads {
		// The state follows the name, which is in parentheses and may hold more of them.
		stat, _ := os.ReadFile(filepath.Join(folder, thread.Name(), "stat"))
		if state := stat[bytes.LastIndexByte(stat, ')')+1:]; bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D")) {
			return true
		}
		children, _ := os.ReadFile(filepath.Join(folder, thread.Name(), "children"))
		for word := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(word); err == nil && isBusy(child) {
				return true
			}
		}
	}
	return false
}
