package backend

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A Release is a minor version of Kubernetes 1, such as 34. Zero leaves the choice to the process.
type Release int

// The releases that applysim answers for. The default is the latest, which is the one that it links.
const (
	Oldest Release = 34
	Latest Release = 37
)

// ReleaseVariable names the release of a process that chooses none itself.
const ReleaseVariable = "APPLYSIM_KUBERNETES"

var gitVersions = map[Release]string{34: "v1.34.3", 35: "v1.35.12", 36: "v1.36.8", Latest: KubernetesVersion}

func (r Release) String() string { return "1." + strconv.Itoa(int(r)) }

// GitVersion is the patch release that the memory backend follows, and that "applysim setup" builds.
func (r Release) GitVersion() string { return gitVersions[r] }

// Choices lists the releases, oldest first.
func (Release) Choices() (names []string) {
	for r := Oldest; r <= Latest; r++ {
		names = append(names, r.String())
	}
	return names
}

var versionText = regexp.MustCompile(`^v?1\.(\d{1,3})(\.\d+)?([-+].*)?$`)

// ReleaseOf reads "1.34", or a whole version as a server gives it. The release may be out of range, and is zero for other text.
func ReleaseOf(version string) Release {
	parts := versionText.FindStringSubmatch(strings.TrimSpace(version))
	if parts == nil {
		return 0
	}
	minor, _ := strconv.Atoi(parts[1])
	return Release(minor)
}

// ParseRelease is ReleaseOf for a release that applysim must answer for.
func ParseRelease(version string) (Release, error) {
	r := ReleaseOf(version)
	if r.GitVersion() == "" {
		return 0, fmt.Errorf("applysim answers for Kubernetes %s to %s, and not for %q", Oldest, Latest, version)
	}
	return r, nil
}

var process struct {
	sync.Mutex
	// asked is zero until a release is asked for, and settled until a cluster depends on one.
	asked, settled Release
}

// Ask has this process answer for a release, and returns the one that has been asked for: by this call, an
// earlier one or $APPLYSIM_KUBERNETES. That is zero if none has. Asking for a second release is an error.
func Ask(r Release) (Release, error) {
	process.Lock()
	defer process.Unlock()
	return ask(r)
}

func ask(r Release) (_ Release, err error) {
	if r != 0 {
		_, err = ParseRelease(r.String())
	} else if named := os.Getenv(ReleaseVariable); named != "" && process.asked == 0 && process.settled == 0 {
		if r, err = ParseRelease(named); err != nil {
			err = fmt.Errorf("%s: %w", ReleaseVariable, err)
		}
	}
	switch current := cmp.Or(process.asked, process.settled); {
	case err != nil:
		return 0, err
	case r != 0 && current != 0 && r != current:
		return 0, fmt.Errorf("cannot answer for Kubernetes %s: this process answers for %s already, and feature gates are process-wide; "+
			"choose before the first cluster starts, and use a process for each version", r, current)
	}
	process.asked = cmp.Or(r, process.asked)
	return process.asked, nil
}

// Settle is Ask for a caller that depends on the answer, which is the latest release if none was asked for.
func Settle(r Release) (Release, error) {
	process.Lock()
	defer process.Unlock()
	asked, err := ask(r)
	if err == nil {
		process.settled = cmp.Or(asked, Latest)
	}
	return cmp.Or(process.settled, Latest), err
}

// CurrentRelease is the release of this process's memory clusters. Starting one reports any error in choosing it.
func CurrentRelease() Release {
	r, _ := Settle(0)
	return r
}
