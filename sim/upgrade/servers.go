package upgrade

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/object"
)

const admissionGroup = "admissionregistration.k8s.io"

// cutOffServers deals with the manifests that point the API server at another server, of which none runs here.
// One is applied as it is unless the check would then need that server, or the backend would try to reach it.
func (p *plan) cutOffServers(items []*item) (cut []*item) {
	for _, each := range items {
		var note reports.Note
		switch kind := object.KindOf(each.Object); {
		case kind == object.CRDKind && hasConversionWebhook(each.Object) && (p.dials() || p.needsConversion(each.Object)):
			note = conversionNote(each)
		case each.is(registrationGroup, "APIService") && object.Text(each.Object, "spec", "service", "name") != "" && p.dials():
			note = each.note(reports.NoteAPIService, "its server is not called, so it was applied without .spec.service")
		default:
			continue
		}
		cutOff(each.Object)
		cut = append(cut, each)
		p.noteOnce(note)
	}
	return cut
}

func conversionNote(crd *item) reports.Note {
	return crd.note(reports.NoteWebhook, "its conversion webhook is not called, so it was applied without .spec.conversion")
}

func (p *plan) noteOnce(note reports.Note) {
	if !slices.ContainsFunc(p.unchecked, func(other reports.Note) bool { return other.Kind == note.Kind && other.Object == note.Object }) {
		p.unchecked = append(p.unchecked, note)
	}
}

// dials is true of a real API server, whose backend therefore refuses such manifests.
func (p *plan) dials() bool { return p.on.Name() != "memory" }

// cutOff takes a CRD, an APIService, or a patch of either.
func cutOff(body *unstructured.Unstructured) {
	for _, name := range []string{"conversion", "service", "caBundle", "insecureSkipTLSVerify"} {
		unstructured.RemoveNestedField(body.Object, "spec", name)
	}
}

func hasConversionWebhook(crd *unstructured.Unstructured) bool {
	return object.Text(crd, "spec", "conversion", "strategy") == "Webhook"
}

// needsConversion says whether the manifests hold an object of the kind, and the server could not store or read it by itself:
// it has several versions to go between, or a placeholder for the certificate that the webhook's own controller would put in.
func (p *plan) needsConversion(crd *unstructured.Unstructured) bool {
	versions, used := map[any]bool{}, false
	for _, each := range slices.Concat(p.platform, p.given, p.old, p.new, []*item{{Manifest: manifestOf(crd)}}) {
		switch kind := object.KindOf(each.Object); {
		case kind == object.DefinedBy(crd):
			used, versions[each.Ref().Version] = true, true
		case kind == object.CRDKind && each.Object.GetName() == crd.GetName():
			for _, version := range object.Maps(each.Object.Object, "spec", "versions") {
				if version["storage"] == true {
					versions[fmt.Sprint(version["name"])] = true
				}
			}
		}
	}
	const shortestCertificate = 100
	bundle := object.Text(crd, "spec", "conversion", "webhook", "clientConfig", "caBundle")
	return used && (len(versions) > 1 || bundle != "" && len(bundle) < shortestCertificate)
}

// webhookWarning is how both backends say that a write matched a webhook.
var webhookWarning = regexp.MustCompile(`^admission webhook "([^"]*)" of "([^"]*)"`)

// A reach lists, for each webhook and its configuration, what it would have been asked about.
type reach map[[2]string][]string

func (r reach) add(warnings []string, about string) {
	for _, text := range warnings {
		if found := webhookWarning.FindStringSubmatch(text); found != nil && !slices.Contains(r[[2]string(found[1:])], about) {
			r[[2]string(found[1:])] = append(r[[2]string(found[1:])], about)
		}
	}
}

// webhookNotes has one for each configuration that a write matched.
func (p *plan) webhookNotes(r reach) (notes []reports.Note) {
	reached := map[*item][]string{}
	var configurations []*item
	for _, hook := range slices.SortedFunc(maps.Keys(r), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		for _, each := range p.configurationsOf(hook) {
			if reached[each] == nil {
				configurations = append(configurations, each)
			}
			reached[each] = append(reached[each], r[hook]...)
		}
	}
	for _, each := range configurations {
		names := slices.Compact(slices.Sorted(slices.Values(reached[each])))
		notes = append(notes, each.note(reports.NoteWebhook, "its webhooks are not called, and may change or refuse %s", few(names)))
	}
	return notes
}

// configurationsOf finds the newest manifests that have a webhook. A mutating and a validating one may share both names.
func (p *plan) configurationsOf(hook [2]string) []*item {
	found := where(slices.Concat(p.platform, p.oldHooks, p.old, p.new), func(each *item) bool {
		return each.Ref().Group == admissionGroup && each.Object.GetName() == hook[1] &&
			slices.ContainsFunc(object.Maps(each.Object.Object, "webhooks"), func(webhook map[string]any) bool { return webhook["name"] == hook[0] })
	})
	newest := byID(found)
	return where(found, func(each *item) bool { return newest[each.id()] == each })
}
