package subject

import (
	"context"
	"errors"
	"fmt"
	"maps"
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
	return helm{
		name: "helm", major: "4", rollBack: "--rollback-on-failure", elsewhere: envtest.Binary,
		features: []scenario.Feature{scenario.FeatureConflicts},
		strategies: map[scenario.Strategy][]string{
			scenario.ClientSide: {"--server-side=false"},
			scenario.ServerSide: {"--server-side=true"},
			// Despite its name, this flag deletes nothing: it sends the whole object.
			scenario.Replace: {"--server-side=false", "--force-replace"},
		},
	}.open(ctx)
}

// Helm3 is the Helm 3 in PATH, named helm or helm3, which must be 3.17 or later. It has no server-side apply.
func Helm3(ctx context.Context) (Subject, error) {
	return helm{
		name: "helm3", major: "3", rollBack: "--atomic", elsewhere: exec.LookPath,
		strategies: map[scenario.Strategy][]string{scenario.ClientSide: nil, scenario.Replace: {"--force"}},
	}.open(ctx)
}

// HelmWait is what Helm or Helm3 returns, with --wait and --wait-for-jobs in each apply.
func HelmWait(helm Subject) Subject { return promising(helm, "-wait", scenario.FeatureApplyWaits) }

// HelmAtomic is HelmWait with --atomic too, which Helm 4 calls --rollback-on-failure.
func HelmAtomic(helm Subject) Subject {
	return promising(helm, "-atomic", scenario.FeatureApplyWaits, scenario.FeatureRollsBack)
}

func promising(helm Subject, suffix string, promises ...scenario.Feature) Subject {
	helm.FieldManager = helm.Manager()
	helm.Name, helm.Features = helm.Name+suffix, slices.Concat(helm.Features, promises)
	return helm
}

// A helm is one major version of Helm.
type helm struct {
	name, major string
	// rollBack is its name for that flag.
	rollBack string
	// strategies are the flags of each, and features those that only this version has.
	strategies map[scenario.Strategy][]string
	features   []scenario.Feature
	// elsewhere finds the program by its name, if the helm in PATH is not this version.
	elsewhere func(name string) (string, error)
	program   string
}

func (h helm) open(ctx context.Context) (Subject, error) {
	version, err := h.find(ctx)
	if err != nil {
		return Subject{}, err
	}
	features := append([]scenario.Feature{
		scenario.FeatureForce, scenario.FeaturePrune, scenario.FeatureDryRun, scenario.FeatureReason, scenario.FeatureOrdering,
		scenario.FeatureAdopt, scenario.FeatureCustomResources, scenario.FeatureWaitAnyKind, scenario.FeaturePruneAcrossNamespaces,
	}, h.features...)
	for _, strategy := range slices.Sorted(maps.Keys(h.strategies)) {
		features = append(features, scenario.Feature(strategy))
	}
	return Subject{Name: h.name, Version: version, Applier: h, Waiter: h, Features: features, Bookkeeping: matching("Secret/sh.helm.release.v1.*")}, nil
}

// find sets the program, and returns its version.
func (h *helm) find(ctx context.Context) (version string, err error) {
	inPath := "helm is not in PATH"
	if h.program, err = exec.LookPath("helm"); err == nil {
		if version, err = h.version(ctx); err == nil {
			return version, nil
		}
		inPath = err.Error()
	}
	if h.program, err = h.elsewhere(h.name); err != nil {
		return "", fmt.Errorf("%s, and %w", inPath, err)
	}
	return h.version(ctx)
}

func (h helm) version(ctx context.Context) (string, error) {
	version, err := launcher{}.version(ctx, []string{h.program, "version", "--short"})
	if err != nil {
		return "", fmt.Errorf("asking %s for its version: %w", h.program, err)
	}
	if !strings.HasPrefix(version, "v"+h.major+".") {
		return "", fmt.Errorf("%s is Helm %s, not Helm %s", h.program, version, h.major)
	}
	return version, nil
}

func (h helm) Apply(ctx context.Context, request ApplyRequest) ([]Claim, error) {
	strategy, known := h.strategies[request.Strategy]
	if !known || request.Recreate || request.CreateNamespace {
		return nil, fmt.Errorf("helm has no flags for this apply: %w", errors.ErrUnsupported)
	}
	args := append([]string{"upgrade", "--install", "--take-ownership"}, strategy...)
	if request.Force && request.Strategy == scenario.ServerSide {
		args = append(args, "--force-conflicts")
	}
	if request.Wait {
		args = append(args, "--wait", "--wait-for-jobs")
	}
	if request.RollBack {
		args = append(args, h.rollBack)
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
	request.Config.Wrap((&pretendInstall{polls: h.major == "3"}).wrap)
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
		// Only from crds/ is a CRD installed before its objects are read. The template still upgrades it.
		if slices.ContainsFunc(objects, func(other *unstructured.Unstructured) bool { return defines(object, other) }) {
			files["crds/"+name] = manifest
		}
	}
	return files
}

func defines(crd, object *unstructured.Unstructured) bool {
	if crd.GetKind() != "CustomResourceDefinition" {
		return false
	}
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return object.GetKind() == kind && object.GroupVersionKind().Group == group
}
