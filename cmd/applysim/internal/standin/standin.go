// Package standin says whether the program has the name of one of envtest's binaries, and answers
// the --help that envtest asks of each. It imports so little that it starts before nearly all others.
package standin

import (
	"os"
	"strings"
)

var name = strings.TrimSuffix(os.Args[0][strings.LastIndexAny(os.Args[0], `/\`)+1:], ".exe")

// IsAPIServer reports whether the program was started as kube-apiserver.
func IsAPIServer() bool { return name == "kube-apiserver" }

// IsEtcd reports whether the program was started as etcd.
func IsEtcd() bool { return name == "etcd" }

func init() {
	for _, arg := range os.Args[1:] {
		if (IsAPIServer() || IsEtcd()) && (arg == "--help" || arg == "-h") {
			_, _ = os.Stdout.WriteString("This is applysim, standing in for envtest's " + name + ". See \"applysim assets --help\".\n")
			os.Exit(0)
		}
	}
}
