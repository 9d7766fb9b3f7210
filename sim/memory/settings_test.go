package memory_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
)

// The specs of "applysim assets" compare settings with the real server, since some need a process of their own.
var _ = Describe("a cluster's settings", func() {
	DescribeTable("are refused", func(ctx SpecContext, server backend.Server, cause string) {
		startMemory()
		_, err := memory.New().Start(ctx, backend.Options{Server: server})
		Expect(err).To(MatchError(ContainSubstring(cause)))
	},
		EntryDescription("%[2]s"),
		Entry(nil, backend.Server{FeatureGates: map[string]bool{"Teleport": true}}, "unrecognized feature gate: Teleport"),
		Entry(nil, backend.Server{FeatureGates: map[string]bool{"CBORServingAndStorage": true}}, "CBORServingAndStorage is not modelled"),
		Entry(nil, backend.Server{FeatureGates: map[string]bool{"ContainerStopSignals": true}}, "use a process for each"),
		Entry(nil, backend.Server{RuntimeConfig: map[string]bool{"apps/v9": true}}, "apps/v9 that has not been registered"),
		Entry(nil, backend.Server{RuntimeConfig: map[string]bool{"shop.example/v1": true}}, "unknown api groups shop.example/v1"),
		Entry(nil, backend.Server{ForbidPrivileged: true}, "an earlier memory cluster"),
		Entry(nil, backend.Server{AuthorizationModes: []string{"Webhook"}}, `mode "Webhook" is not one of`),
		Entry(nil, backend.Server{AuthorizationModes: []string{"RBAC", "RBAC"}}, "RBAC is repeated"),
	)

	DescribeTable("decide who may read", func(ctx SpecContext, mode string, status int) {
		c := callerOf(start(memory.New(), backend.Options{Server: backend.Server{AuthorizationModes: []string{mode}}}))
		c.expect(ctx, step{Send: "GET $core", Headers: map[string]string{"Impersonate-User": "visitor"}, Status: status})
	}, EntryDescription("%s: %d"), Entry(nil, "RBAC", 403), Entry(nil, "AlwaysAllow", 200), Entry(nil, "AlwaysDeny", 403))
})

var _ = It("takes a client in this process that sends a ServiceAccount's token for that account, in its own cluster only", func(ctx SpecContext) {
	own, other := callerOf(startMemory()), callerOf(startMemory())
	tokenOf := func(c *caller) map[string]string {
		c.expect(ctx, step{Send: "POST $core/serviceaccounts", Body: manifest(`{metadata: {name: robot}}`), Status: 201})
		issued := decode[struct{ Status struct{ Token string } }](c.expect(ctx, step{Send: "POST $core/serviceaccounts/robot/token", Body: object{}}))
		return map[string]string{"Authorization": "Bearer " + issued.Status.Token}
	}
	token := tokenOf(own)
	own.expect(ctx, step{Send: "GET $core", Headers: token, Status: 403, Has: "system:serviceaccount:default:robot"})
	own.expect(ctx, step{Send: "GET $core", Headers: tokenOf(other), Status: 401})
	own.expect(ctx, step{Send: "DELETE $core/serviceaccounts/robot", Status: 200})
	own.expect(ctx, step{Send: "GET $core", Headers: token, Status: 401})
})
