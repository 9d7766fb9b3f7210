package update_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/update"
)

func ExampleFile() {
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "notes.scenario.yaml")
	_ = os.WriteFile(path, []byte(`version: 1
name: notes
steps:
  - apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}}]}
`), 0o644)

	servers := memory.New()
	defer servers.Close()
	report, err := update.File(context.Background(), path, replay.Options{Subject: subject.Builtin(), Backends: []backend.Backend{servers}})
	text, _ := os.ReadFile(path)
	fmt.Printf("%v %v\n%s", err, report.Refusal, text)
	// Output:
	// <nil> <nil>
	// version: 1
	// name: notes
	// steps:
	//   - apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}}]}
	//     expect: {outcomes: {ConfigMap/notes: created}}
}
