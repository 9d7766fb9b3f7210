package server

import (
	"net/http"
	"runtime"
	"strconv"
	"sync"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/server/healthz"

	"github.com/applysim/applysim/sim/backend"
)

func versionInfo() version.Info {
	release := utilversion.MustParse(backend.KubernetesVersion)
	major, minor := strconv.Itoa(int(release.Major())), int(release.Minor())
	return version.Info{
		Major: major, Minor: strconv.Itoa(minor), EmulationMajor: major, EmulationMinor: strconv.Itoa(minor),
		MinCompatibilityMajor: major, MinCompatibilityMinor: strconv.Itoa(minor - 1),
		GitVersion: backend.KubernetesVersion, BuildDate: "1970-01-01T00:00:00Z",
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
