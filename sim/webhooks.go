package sim

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/webhook"
)

const (
	mutatingKind   = "MutatingWebhookConfiguration"
	validatingKind = "ValidatingWebhookConfiguration"
)

// WebhookClientConfig leads to a path of the handler of WithWebhooks. It is for
// a test that writes a webhook configuration itself.
func WebhookClientConfig(path string) admissionv1.WebhookClientConfig {
	return webhook.ClientConfig(path)
}

// leadToHandler rewrites the clientConfig of a webhook, and keeps only its path.
func leadToHandler(hook map[string]any) {
	path, _, _ := unstructured.NestedString(hook, "clientConfig", "service", "path")
	if address, given, _ := unstructured.NestedString(hook, "clientConfig", "url"); given {
		if parsed, err := url.Parse(address); err == nil {
			path = parsed.Path
		}
	}
	config := webhook.ClientConfig(path)
	hook["clientConfig"] = map[string]any{"url": *config.URL, "caBundle": base64.StdEncoding.EncodeToString(config.CABundle)}
}

func leadConversionsToHandler(crds []source) {
	for _, crd := range crds {
		hook, _, _ := unstructured.NestedFieldNoCopy(crd.object.Object, "spec", "conversion", "webhook")
		if hook, converts := hook.(map[string]any); converts {
			leadToHandler(hook)
		}
	}
}

// installWebhooks returns once the server calls them.
func installWebhooks(ctx context.Context, config *rest.Config, configurations []source, s settings) error {
	if len(configurations) == 0 {
		return nil
	}
	mapper, err := object.NewMapper(config)
	if err != nil {
		return err
	}
	for _, each := range configurations {
		hooks, _ := each.object.Object["webhooks"].([]any)
		for _, hook := range hooks {
			if hook, ok := hook.(map[string]any); ok {
				leadToHandler(hook)
			}
		}
		resource, served := mapper.ByKind(each.object.GroupVersionKind())
		if !served {
			return fmt.Errorf("%s: the server has no %s in %s", each.file, each.object.GetKind(), each.object.GetAPIVersion())
		}
		if _, err := mapper.Client(resource, "").Create(ctx, each.object, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("%s: %w", each.file, err)
		}
	}
	return webhook.AwaitLoaded(ctx, s.backend, s.server, config)
}
