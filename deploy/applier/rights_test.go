package applier_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/applysim/applysim/deploy/applier"
)

func may(resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{resource}, Verbs: verbs}
}

// confine makes the appliers of the spec act as a user with only these rights, in the default namespace.
func confine(rules ...rbacv1.PolicyRule) {
	GinkgoHelper()
	name := metav1.ObjectMeta{Namespace: "default", Name: "ci"}
	Expect(admin.Create(ctx, &rbacv1.Role{ObjectMeta: name, Rules: rules})).To(Succeed())
	Expect(admin.Create(ctx, &rbacv1.RoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "ci"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "ci"}}})).To(Succeed())
	Eventually(func() (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "ci", ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: "default", Resource: rules[0].Resources[0], Verb: rules[0].Verbs[0]},
		}}
		err := admin.Create(ctx, review)
		return review.Status.Allowed, err
	}, "1m").Should(BeTrue())
	config.Impersonate.UserName = "ci"
}

var _ = Describe("with only the rights that the docs list", func() {
	recreateStrategy := `{spec: {strategy: {type: Recreate}}}`

	It("server-side apply tells immutable from invalid, and repairs, without update", func() {
		confine(may("deployments", "get", "create", "patch"))
		apply(serverSide, deployment())
		Expect(refusal(serverSide, deployment(newSelector))).To(beClassed(applier.ClassImmutable, ".spec.selector"))
		Expect(refusal(serverSide, deployment(`{spec: {replicas: -1}}`))).To(beClassed(applier.ClassInvalid, ".spec.replicas"))
		Expect(outcome(serverSide, deployment(recreateStrategy))).To(Equal(applier.Configured))
	})

	It("force-replace spares what is unchanged, without update", func() {
		confine(may("deployments", "get", "create", "patch", "delete"))
		apply(forceReplace, deployment())
		Expect(outcome(forceReplace, deployment())).To(Equal(applier.Unchanged))
	})

	It("an invalid manifest is not called immutable for want of create", func() {
		apply(serverSide, deployment())
		confine(may("deployments", "get", "patch", "update"))
		Expect(refusal(serverSide, deployment(`{spec: {replicas: -1}}`))).To(And(HaveField("Class", applier.ClassOther), MatchError(ContainSubstring("cannot create"))))
	})

	under(strategies, func(with options) {
		It("a release is applied, recreated and pruned", func() {
			write := "update"
			if with.Strategy == applier.ServerSide {
				write = "patch"
			}
			confine(may("deployments", "get", "create", write, "list", "delete"), may("configmaps", "get", "create", "update"), may("persistentvolumeclaims", "list"))
			with := pruning(recreating(with))
			for _, step := range [][]object{{deployment()}, {deployment(recreateStrategy)}, {deployment(newSelector)}, {}} {
				Expect(apply(with, step...)).To(ConsistOf(And(HaveField("Outcome", Not(BeElementOf(applier.Unchanged, applier.Skipped))), HaveField("Warnings", Not(ContainElement(ContainSubstring("forbidden")))))))
			}
		})
	})

	It("a binding that is given before its role is accepted", func() {
		confine(may("roles", "get", "create", "patch"), may("rolebindings", "get", "create", "patch"))
		role := parse(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [get]}]}`)
		for _, with := range []options{dry(serverSide), serverSide} {
			Expect(summary(apply(with, roleBinding("reader"), role))).To(Equal([]string{"Role/reader created", "RoleBinding/access created"}))
		}
	})
})
