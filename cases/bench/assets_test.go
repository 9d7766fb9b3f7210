//go:build unix

package bench

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/applysim/applysim/sim/envtest"
)

func BenchmarkAssets(b *testing.B) {
	envtest.Require(b)
	install, home := exec.CommandContext(b.Context(), buildProgram(b), "assets"), b.TempDir()
	install.Env = append(os.Environ(), "HOME="+home, "XDG_CACHE_HOME="+home)
	printed, err := install.Output()
	must(b, err)
	folder, least := strings.TrimSpace(string(printed)), filepath.Join(home, "floor")
	must(b, exec.CommandContext(b.Context(), "go", "build", "-o", least, "./testdata/floor").Run())

	standIns, floor, oracle := &side{name: "assets"}, &side{name: "floor"}, &side{name: "envtest"}
	sample := func(s *side, apiServer, etcd string) {
		s.time(b, func() error {
			environment := environmentOf(apiServer, etcd)
			_, err := environment.Start()
			return errors.Join(err, environment.Stop())
		})
	}
	apiServer, apiServerErr := envtest.Binary("kube-apiserver")
	etcd, etcdErr := envtest.Binary("etcd")
	must(b, errors.Join(apiServerErr, etcdErr))
	for range 5 {
		for range 3 {
			sample(standIns, filepath.Join(folder, "kube-apiserver"), filepath.Join(folder, "etcd"))
			sample(floor, least, least)
		}
		sample(oracle, apiServer, etcd)
	}
	compare(b, "envtest's Start and Stop", standIns, oracle, 8)
	compare(b, "the floor of those", floor, oracle, 8)
}
