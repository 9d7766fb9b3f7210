package builtin

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// BenchmarkFirstUse sets what a process pays for its first Deployment against
// parsing client-go's schema, which is the other way to get one.
func BenchmarkFirstUse(b *testing.B) {
	b.Run("tables", func(b *testing.B) {
		for b.Loop() {
			definitions = sync.OnceValue(indexTypes)
			if _, err := Types("io.k8s.api.apps.v1.Deployment"); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("client-go", func(b *testing.B) {
		// client-go parses its schema once and does not export the text.
		module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "k8s.io/client-go").Output()
		if err != nil {
			b.Fatal(err)
		}
		source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "applyconfigurations", "internal", "internal.go"))
		if err != nil {
			b.Fatal(err)
		}
		document := typed.YAMLObject(strings.Split(string(source), "`")[1])
		for b.Loop() {
			if _, err := typed.NewParser(document); err != nil {
				b.Fatal(err)
			}
		}
	})
}
