//go:build !unix

package envtest

import "os/exec"

// cancelWithChildren has nothing to add here: Ctrl-C reaches every process on
// the console.
func cancelWithChildren(*exec.Cmd) {}
