package upgrade

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

// truthOf takes a workload whose controller is not simulated for one that wants no pod.
func (c *check) truthOf(ctx context.Context, workload *item) (controllers.Truth, error) {
	truth, err := c.runner.Controllers().Truth(ctx, controllers.Ref(workload.id()))
	if errors.Is(err, controllers.ErrNotModelled) {
		return controllers.Truth{State: controllers.Ready}, nil
	}
	return truth, err
}

// checkPods says which of the stored workloads get no pods, or none that start.
func (c *check) checkPods(ctx context.Context, workloads []transition, reached reach, report *reports.Upgrade) error {
	validates := slices.ContainsFunc(slices.Concat(c.platform, c.old, c.new), isValidating)
	for _, t := range workloads {
		truth, err := c.truthOf(ctx, t.item)
		if err != nil {
			return err
		}
		// A CronJob makes its pods later, and a DaemonSet on nodes that only the user's cluster has.
		later := t.is("batch", "CronJob") || t.is("", "ReplicationController") || t.is("apps", "DaemonSet") && truth.Desired == 0
		if later || validates && t.outcome != scenario.Unchanged {
			refusal, warnings, err := c.tryPod(ctx, t)
			if err != nil {
				return err
			}
			reached.add(slices.DeleteFunc(warnings, func(text string) bool {
				found := webhookWarning.FindStringSubmatch(text)
				return found == nil || !slices.ContainsFunc(c.configurationsOf([2]string(found[1:])), isValidating)
			}), "the pods of "+t.name())
			if later {
				truth.Refusal = refusal
			}
		}
		switch {
		case truth.Refusal != "":
			report.Failures = append(report.Failures, t.note(reports.NotePodsRefused, "it is stored, and its pods are refused: %s", c.shownMessage(t.item, truth.Refusal)))
		case t.Ref().Group == "apps" && (truth.State == controllers.Progressing || truth.State == controllers.Failed):
			report.Warnings = append(report.Warnings, t.note(reports.NoteNotReady, "it does not become ready here: %s", c.shownMessage(t.item, truth.Reason)))
		}
	}
	return nil
}

func isValidating(each *item) bool { return each.is(admissionGroup, "ValidatingWebhookConfiguration") }

type warningList []string

func (w *warningList) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

// tryPod has the server try one pod of a workload's template.
func (c *check) tryPod(ctx context.Context, t transition) (refusal string, warnings warningList, err error) {
	pod := &unstructured.Unstructured{Object: content.Copy(podTemplateOf(t.after))}
	pod.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: "Pod"})
	pod.SetName("")
	pod.SetGenerateName(t.Object.GetName() + "-")
	config := c.runner.Controllers().Observe(c.runner.Config())
	config.WarningHandlerWithContext = &warnings
	client, err := dynamic.NewForConfig(config)
	if err == nil {
		pods := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "pods"}).Namespace(t.Object.GetNamespace())
		_, err = pods.Create(ctx, pod, metav1.CreateOptions{DryRun: dryRun})
	}
	if isRefusal(err) {
		return err.Error(), warnings, nil
	}
	return "", warnings, err
}
