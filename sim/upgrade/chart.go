package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/yamlfile"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/upgrade/internal/helm"
	"github.com/applysim/applysim/sim/upgrade/internal/plain"
)

// A Chart is one of Helm's, with the values to deploy it with.
type Chart struct {
	chart  *helm.Chart
	values []helm.Values
}

// IsChart says whether a path is a folder with a Chart.yaml, or is named as a chart's archive.
func IsChart(path string) bool { return helm.IsChart(path) }

// Values are the content of values files, of which the last wins.
type Values struct{ files []helm.Values }

// ReadValues reads each file once, so it may be a pipe.
func ReadValues(paths ...string) (values Values, err error) {
	for _, path := range paths {
		if strings.Contains(path, "://") {
			return values, &scenario.Error{File: path, Cause: "applysim reads no URL; download it first"}
		}
		file, err := os.Open(path)
		if err != nil {
			return values, yamlfile.Unreadable(path, err)
		}
		text, err := yamlfile.Read(path, file)
		if file.Close(); err == nil {
			text, err = yamlfile.Text(path, text)
		}
		var documents []yamlfile.Node
		if err == nil {
			documents, _, err = yamlfile.ParseRepeating(path, text)
		}
		if at := slices.IndexFunc(documents, func(each yamlfile.Node) bool { return !each.IsMapping() }); at >= 0 {
			err = documents[at].Errorf("values must be a mapping")
		}
		if err != nil {
			return values, err
		}
		values.files = append(values.files, helm.Values{File: path, Text: text})
	}
	return values, nil
}

// ReadChart reads a chart's folder or archive.
func ReadChart(path string, values Values) (*Chart, error) {
	chart, err := helm.Load(path)
	if err != nil {
		return nil, err
	}
	return &Chart{chart, values.files}, nil
}

func (c *Chart) crds() []scenario.Manifest {
	if c == nil {
		return nil
	}
	return c.chart.CRDs
}

func (c *Chart) title() string {
	if c == nil {
		return ""
	}
	return strings.TrimSpace(c.chart.Name + " " + c.chart.Version)
}

// completeForHelm finds Helm, and the way in which it would apply.
func (p *plan) completeForHelm(ctx context.Context) (err error) {
	switch {
	case p.OldChart != nil && len(p.Old) > 0 || p.NewChart != nil && len(p.New) > 0:
		return errors.New("each side is a chart or manifests, and not both")
	case p.FieldManager != "" && p.FieldManager != plain.HelmManager:
		return fmt.Errorf("a chart is deployed by Helm, which cannot apply as %q", p.FieldManager)
	}
	p.FieldManager = plain.HelmManager
	if p.program, err = helm.Find(ctx, p.Helm); err != nil {
		return err
	}
	if p.program.AppliesServerSide() {
		// Helm keeps to the way in which a release was installed.
		p.Strategy = cmp.Or(p.Strategy, p.FromStrategy)
		return nil
	}
	if p.Strategy == scenario.ServerSide && p.NewChart != nil || p.FromStrategy == scenario.ServerSide && p.OldChart != nil {
		return fmt.Errorf("a server-side apply needs Helm 4, and this is %s; name another with --helm", p.program.Version)
	}
	if p.Strategy = cmp.Or(p.Strategy, scenario.ClientSide); p.OldChart != nil {
		p.FromStrategy = scenario.ClientSide
	}
	return nil
}

// installChart gets Old into the cluster somehow, since the user's has it.
func (c *check) installChart(ctx context.Context, request subject.ApplyRequest) error {
	d := c.newDeploy(helm.Install, c.OldChart, request)
	if err := d.run(ctx); err != nil || d.stopped == nil {
		return err
	}
	if d.unrendered {
		return &scenario.Error{File: c.OldChart.chart.Path, Cause: "Helm cannot install it: " + c.helmSaid(d.stopped)}
	}
	if err := d.goOn(ctx); err != nil {
		return err
	}
	if !slices.ContainsFunc(c.old, func(old *item) bool { return c.failures[old.key()] != nil }) {
		c.unchecked = append(c.unchecked, reports.Note{
			Kind: reports.NoteNotInstalled, Message: "Helm could not install OLD, so its manifests were applied without it: " + c.helmSaid(d.stopped),
		})
	}
	return c.recordRelease(ctx)
}

func (c *check) upgradeChart(ctx context.Context, request subject.ApplyRequest) error {
	verb := helm.Upgrade
	if c.OldChart == nil && len(c.Old) == 0 {
		verb = helm.Install
	}
	if err := c.restoreGivenCRDs(ctx, request); err != nil {
		return err
	}
	d := c.newDeploy(verb, c.NewChart, request)
	err := d.run(ctx)
	if err == nil && verb == helm.Upgrade {
		err = c.noteStaleCRDs(ctx)
	}
	if c.pruned = d.stopped == nil || d.unrendered; err != nil || d.stopped == nil {
		return err
	}
	if said := d.stopped.Error(); d.unrendered && strings.Contains(said, "missing in charts/") {
		return &scenario.Error{File: c.NewChart.chart.Path, Cause: c.helmSaid(d.stopped)}
	} else if d.unrendered {
		c.old = nil // Nothing is known of what New would keep.
	} else if err := d.goOn(ctx); err != nil {
		return err
	}
	if len(c.failed) == 0 && !slices.ContainsFunc(c.new, func(each *item) bool { return c.failures[each.key()] != nil && !each.undefined() }) {
		c.failed = append(c.failed, reports.Note{Kind: reports.NoteHelmFails, Message: c.helmSaid(d.stopped)})
	}
	return nil
}

func (c *check) helmSaid(err error) string {
	said, _, _ := strings.Cut(err.Error(), "\n\nUse --debug")
	for _, prefix := range []string{"UPGRADE FAILED: ", "INSTALLATION FAILED: "} {
		said = strings.TrimPrefix(said, prefix)
	}
	return shorten(c.secrets.Replace(strings.Join(strings.Fields(said), " ")))
}

// restoreGivenCRDs undoes what installing the old chart's crds/ may have done to the CRDs that the user's cluster has.
func (c *check) restoreGivenCRDs(ctx context.Context, request subject.ApplyRequest) error {
	if c.OldChart == nil {
		return nil
	}
	request.Strategy, request.Force = scenario.ServerSide, true
	return c.send(ctx, request, where(c.given, func(given *item) bool {
		return slices.ContainsFunc(c.OldChart.chart.CRDs, func(crd scenario.Manifest) bool { return object.IDOf(crd.Object) == given.id() })
	}))
}

// recordRelease tells Helm that Old is its release, where Helm did not install it, or not to the end.
func (c *check) recordRelease(ctx context.Context) error {
	var manifests []*unstructured.Unstructured
	for _, old := range c.itemsOf(stepOld) {
		manifest := old.Object
		if old.exported {
			var err error
			if manifest, err = plain.HelmsPart(old.Object); err != nil {
				return err
			}
		}
		if !old.foreign && c.failures[old.key()] == nil {
			manifests = append(manifests, manifest)
		}
	}
	record, err := c.release.Record(manifests, c.FromStrategy)
	if err == nil {
		err = errors.Join(c.assumeNamespace(ctx, c.release.Namespace), c.delete(ctx, object.IDOf(record)))
	}
	if err == nil {
		secrets, _ := c.live.ByKind(record.GroupVersionKind())
		_, err = c.live.Client(secrets, record.GetNamespace()).Create(ctx, record, metav1.CreateOptions{})
	}
	return err
}

// makeRoom removes what stops Helm at once, and would not in the user's cluster. It says whether there was any.
func (d *deploy) makeRoom(ctx context.Context) (made bool, err error) {
	defined := map[schema.GroupKind][]any{}
	for _, each := range d.sent {
		kind := object.KindOf(each.Object)
		version := map[string]any{
			"name": each.Ref().Version, "served": true, "storage": len(defined[kind]) == 0,
			"schema": map[string]any{"openAPIV3Schema": map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
		}
		_, served := d.live.ByKind(each.Ref().GroupVersionKind)
		if each.undefined() && !served && !slices.ContainsFunc(defined[kind], func(other any) bool { return other.(map[string]any)["name"] == version["name"] }) {
			defined[kind] = append(defined[kind], version)
		}
	}
	for kind, versions := range defined {
		if err := d.assumeCRD(ctx, kind, versions); err != nil {
			return false, err
		}
	}
	if d.step != stepOld {
		return len(defined) > 0, nil
	}
	adopted, err := d.adopt(ctx)
	return adopted || len(defined) > 0, err
}

// assumeCRD stands in for a CRD that nobody gave, so that Helm gets to all the other objects.
func (d *deploy) assumeCRD(ctx context.Context, kind schema.GroupKind, versions []any) error {
	resource, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	scope := "Namespaced"
	if strings.HasPrefix(kind.Kind, "Cluster") {
		scope = "Cluster"
	}
	crd := assumed("apiextensions.k8s.io/v1", object.ID{Kind: object.CRDKind.Kind, Name: resource.GroupResource().String()}, scenario.Content{"spec": map[string]any{
		"group": kind.Group, "scope": scope, "versions": versions, "names": map[string]any{"kind": kind.Kind, "plural": resource.Resource},
	}})
	crd.Object.SetAnnotations(map[string]string{"api-approved.kubernetes.io": "unapproved"})
	if err := d.create(ctx, crd); err != nil {
		return err
	}
	_, err := d.live.AwaitCRD(ctx, crd.Object.GetName())
	return err
}

// adopt takes into the old release what the cluster had before it, and brings the CRDs that its own objects need.
func (d *deploy) adopt(ctx context.Context) (adopted bool, err error) {
	marks := &unstructured.Unstructured{}
	d.release.Mark(marks)
	for _, old := range d.itemsOf(stepOld) {
		stored, err := d.get(ctx, old.id())
		isNeeded := object.KindOf(old.Object) == object.CRDKind && slices.ContainsFunc(d.sent, func(each *item) bool {
			return object.KindOf(each.Object) == object.DefinedBy(old.Object)
		})
		switch {
		case err != nil:
		case stored == nil && isNeeded:
			adopted, err = true, d.send(ctx, d.request, []*item{old})
		case stored != nil && !d.release.Owns(stored):
			resource, _ := d.live.ByKind(stored.GroupVersionKind())
			adopted = true
			_, err = d.live.Client(resource, stored.GetNamespace()).Patch(ctx, stored.GetName(), types.MergePatchType,
				[]byte(content.Render(marks.Object)), metav1.PatchOptions{FieldManager: plain.HelmManager})
		}
		if err != nil {
			return false, err
		}
	}
	return adopted, nil
}
