// Package peers makes subjects of other people's Go appliers and waiters. It is
// a module of its own, so that their dependencies are not applysim's.
package peers

import (
	"runtime/debug"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/applysim/applysim/sim/subject"
)

// pollInterval is far below what the tools suggest for a real cluster. It changes how soon they see a state, not what they make of it.
const pollInterval = 100 * time.Millisecond

func connect(cluster subject.Cluster) (client.Client, error) {
	connected, err := client.New(cluster.Config, client.Options{})
	if err != nil {
		return nil, &subject.HarnessError{Err: err}
	}
	return connected, nil
}

// mayBeNamespaced is true for a kind that is not served yet.
func mayBeNamespaced(connected client.Client, object client.Object) bool {
	namespaced, err := connected.IsObjectNamespaced(object)
	return namespaced || err != nil
}

// versionOf is that of a module in this program.
func versionOf(module string) string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range build.Deps {
			if dependency.Path == module {
				return dependency.Version
			}
		}
	}
	return ""
}
