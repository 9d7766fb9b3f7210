package sim_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/applysim/applysim/sim"
)

var _ = It("WithWebhooks leads the configurations in a folder to a handler", func(ctx SpecContext) {
	folder := GinkgoT().TempDir()
	Expect(os.WriteFile(filepath.Join(folder, "manifests.yaml"), []byte(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: validating-webhook-configuration}
webhooks:
  - {name: secrets.example.com, sideEffects: None, admissionReviewVersions: [v1],
     clientConfig: {service: {namespace: system, name: webhook-service, path: /validate}},
     rules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]}
`), 0o600)).To(Succeed())
	mux := http.NewServeMux()
	mux.Handle("/validate", &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		return admission.Denied("not " + request.Name)
	})})
	client := kubernetes.NewForConfigOrDie(sim.Start(GinkgoT(), sim.WithWebhooks(mux, folder)))
	_, err := client.CoreV1().Secrets("default").Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "this"}}, metav1.CreateOptions{})
	Expect(err).To(MatchError(`admission webhook "secrets.example.com" denied the request: not this`))

	_, err = sim.New(ctx, sim.WithWebhooks(mux, GinkgoT().TempDir()))
	Expect(err).To(MatchError(ContainSubstring("holds no MutatingWebhookConfiguration or ValidatingWebhookConfiguration")))
})
