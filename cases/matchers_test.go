package cases_test

import (
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/applysim/applysim/cases"
	"github.com/applysim/applysim/sim"
)

var _ = Describe("the matchers", func() {
	var (
		secret   *corev1.Secret
		conflict error
	)
	BeforeEach(func(ctx SpecContext) {
		secrets := kubernetes.NewForConfigOrDie(sim.Start(GinkgoT())).CoreV1().Secrets("default")
		apply := func(manager, value string) (*corev1.Secret, error) {
			manifest := corev1apply.Secret("login", "default").WithData(map[string][]byte{"tls.key": []byte(value)})
			return secrets.Apply(ctx, manifest, metav1.ApplyOptions{FieldManager: manager})
		}
		Expect(apply("first", "made-up")).NotTo(BeNil())
		var err error
		secret, err = apply("second", "made-up")
		Expect(err).NotTo(HaveOccurred())
		_, conflict = apply("third", "other")
	})

	It("wants exactly the owners named, and prints no value", func() {
		Expect(secret).To(cases.HaveOwners(".data.tls.key", "second", "first"))
		Expect(InterceptGomegaFailure(func() { Expect(secret).To(cases.HaveOwners(".data.tls.key", "first")) })).To(MatchError(
			`Expected Secret/login, in which it is owned by ["first" "second"], to have .data.tls.key owned by ["first"]`))
	})

	It("cannot be passed by a misspelt path or by stripped managed fields", func() {
		Expect(cases.HaveOwners(".dta.x").Match(secret)).Error().To(MatchError(ContainSubstring(`"data"`)))
		Expect(cases.HaveOwners(".data.*").Match(secret)).Error().To(MatchError(ContainSubstring("no wildcards")))
		Expect(secret).NotTo(cases.HaveOwners(".data"))
		secret.ManagedFields = nil
		Expect(cases.HaveOwners(".data.x").Match(secret)).Error().To(MatchError(ContainSubstring("no managed fields")))
	})

	It("finds a conflict by field and manager", func() {
		Expect(conflict).To(And(cases.ConflictOn(".data.tls.key", "first"), cases.ConflictOn(".data.tls.key", "second")))
		Expect(conflict).NotTo(cases.ConflictOn(".data.tls.key", "third"))
		Expect(errors.New("conflict with first on .data.tls.key")).NotTo(cases.ConflictOn(".data.tls.key", "first"))
		Expect(nil).NotTo(cases.ConflictOn(".data.tls.key", "first"))
	})

	It("judges readiness by the current generation", func() {
		web := &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: "web", Generation: 1},
			Spec:       appsv1.DeploymentSpec{Replicas: new(int32(1))},
			Status:     appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1},
		}
		Expect(web).To(And(cases.BeReady(), Not(cases.HaveFailed())))
		web.Generation = 2
		Expect(web).NotTo(cases.BeReady())
		Expect(&corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodFailed}}).To(cases.HaveFailed())
		Expect(cases.BeReady().Match(secret)).Error().To(MatchError("Secret/login has no readiness to judge"))
	})
})
