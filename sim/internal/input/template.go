package input

import (
	"strings"

	"github.com/applysim/applysim/sim/internal/yamlfile"
	"github.com/applysim/applysim/sim/scenario"
)

// withTemplates gives each manifest the template that Helm named above it.
func withTemplates(file string, data []byte) ([]scenario.Manifest, error) {
	manifests, err := scenario.ParseDeployed(file, data)
	if err != nil {
		return manifests, err
	}
	text, err := yamlfile.Text(file, data)
	template, number, next := "", 0, 0
	for line := range strings.Lines(string(text)) {
		number++
		rest, separates := strings.CutPrefix(line, "---")
		// Of a file in crds/, Helm names only the first document.
		if separates && !InCRDsFolder(template) {
			template = ""
		}
		if separates {
			line = strings.TrimLeft(rest, " ")
		}
		if named, found := strings.CutPrefix(line, "# Source: "); found {
			template = strings.TrimSpace(named)
		}
		for ; next < len(manifests) && manifests[next].Line <= number; next++ {
			manifests[next].Template = template
		}
	}
	return manifests, err
}

// InCRDsFolder says whether a template's name is that of a file in a chart's crds/.
func InCRDsFolder(template string) bool {
	parts := strings.Split(template, "/")
	for len(parts) > 2 && parts[1] == "charts" {
		parts = parts[2:]
	}
	return len(parts) > 2 && parts[1] == "crds" || len(parts) > 1 && parts[0] == "crds" && parts[1] != "templates"
}
