package scenario_test

import (
	"fmt"

	"github.com/applysim/applysim/sim/scenario"
)

func ExampleParse() {
	_, err := scenario.Parse("scale.scenario.yaml", []byte(`version: 1
name: scale
steps:
  - edit: {object: Deployment/web, patch: {spec: {replicas: 5}}}
    expect:
      objects:
        Deployment/web: {match: {spec: {replica: 5}}}
`))
	fmt.Println(err)
	// Output: scale.scenario.yaml:7: unknown field "replica"; did you mean "replicas"?
}
