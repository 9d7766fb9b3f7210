package upgrade

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/reports"
	"github.com/applysim/applysim/sim/internal/object"
)

// cutOffServers deals with the manifests that point the API server at another
// server. None runs here, so each is noted as unchecked, once.
func (p *plan) cutOffServers() {
	noted := map[object.ID]bool{}
	for _, each := range slices.Concat(p.new, p.old, p.given, p.platform) {
		var note reports.Note
		service, _, _ := unstructured.NestedFieldNoCopy(each.Object.Object, "spec", "service")
		switch {
		case object.KindOf(each.Object) == object.CRDKind && object.Text(each.Object, "spec", "conversion", "strategy") == "Webhook":
			unstructured.RemoveNestedField(each.Object.Object, "spec", "conversion")
			note = each.note(reports.NoteWebhook, "its conversion webhook is not called, so it was applied without .spec.conversion")
		case each.is(registrationGroup, "APIService") && service != nil:
			for _, name := range []string{"service", "caBundle", "insecureSkipTLSVerify"} {
				unstructured.RemoveNestedField(each.Object.Object, "spec", name)
			}
			note = each.note(reports.NoteAPIService, "its server is not called, so it was applied without .spec.service")
		case each.is(admissionGroup, "ValidatingWebhookConfiguration"), each.is(admissionGroup, "MutatingWebhookConfiguration"):
			note = each.note(reports.NoteWebhook, "its webhooks are not called; %s", p.reachOf(each))
		default:
			continue
		}
		if !noted[each.id()] {
			noted[each.id()], p.unchecked = true, append(p.unchecked, note)
		}
	}
}

const admissionGroup = "admissionregistration.k8s.io"

// reachOf goes by the rules of all versions of a configuration, and not by their selectors, so it may name too much.
func (p *plan) reachOf(configuration *item) string {
	var rules []map[string]any
	for _, version := range []*item{configuration, p.oldOf[configuration.id()], p.newOf[configuration.id()]} {
		if version != nil {
			for _, webhook := range object.Maps(version.Object.Object, "webhooks") {
				rules = append(rules, object.Maps(webhook, "rules")...)
			}
		}
	}
	reached := slices.DeleteFunc(slices.Clone(p.new), func(each *item) bool {
		return !slices.ContainsFunc(rules, func(rule map[string]any) bool {
			return lists(rule, "apiGroups", each.Ref().Group, "*") && lists(rule, "resources", each.plural, "*", "*/*") &&
				lists(rule, "operations", "CREATE", "UPDATE", "*")
		})
	})
	if len(reached) == 0 {
		return "their rules match no object of NEW"
	}
	return "they may change or refuse " + some(reached)
}

func lists(rule map[string]any, key string, wanted ...string) bool {
	values, _, _ := unstructured.NestedStringSlice(rule, key)
	return slices.ContainsFunc(values, func(value string) bool { return slices.Contains(wanted, value) })
}

// some names the first few items, and counts the rest.
func some(items []*item) string {
	const most = 3
	var names []string
	for _, each := range items[:min(len(items), most)] {
		names = append(names, each.name())
	}
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-most)
	}
	return strings.Join(names, ", ")
}
