// Package stack sizes a new goroutine's stack in one step.
package stack

// reserved rounds up to a stack of 64 KiB, which holds the field manager's walk of a pod template.
const reserved = 48 << 10

// Reserve grows the stack now, while it has few frames to copy. A request runs on
// new goroutines, and would otherwise spend a tenth of its time doubling deep stacks.
func Reserve() { frame(-1) }

// frame is large, though its array is never reached and so never cleared.
//
//go:noinline
func frame(index int) byte {
	if index < 0 {
		return 0
	}
	var array [reserved]byte
	array[index/2] = 1
	return array[index]
}
