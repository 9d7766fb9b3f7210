package baseline

import (
	"bytes"
	"encoding/json"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/applysim/applysim/sim/backend"
)

// A SchemaChange is how a type of an older release differs from the linked one.
type SchemaChange struct {
	// Name is that of the OpenAPI definition.
	Name string `json:"name"`
	// Later are the fields that the release does not have yet, and Withdrawn those that the latest has no more.
	Later     []string `json:"later,omitempty"`
	Withdrawn []string `json:"withdrawn,omitempty"`
	// Enums has the values of each field that has others in the latest.
	Enums map[string][]any `json:"enums,omitempty"`
	// Required is set if the release's OpenAPI requires other fields.
	Required *[]string `json:"required,omitempty"`
}

// SchemaChanges are those of this process's release, by name. The latest has none.
var SchemaChanges = sync.OnceValue(func() map[string]SchemaChange {
	changes := map[string]SchemaChange{}
	lines, _ := read(backend.CurrentRelease(), "schemas.jsonl")
	for line := range bytes.Lines(lines) {
		var change SchemaChange
		utilruntime.Must(json.Unmarshal(line, &change))
		changes[change.Name] = change
	}
	return changes
})
