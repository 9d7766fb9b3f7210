package reports

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestReports(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "reports")
}

// resultOf is a small result. A failed one fails a match in its second step.
func resultOf(scenario string, status Status, edits ...func(*Result)) Result {
	result := Result{
		Scenario: scenario, Strategy: "server-side", Backend: "memory", Subject: "builtin", SubjectVersion: "v1", Status: status,
		File: scenario + ".scenario.yaml", Repeat: []string{"applysim", "run", "my scenarios/" + scenario + ".scenario.yaml"}, WallSeconds: 0.012,
		Steps: []Step{{Verb: "apply", Line: 4, Status: Passed}},
	}
	switch status {
	case Failed:
		result.Steps = append(result.Steps, Step{Name: "scale up", Verb: "apply", Line: 9, Status: Failed, Mismatches: []Mismatch{
			{Check: "match", Line: 12, Object: "Deployment/web", Path: ".spec.replicas", Expected: "5", Actual: "2"},
			{Check: "owners", Line: 13, Object: "Deployment/web", Path: ".spec.replicas", Expected: "[hpa]", Actual: "[subject]"},
		}}, Step{Verb: "wait", Line: 14, Status: NotRun})
	case Unsupported:
		result.Reason, result.Steps = "needs prune", []Step{}
	case Errored:
		result.Reason = "etcd did not start"
	}
	for _, edit := range edits {
		edit(&result)
	}
	return result
}

func optional(result *Result) { result.Optional = true }

func by(subject string) func(*Result) { return func(result *Result) { result.Subject = subject } }

func runOf(results ...Result) Run { return NewRun(results) }

func oneOfEach() Run {
	return runOf(resultOf("a", Passed), resultOf("b", Failed), resultOf("c", Unsupported), resultOf("d", Errored))
}

// richResult has every part of the model.
func richResult() Result {
	return resultOf("slow-rollout", Failed, func(r *Result) {
		r.About, r.Tags, r.Incidents = "A waiter must not say ready while old pods remain.", []string{"rollout"}, []string{"https://example.com/incident"}
		r.Steps[0].Outcomes = map[string]string{"Deployment/web": "configured"}
		r.Steps[0].Changes = []Change{{
			Object: "Deployment/web",
			Fields: []FieldChange{{Path: ".spec.replicas", Before: "2", After: "3"}, {Path: ".spec.paused", Before: "true"}, {Path: ".metadata.labels.tier", After: `"web"`}},
			Owners: []FieldOwners{{Path: ".spec.replicas", Managers: []string{"hpa", "subject"}}},
		}}
		r.Steps[0].Requests = []Request{{Verb: "apply", Path: "/apis/apps/v1/namespaces/default/deployments/web", DryRun: true, Fault: "drop", Count: 2}}
		r.Steps[1].Errors = []Refusal{{Object: "Deployment/web", Class: "conflict", Fields: []string{".spec"}, Conflicts: []Conflict{{".spec.replicas", "hpa"}}, Message: "Apply failed"}}
		r.Steps[1].Wait = &Wait{Verdict: "ready", Reason: "all is well", Seconds: 30, Truth: "progressing", TruthSeconds: new(90.0), Grade: "early", Rollouts: []Rollout{{
			Object: "Deployment/web", Samples: []Sample{{0, 3, 4, 1, 3}, {30, 3, 4, 2, 3}, {60, 3, 4, 3, 3}, {90, 3, 3, 3, 3}},
		}}}
	})
}

func written(format Format, run Run) string {
	GinkgoHelper()
	var out strings.Builder
	Expect(Write(&out, format, run)).To(Succeed())
	return out.String()
}

func fileWith(content string) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "file.json")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func contentOf(path string) string {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}
