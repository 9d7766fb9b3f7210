package server

import (
	"net/http"
	"runtime"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/server/healthz"

	"github.com/applysim/applysim/sim/backend"
)

func versionInfo() version.Info {
	const major = "1"
	release := backend.CurrentRelease()
	minor := int(release)
	return version.Info{
		Major: major, Minor: strconv.Itoa(minor), EmulationMajor: major, EmulationMinor: strconv.Itoa(minor),
		MinCompatibilityMajor: major, MinCompatibilityMinor: strconv.Itoa(minor - 1),
		GitVersion: release.GitVersion(), BuildDate: "1970-01-01T00:00:00Z",
		GoVersion: runtime.Version(), Compiler: runtime.Compiler, Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}

var health = sync.OnceValue(func() http.Handler {
	mux := http.NewServeMux()
	healthz.InstallHandler(mux)
	healthz.InstallLivezHandler(mux)
	healthz.InstallReadyzHandler(mux)
	return mux
})
