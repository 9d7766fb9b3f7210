package replay

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

// A prober asks the server about a manifest by dry runs, which stay out of the journal.
type prober struct {
	client         dynamic.ResourceInterface
	manifest, live *unstructured.Unstructured
	manager        string
}

// A probed holds either what the server would store or its refusal.
type probed struct {
	object  *unstructured.Unstructured
	refusal *metav1.Status
}

var dryRun = []string{metav1.DryRunAll}

// prober says false if the server does not know the manifest's kind.
func (s *stage) prober(manifest, live *unstructured.Unstructured) (prober, bool) {
	ref := scenario.Manifest{Object: manifest}.Ref()
	client, known := s.world.resource(s.world.client, ref)
	sent := &unstructured.Unstructured{Object: copyOf(content.Of(manifest))}
	sent.SetNamespace(s.world.identify(ref).Namespace)
	return prober{client, sent, live, s.options.Subject.Manager()}, known
}

func answerOf(object *unstructured.Unstructured, err error) (probed, error) {
	refusal, err := refusalIn(err)
	return probed{object, refusal}, err
}

func (p prober) apply(ctx context.Context, force bool) (probed, error) {
	body, err := json.Marshal(p.manifest.Object)
	if err != nil {
		return probed{}, err
	}
	return answerOf(p.client.Patch(ctx, p.manifest.GetName(), types.ApplyYAMLPatchType, body,
		metav1.PatchOptions{DryRun: dryRun, FieldManager: p.manager, Force: &force}))
}

func (p prober) create(ctx context.Context) (probed, error) {
	return answerOf(p.client.Create(ctx, withoutHeldNodePorts(p.manifest, p.live),
		metav1.CreateOptions{DryRun: dryRun, FieldManager: p.manager, FieldValidation: metav1.FieldValidationStrict}))
}

// createAnother shows what the server makes of the manifest where nothing exists.
func (p prober) createAnother(ctx context.Context) (probed, error) {
	p.manifest, p.live = p.manifest.DeepCopy(), nil
	p.manifest.SetName("applysim-probe")
	return p.create(ctx)
}

func (p prober) replace(ctx context.Context) (probed, error) {
	whole := p.manifest.DeepCopy()
	whole.SetResourceVersion(p.live.GetResourceVersion())
	return answerOf(p.client.Update(ctx, whole, metav1.UpdateOptions{DryRun: dryRun, FieldManager: p.manager}))
}

// withoutHeldNodePorts keeps a Service's own ports from being refused as taken.
func withoutHeldNodePorts(manifest, live *unstructured.Unstructured) *unstructured.Unstructured {
	if live == nil || live.GetAPIVersion() != "v1" || live.GetKind() != "Service" {
		return manifest
	}
	var held []int64
	eachNodePort(live, func(fields map[string]any, key string, port int64) { held = append(held, port) })
	manifest = manifest.DeepCopy()
	eachNodePort(manifest, func(fields map[string]any, key string, port int64) {
		if slices.Contains(held, port) {
			delete(fields, key)
		}
	})
	return manifest
}

func eachNodePort(service *unstructured.Unstructured, visit func(fields map[string]any, key string, port int64)) {
	spec, _ := service.Object["spec"].(map[string]any)
	if port, set := spec["healthCheckNodePort"].(int64); set {
		visit(spec, "healthCheckNodePort", port)
	}
	ports, _ := spec["ports"].([]any)
	for _, entry := range ports {
		fields, _ := entry.(map[string]any)
		if port, set := fields["nodePort"].(int64); set {
			visit(fields, "nodePort", port)
		}
	}
}

// unstored lists what a manifest asks for and the live object does not hold.
// The server respells and drops some values, so it is asked before any is held against the subject.
func (s *stage) unstored(ctx context.Context, manifest, live *unstructured.Unstructured) ([]content.Difference, error) {
	if live == nil {
		return []content.Difference{{Expected: "the object", Actual: content.Absent}}, nil
	}
	if live.GetDeletionTimestamp() != nil {
		return []content.Difference{{Expected: "the object", Actual: "one that is being deleted"}}, nil
	}
	asked, shape := content.Asked(manifest), s.world.shapeOf(manifest)
	missing := content.Unstored(asked, live.Object, shape)
	probe, known := s.prober(manifest, live)
	if len(missing) == 0 || !known {
		return missing, nil
	}
	wouldBe, err := probe.apply(ctx, true)
	if wouldBe.refusal != nil {
		wouldBe, err = probe.replace(ctx)
	}
	if wouldBe.refusal != nil {
		wouldBe, err = probe.createAnother(ctx)
	}
	if err != nil || wouldBe.refusal != nil {
		return missing, err
	}
	unavoidable := content.Unstored(asked, wouldBe.object.Object, shape)
	return slices.DeleteFunc(missing, func(found content.Difference) bool {
		return slices.ContainsFunc(unavoidable, func(other content.Difference) bool {
			return other.Path == found.Path && other.Actual == found.Actual
		})
	}), nil
}
