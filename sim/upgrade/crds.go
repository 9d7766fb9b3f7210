package upgrade

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
)

// schemasOf has the schema of each version that a CRD serves.
func schemasOf(crd *unstructured.Unstructured) map[string]map[string]any {
	schemas := map[string]map[string]any{}
	for _, version := range object.Maps(crd.Object, "spec", "versions") {
		if version["served"] == true {
			schemas[textOf(version, "name")] = nil
			for _, schema := range mapsAt(version, "schema.openAPIV3Schema") {
				schemas[textOf(version, "name")] = schema
			}
		}
	}
	return schemas
}

// narrowings say what a CRD no longer serves. The objects and clients that this breaks are in the user's cluster, out of sight.
func (t transition) narrowings() (notes []reports.Note) {
	if object.KindOf(t.Object) != object.CRDKind {
		return nil
	}
	was, is := schemasOf(t.before), schemasOf(t.after)
	for _, version := range slices.Sorted(maps.Keys(was)) {
		if _, served := is[version]; !served {
			notes = append(notes, t.note(reports.NoteCRDVersion, "it stops serving %s, so every client and manifest of that version fails", version))
		} else if dropped := droppedFields("", was[version], is[version]); len(dropped) > 0 {
			notes = append(notes, t.note(reports.NoteCRDField, "%s drops %s, which the server then prunes from stored objects", version, few(dropped)))
		}
	}
	return notes
}

// droppedFields lists the outermost fields that one schema keeps and the next prunes.
func droppedFields(path string, was, is map[string]any) (dropped []string) {
	schemaAt := func(fields map[string]any, key string) map[string]any {
		inner, _ := fields[key].(map[string]any)
		return inner
	}
	const keepsUnknown = "x-kubernetes-preserve-unknown-fields"
	isOpen := func(schema map[string]any) bool {
		return schema[keepsUnknown] == true || schema["additionalProperties"] != nil
	}
	if isOpen(was) && !isOpen(is) && is["type"] == "object" {
		dropped = append(dropped, path+".*")
	}
	for _, name := range slices.Sorted(maps.Keys(schemaAt(was, "properties"))) {
		if next := schemaAt(schemaAt(is, "properties"), name); next != nil {
			dropped = append(dropped, droppedFields(path+"."+name, schemaAt(schemaAt(was, "properties"), name), next)...)
		} else if !isOpen(is) && (path != "" || name != "apiVersion" && name != "kind" && name != "metadata") {
			dropped = append(dropped, path+"."+name)
		}
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if schemaAt(was, key) != nil && schemaAt(is, key) != nil {
			dropped = append(dropped, droppedFields(path+"[*]", schemaAt(was, key), schemaAt(is, key))...)
		}
	}
	return dropped
}

// withoutDescriptions is a copy of a CRD's content without its documentation.
func withoutDescriptions(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			if _, isText := field.(string); key != "description" || !isText {
				fields[key] = withoutDescriptions(field)
			}
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, each := range value {
			items[i] = withoutDescriptions(each)
		}
		return items
	}
	return value
}

// definesAlike says whether two CRDs, stored or not, serve the same versions with the same schemas.
func definesAlike(a, b *unstructured.Unstructured) bool {
	return maps.EqualFunc(schemasOf(a), schemasOf(b), func(a, b map[string]any) bool {
		return content.Equal(withoutDescriptions(a), withoutDescriptions(b))
	})
}

const staleCRDRemedy = "Helm never upgrades crds/; apply the new chart's first, and check with --crds on that folder"

// noteStaleCRDs compares the new chart's crds/ with what the cluster has, which an upgrade leaves as it is.
func (c *check) noteStaleCRDs(ctx context.Context) error {
	known := map[string]*unstructured.Unstructured{}
	if c.OldChart != nil {
		for _, crd := range c.OldChart.chart.CRDs {
			known[crd.Object.GetName()] = crd.Object
		}
	}
	for _, given := range slices.Concat(c.platform, c.given) {
		if object.KindOf(given.Object) == object.CRDKind {
			known[given.Object.GetName()] = given.Object
		}
	}
	var stale []string
	for _, crd := range c.items(c.NewChart.chart.CRDs, c.Namespace) {
		if object.KindOf(crd.Object) != object.CRDKind || c.newOf[crd.id()] != nil {
			continue
		}
		// One that is in both charts and not in the cluster belongs to a subchart that is turned off.
		stored, err := c.get(ctx, crd.id())
		if err != nil {
			return err
		}
		if former := known[crd.Object.GetName()]; former != nil && (stored == nil || definesAlike(former, crd.Object)) || stored != nil && definesAlike(stored, crd.Object) {
			continue
		}
		c.staleCRDs[object.DefinedBy(crd.Object)], stale = true, append(stale, crd.Object.GetName())
	}
	if len(stale) > 0 {
		c.warned = append(c.warned, reports.Note{
			Kind: reports.NoteCRDsFolder, Message: "the cluster's CRDs stay behind those in the new chart: " + few(stale), Remedy: staleCRDRemedy,
		})
	}
	return nil
}
