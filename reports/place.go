package reports

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Overwrites says whether writing an output would destroy an input, however the two are spelt or linked.
func Overwrites(output, input string) bool {
	written := placeOf(output)
	return written.below == "" && written.is(placeOf(input))
}

// Collide says whether one of two outputs would destroy the other. Each write to an open stream follows the last.
func Collide(output, other string) bool {
	return placeOf(output).is(placeOf(other)) && (!isStream(output) || !isStream(other))
}

func isStream(path string) bool {
	return path == "-" || path == "/dev/stdout" || path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// A place is where a path leads: to a file that exists, or to a name below the last folder on its way that does.
type place struct {
	existing fs.FileInfo
	below    string
}

func placeOf(path string) place {
	if path == "-" {
		path = "/dev/stdout"
	}
	var at place
	for {
		var err error
		if at.existing, err = os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return at
		}
		// Split does not clean the path, which would misread ".." after a link.
		folder, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
		target, err := os.Readlink(folder + name)
		switch {
		case err == nil && filepath.IsAbs(target):
			path = target
		case err == nil:
			path = folder + target
		case name == "" || folder+name == ".":
			return at
		default:
			path, at.below = cmp.Or(folder, "."), filepath.Join(name, at.below)
		}
	}
}

// is is false for devices and pipes, which writing does not replace.
func (p place) is(other place) bool {
	return p.existing != nil && other.existing != nil && (p.existing.Mode().IsRegular() || p.existing.IsDir()) &&
		os.SameFile(p.existing, other.existing) && p.below == other.below
}
