package judge_test

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/judge"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/journal"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

func TestJudge(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "judge")
}

var configMaps = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}

// theme is a state of ConfigMap/theme.
func theme(fields string) *unstructured.Unstructured {
	GinkgoHelper()
	state := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte("{apiVersion: v1, kind: ConfigMap, "+fields+"}"), &state.Object)).To(Succeed())
	state.SetName("theme")
	state.SetUID(cmp.Or(state.GetUID(), "first"))
	return state
}

// A fixture is a record in the making: one apply of ConfigMap/theme, with no cluster.
type fixture struct {
	step  *record.Step
	theme *record.Object
	live  *unstructured.Unstructured
	// refuses is the server's validation of a dry run.
	refuses func(body string) bool
}

// An event is one thing that happens in a fixture.
type event func(*fixture)

func newFixture(manifest string, events ...event) *fixture {
	GinkgoHelper()
	kind, err := fieldmanager.SchemaFor(configMaps.GroupVersion().WithKind("ConfigMap"))
	Expect(err).NotTo(HaveOccurred())
	s := &fixture{
		theme:   &record.Object{ID: object.ID{Kind: "ConfigMap", Namespace: "default", Name: "theme"}, Schema: kind},
		refuses: func(string) bool { return false },
	}
	if manifest != "none" {
		s.theme.Manifest = theme(manifest)
	}
	s.step = &record.Step{
		Step: scenario.Step{Apply: &scenario.Apply{}, Expect: &scenario.Expect{MayFail: true}}, Scenario: &scenario.Scenario{},
		Subject: subject.Subject{Name: "tool"}, Strategy: scenario.ClientSide, Objects: []*record.Object{s.theme}, Call: &record.Call{},
		DryRuns: map[record.DryRun]record.Answer{},
		Secrets: content.NewSecrets([]content.Secret{{
			ID: object.ID{Kind: "Secret", Name: "key"}, Content: map[string]any{"stringData": map[string]any{"token": "made-up-0001", "flag": "true", "host": "db.example"}},
		}}, func() string { return "db.example" }),
	}
	for _, happen := range events {
		happen(s)
	}
	s.theme.After = s.live
	return s
}

// verdict answers each dry run as a server with no defaults would.
func (s *fixture) verdict() judge.Verdict {
	for {
		verdict := judge.Step(s.step, judge.Invariants)
		for _, question := range verdict.Unanswered {
			answer := record.Answer{Stored: &unstructured.Unstructured{}}
			if Expect(answer.Stored.UnmarshalJSON([]byte(question.Body))).To(Succeed()); s.refuses(question.Body) {
				answer = record.Answer{Refusal: &metav1.Status{Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid, Message: "no"}}
			}
			s.step.DryRuns[question] = answer
		}
		if len(verdict.Unanswered) == 0 {
			return verdict
		}
	}
}

func (s *fixture) broken() (lines []string) {
	for _, mismatch := range s.verdict().Mismatches {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(mismatch.Check, " ", mismatch.Path)))
	}
	return lines
}

// earlier is a write in an earlier step: the subject's, which stored that manifest, or else an editor's.
func earlier(editor, fields string) event {
	return func(s *fixture) {
		past := &s.theme.History
		past.Writes = append(past.Writes, record.Write{Editor: editor, Before: s.live, After: theme(fields)})
		if s.live, s.theme.Began = theme(fields), theme(fields); editor == "" {
			past.Manifests, past.Stored, past.UID = append(past.Manifests, s.live), s.live, s.live.GetUID()
		}
	}
}

func (s *fixture) request(entry journal.Entry) {
	s.step.Call.Requests, s.theme.Requests, s.theme.Asked = append(s.step.Call.Requests, entry), append(s.theme.Requests, entry), true
}

func reads(s *fixture) {
	s.request(journal.Entry{Action: clienttesting.NewGetAction(configMaps, "default", "theme"), Code: http.StatusOK, Served: true})
	s.theme.WritesSeen = len(s.theme.Writes)
}

// sends is a whole update, of which the server stores something else.
func sends(sent, stored string) event {
	return func(s *fixture) {
		entry := journal.Entry{Action: clienttesting.NewUpdateAction(configMaps, "default", theme(sent)), Code: http.StatusOK, Served: true}
		s.request(entry)
		s.theme.Writes = append(s.theme.Writes, record.Write{Request: entry, Before: s.live, After: theme(stored)})
		s.live, s.theme.WritesSeen = theme(stored), len(s.theme.Writes)
	}
}

func writes(fields string) event { return sends(fields, fields) }

func deletes(with ...object.ID) event {
	return func(s *fixture) {
		entry := journal.Entry{Action: clienttesting.NewDeleteAction(configMaps, "default", "theme"), Code: http.StatusOK, Served: true}
		s.request(entry)
		s.theme.Writes, s.live = append(s.theme.Writes, record.Write{Request: entry, Before: s.live, Deletes: true, Deleted: with}), nil
	}
}

func isRefused(s *fixture) {
	refusal := &metav1.Status{Code: http.StatusForbidden, Message: "forbidden"}
	s.request(journal.Entry{Action: clienttesting.NewUpdateAction(configMaps, "default", theme("")), Code: http.StatusForbidden, Refusal: refusal})
}

func anotherWrites(fields string) event {
	return func(s *fixture) {
		s.theme.Writes, s.live = append(s.theme.Writes, record.Write{Editor: "other", Before: s.live, After: theme(fields)}), theme(fields)
	}
}

func fails(message string) event { return func(s *fixture) { s.step.Call.Err = errors.New(message) } }

func reportsOutcome(outcome scenario.Outcome) event {
	return func(s *fixture) { s.step.Call.Reported = map[object.ID]scenario.Outcome{s.theme.ID: outcome} }
}

func prunes(s *fixture)    { s.step.Apply.Prune = true }
func recreates(s *fixture) { s.step.Apply.OnImmutable = scenario.Recreate }

func by(strategy scenario.Strategy) event { return func(s *fixture) { s.step.Strategy = strategy } }

func refusing(parts ...string) event {
	return func(s *fixture) {
		s.refuses = func(body string) bool {
			for _, part := range parts {
				if !strings.Contains(body, part) {
					return false
				}
			}
			return true
		}
	}
}
