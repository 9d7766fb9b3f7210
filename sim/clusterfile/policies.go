package clusterfile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/scenario"
)

// A policyKind is validating or mutating, each of which a server loads apart.
type policyKind struct {
	kind, resource string
	// policy and binding are the specs of a probe that draws a warning or an error with the probe's name.
	policy, binding scenario.Content
}

var policyKinds = []policyKind{
	{
		kind: "ValidatingAdmissionPolicy", resource: "validatingadmissionpolic",
		policy:  scenario.Content{"validations": []any{scenario.Content{"expression": "false"}}},
		binding: scenario.Content{"validationActions": []any{"Warn"}},
	},
	{
		kind: "MutatingAdmissionPolicy", resource: "mutatingadmissionpolic",
		policy: scenario.Content{"reinvocationPolicy": "Never", "mutations": []any{scenario.Content{
			"patchType": "JSONPatch", "jsonPatch": scenario.Content{"expression": `[JSONPatch{op: "remove", path: "/absent"}]`},
		}}},
		binding: scenario.Content{},
	},
}

// awaitPolicies waits for a real server, which loads policies once a second and says
// nothing when it has. A policy made after the others shows that it has them all.
func awaitPolicies(ctx context.Context, config *rest.Config, installed []scenario.Manifest) error {
	for _, each := range policyKinds {
		if slices.ContainsFunc(installed, func(manifest scenario.Manifest) bool { return manifest.Object.GetKind() == each.kind+"Binding" }) {
			if err := each.await(ctx, config); err != nil {
				return fmt.Errorf("waiting for the server to load each %s: %w", each.kind, err)
			}
		}
	}
	return nil
}

func (k policyKind) await(ctx context.Context, config *rest.Config) (err error) {
	name := "applysim-probe-" + strings.ToLower(k.kind)
	heard := &listener{word: name}
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = heard
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	client := dynamic.NewForConfigOrDie(config) // The same configuration has just made a client.
	rule := scenario.Content{
		"apiGroups": []any{""}, "apiVersions": []any{"v1"}, "operations": []any{"CREATE"}, "resources": []any{"podtemplates"}, "resourceNames": []any{name},
	}
	for _, part := range []struct {
		kind, resource string
		spec           scenario.Content
	}{
		{k.kind, k.resource + "ies", with(k.policy, "matchConstraints", scenario.Content{"resourceRules": []any{rule}})},
		{k.kind + "Binding", k.resource + "ybindings", with(k.binding, "policyName", name)},
	} {
		probe := &unstructured.Unstructured{Object: scenario.Content{"spec": part.spec}}
		probe.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind(part.kind))
		probe.SetName(name)
		stored := client.Resource(admissionv1.SchemeGroupVersion.WithResource(part.resource))
		if _, err := stored.Create(ctx, probe, metav1.CreateOptions{}); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, stored.Delete(ctx, name, metav1.DeleteOptions{})) }()
	}
	template := &corev1.PodTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Template:   corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}}},
	}
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := typed.CoreV1().PodTemplates(metav1.NamespaceDefault).Create(ctx, template, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return heard.said || err != nil && strings.Contains(err.Error(), "policy '"+name), nil
	})
}

func with(content scenario.Content, key string, value any) scenario.Content {
	extended := scenario.Content{key: value}
	for key, value := range content {
		extended[key] = value
	}
	return extended
}

type listener struct {
	word string
	said bool
}

func (l *listener) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	l.said = l.said || strings.Contains(text, l.word)
}
