package selfcheck_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/internal/selfcheck"
	"github.com/applysim/applysim/sim/scenario"
)

func TestSelfcheck(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "selfcheck")
}

func withConditions(conditions string) selfcheck.View {
	GinkgoHelper()
	live := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, status: {conditions: ["+conditions+"]}}"), &live.Object)).To(Succeed())
	kind, err := fieldmanager.SchemaFor(live.GroupVersionKind())
	Expect(err).NotTo(HaveOccurred())
	view, err := selfcheck.ViewOf(&record.Step{Scenario: &scenario.Scenario{}}, reports.Step{},
		map[object.ID]record.State{{Kind: live.GetKind(), Name: "routes"}: {Live: live, Schema: kind}})
	Expect(err).NotTo(HaveOccurred())
	return view
}

var _ = It("compares a CRD's conditions by type, in any order", func() {
	const established, approved = "{type: Established, status: 'True'}", "{type: KubernetesAPIApprovalPolicyConformant, status: 'True'}"
	authority := withConditions(established + "," + approved)
	Expect(selfcheck.Differences(authority, withConditions(approved+","+established))).To(BeEmpty())
	Expect(selfcheck.Differences(authority, withConditions(approved+", {type: Established, status: 'False'}"))).To(
		HaveExactElements(HaveField("Path", `.status.conditions[type="Established"].status`)))
})
