package merge_test

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/applysim/applysim/deploy/merge"
)

func ExampleThreeWay() {
	schema, _ := merge.BuiltinSchema(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	recorded := map[string]any{"spec": map[string]any{"paused": true}}
	desired := map[string]any{"spec": map[string]any{"strategy": map[string]any{"type": "Recreate"}}}
	live := map[string]any{"spec": map[string]any{
		"paused":   true,
		"replicas": 5,
		"strategy": map[string]any{"type": "RollingUpdate", "rollingUpdate": map[string]any{"maxSurge": "25%"}},
	}}

	fmt.Println(merge.ThreeWay(schema, recorded, desired, live, merge.Options{}))
	// Output: map[spec:map[replicas:5 strategy:map[type:Recreate]]] <nil>
}

func ExampleThreeWay_conflicts() {
	manifest := map[string]any{"spec": map[string]any{"replicas": 3}}
	live := map[string]any{"spec": map[string]any{"replicas": 5}}

	_, err := merge.ThreeWay(merge.Schemaless(), manifest, manifest, live, merge.Options{DetectConflicts: true})
	fmt.Println(err)
	// Output: the merge would undo changes to the live object: .spec.replicas was changed
}
