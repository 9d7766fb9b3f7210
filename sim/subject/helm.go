package subject

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

const (
	helmRelease = "applysim"
	chartFolder = "chart"
)

// Helm is the Helm 4 in PATH, or else the one that "applysim setup --helm"
// builds. All that a scenario applies is one release.
func Helm(ctx context.Context) (Subject, error) {
	tool, version, err := findHelm(ctx)
	if err != nil {
		return Subject{}, err
	}
	return Subject{
		Name: "helm", Version: version, Applier: tool, Waiter: tool,
		Features: []scenario.Feature{
			scenario.Feature(scenario.ClientSide), scenario.Feature(scenario.ServerSide), scenario.Feature(scenario.Replace),
			scenario.FeatureForce, scenario.FeaturePrune, scenario.FeatureDryRun, scenario.FeatureReason, scenario.FeatureOrdering,
			scenario.FeatureAdopt, scenario.FeatureConflicts, scenario.FeatureCustomResources, scenario.FeatureWaitAnyKind,
			scenario.FeaturePruneAcrossNamespaces,
		},
		Bookkeeping: matching("Secret/sh.helm.release.v1.*"),
	}, nil
}

type helm struct{ program string }

func findHelm(ctx context.Context) (helm, string, error) {
	inPath := "helm is not in PATH"
	if program, err := exec.LookPath("helm"); err == nil {
		version, err := helm{program}.version(ctx)
		if err == nil {
			return helm{program}, version, nil
		}
		inPath = err.Error()
	}
	program, err := envtest.Binary("helm")
	if err != nil {
		return helm{}, "", fmt.Errorf("%s, and %w", inPath, err)
	}
	version, err := helm{program}.version(ctx)
	return helm{program}, version, err
}

func (h helm) version(ctx context.Context) (string, error) {
	version, err := launcher{}.version(ctx, []string{h.program, "version", "--short"})
	if err != nil {
		return "", fmt.Errorf("asking %s for its version: %w", h.program, err)
	}
	if !strings.HasPrefix(version, "v4.") {
		return "", fmt.Errorf("%s is Helm %s, not Helm 4", h.program, version)
	}
	return version, nil
}

var helmStrategies = map[scenario.Strategy][]string{
	scenario.ClientSide: {"--server-side=false"},
	scenario.ServerSide: {"--server-side=true"},
	// Despite its name, this flag deletes nothing: it sends the whole object.
	scenario.Replace: {"--server-side=false", "--force-replace"},
}

func (h helm) Apply(ctx context.Context, request ApplyRequest) ([]Claim, error) {
	strategy, known := helmStrategies[request.Strategy]
	if !known || request.Recreate || request.CreateNamespace {
		return nil, fmt.Errorf("helm has no flags for this apply: %w", errors.ErrUnsupported)
	}
	args := append([]string{"upgrade", "--install", "--take-ownership"}, strategy...)
	if request.Force && request.Strategy == scenario.ServerSide {
		args = append(args, "--force-conflicts")
	}
	if request.DryRun {
		args = append(args, "--dry-run=server", "--hide-secret")
	}
	objects := request.Objects
	if !request.Prune {
		// Helm deletes whatever leaves the chart.
		objects = slices.Concat(request.Earlier, objects)
	}
	return nil, h.run(ctx, request.Cluster, args, objects)
}

// Wait reaches Helm's waiter, which has no command of its own, through an
// install that stores nothing: see pretendInstall.
func (h helm) Wait(ctx context.Context, request WaitRequest) error {
	if request.Deleted || len(request.Rules) > 0 {
		return fmt.Errorf("helm has no flags for this wait: %w", errors.ErrUnsupported)
	}
	request.Config = rest.CopyConfig(request.Config)
	request.Config.Wrap(new(pretendInstall).wrap)
	args := []string{"install", "--wait", "--wait-for-jobs", "--timeout=1h", "--skip-crds", "--disable-openapi-validation"}
	return h.run(ctx, request.Cluster, args, manifestsOf(request.Objects))
}

func (h helm) run(ctx context.Context, cluster Cluster, args []string, objects []*unstructured.Unstructured) error {
	return launcher{}.within(cluster, func(box sandbox) error {
		for name, file := range chartOf(objects) {
			if err := box.write(chartFolder+"/"+name, file); err != nil {
				return err
			}
		}
		_, err := box.run(ctx, slices.Concat([]string{h.program}, args, []string{"--namespace", cluster.Namespace, helmRelease, box.path(chartFolder)}))
		return err
	})
}

// chartOf keeps the manifests out of the templates, which only quote them, so that {{ in a value stays text.
func chartOf(objects []*unstructured.Unstructured) map[string][]byte {
	files := map[string][]byte{"Chart.yaml": []byte("apiVersion: v2\nname: applysim\nversion: 1.0.0\n")}
	for i, object := range objects {
		// JSON is one line, so that Helm finds no "---" in it, and escapes the "<no value>" that Helm would cut out.
		manifest := content.JSONAsYAML(object.Object)
		name := fmt.Sprintf("%06d.yaml", i)
		files["objects/"+name] = manifest
		files["templates/"+name] = fmt.Appendf(nil, "{{ .Files.Get %q }}\n", "objects/"+name)
		// Only from crds/ is a definition installed before its objects are read. The template still upgrades it.
		if slices.ContainsFunc(objects, func(other *unstructured.Unstructured) bool { return defines(object, other) }) {
			files["crds/"+name] = manifest
		}
	}
	return files
}

func defines(definition, object *unstructured.Unstructured) bool {
	if definition.GetKind() != "CustomResourceDefinition" {
		return false
	}
	group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
	return object.GetKind() == kind && object.GroupVersionKind().Group == group
}
