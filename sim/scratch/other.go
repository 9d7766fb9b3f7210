//go:build !unix

package scratch

import (
	"os"
	"os/exec"
)

func hold(string) (*os.File, error) { return nil, nil }

// A Tether does nothing on this system.
type Tether struct {
	// Mark belongs in the child's environment.
	Mark string
}

// NewTether comes before the child starts.
func NewTether() (*Tether, error) { return &Tether{Mark: "APPLYSIM_CHILD=1"}, nil }

// Tie names the child.
func (*Tether) Tie(*exec.Cmd) {}

// Cut would end the child.
func (*Tether) Cut() {}

// Tethered gives the program itself.
func (*Folder) Tethered(program string) (string, error) { return program, nil }
