package scenario

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/applysim/applysim/sim/internal/kustomization"
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// A source holds the files that a scenario names.
type source struct {
	// locate turns a name in the scenario into a path for the other two.
	locate func(name string) string
	read   func(file string) ([]byte, error)
	build  func(folder string) (kustomization.Built, error)
}

func onDiskBeside(scenarioFile string) source {
	return source{read: readFromDisk, build: kustomization.Build, locate: func(name string) string {
		if filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(filepath.Dir(scenarioFile), name)
	}}
}

// inFS shows the files as being in the named folder.
func inFS(files fs.FS, folder, scenarioFile string) source {
	return source{
		locate: func(name string) string { return path.Join(path.Dir(scenarioFile), name) },
		read: func(file string) ([]byte, error) {
			data, err := fs.ReadFile(files, strings.TrimPrefix(file, folder+"/"))
			if err != nil {
				return nil, yamlfile.Unreadable(file, err)
			}
			return data, nil
		},
		build: func(inside string) (kustomization.Built, error) {
			return kustomization.BuildFS(files, strings.TrimPrefix(inside, folder+"/"))
		},
	}
}
