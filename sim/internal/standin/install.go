package standin

import (
	"path/filepath"
	"slices"
)

// A Set is the stand-ins of one command. The zero Set changes nothing.
type Set struct {
	// Path is the folder for the front of PATH, and Env the further variables that the command needs.
	Path string
	Env  []string

	close func()
}

// Close must follow the end of the command.
func (s Set) Close() {
	if s.close != nil {
		s.close()
	}
}

// Route has a command line that is itself kubectl or helm go through its stand-in.
func (s Set) Route(args []string) []string {
	if tool := toolOf(args[0]); s.Path != "" && tool != "" {
		return slices.Concat([]string{filepath.Join(s.Path, tool)}, args[1:])
	}
	return args
}

// programsFor finds the real program behind each stand-in that a command can use.
func programsFor(args []string, find func(name string) (string, error)) map[string]string {
	programs := map[string]string{}
	if tool := toolOf(args[0]); tool != "" {
		if planTool(tool, args[1:]).decides {
			programs[tool] = args[0]
		}
		return programs
	}
	for _, name := range []string{sleep, timeout, date, kubectl, helm} {
		if program, err := find(name); err == nil {
			programs[name] = program
		}
	}
	return programs
}
