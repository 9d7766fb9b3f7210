package applier_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/deploy/applier"
)

func account(changes ...string) object {
	return parse(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: ci}}`, changes...)
}

func token() object {
	return secret(`{type: kubernetes.io/service-account-token}`, annotated(`kubernetes.io/service-account.name: ci`))
}

var _ = Describe("what the cluster needs first", func() {
	It("is a token's ServiceAccount, whatever order is asked for", func() {
		Expect(summary(apply(serverSide, configMap("a", "{}"), token(), configMap("b", "{}"), account(annotated(`pipecd.dev/order: "5"`))))).To(
			Equal([]string{"ConfigMap/a created", "ServiceAccount/ci created", "Secret/login created", "ConfigMap/b created"}))
	})

	It("keeps a token from being written when its ServiceAccount failed", func() {
		results, _ := try(options{ContinueOnError: true}, token(), account(`{secrets: wrong}`))
		Expect(summary(results)).To(Equal([]string{"ServiceAccount/ci failed", "Secret/login skipped"}))
	})

	It("draws a warning for a token whose ServiceAccount is nowhere", func() {
		Expect(apply(serverSide, token())[0].Warnings).To(ConsistOf(ContainSubstring("ServiceAccount/default/ci")))
		createAs("admin", account())
		Expect(apply(serverSide, token())[0].Warnings).To(BeEmpty())
	})

	It("is a Pod's account and classes, in a dry run too", func() {
		objects := []object{
			pod("web", `serviceAccountName: ci, priorityClassName: urgent, runtimeClassName: safe`), account(),
			parse(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 5}`),
			parse(`{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: safe}, handler: safe}`),
		}
		Expect(apply(dry(serverSide), objects...)[3]).To(And(HaveField("Ref.Kind", "Pod"), HaveField("Outcome", applier.Created), HaveField("Unverified", true)))
	})

	It("yields to the order annotation where the worst is a refusal", func() {
		role := parse(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}}`, annotated(`pipecd.dev/order: "1"`))
		Expect(summary(apply(serverSide, role, roleBinding("reader")))).To(Equal([]string{"RoleBinding/access created", "Role/reader created"}))
	})
})
