// Package scenarios is the catalogue: the scenarios that ship with applysim, by topic.
package scenarios

import (
	"embed"

	"github.com/applysim/applysim/sim/scenario"
)

//go:generate go run "-ldflags=-s -w" ./internal/generate .

//go:embed */*.yaml manifests/generated manifests/kustomized
var files embed.FS

// Catalogue loads every scenario that is built into the program.
func Catalogue() ([]*scenario.Scenario, error) { return scenario.LoadFS(files, "scenarios") }
