package upgrade_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/upgrade"
)

func ExampleCheck() {
	release := func(role string) []scenario.Manifest {
		manifests, err := upgrade.Read("-", strings.NewReader(`
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: `+role+`}`))
		if err != nil {
			log.Fatal(err)
		}
		return manifests
	}
	result, err := upgrade.Check(context.Background(), upgrade.Options{Old: release("view"), New: release("edit"), Namespace: "shop"})
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range result.Report.Changes {
		fmt.Println(change.Object, change.Outcome, change.Class, change.Changed)
	}
	// Output: RoleBinding/shop/web failed immutable [{.roleRef.name "view" "edit"}]
}
