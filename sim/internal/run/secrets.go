package run

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

// secretsOf sorts all that a scenario writes into the values of Secrets, and the rest.
func secretsOf(scn *scenario.Scenario) *content.Secrets {
	var secrets []content.Secret
	var public []scenario.Content
	add := func(ref scenario.Ref, written scenario.Content) {
		if ref.GroupKind() != object.SecretKind {
			public = append(public, written)
			return
		}
		id := object.ID{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, scenario.DefaultNamespace), Name: ref.Name}
		secrets = append(secrets, content.Secret{ID: id, Content: written})
		public = append(public, content.WithoutValues(written), scenario.Content{"secret/" + ref.Name: nil})
	}
	seen := map[*unstructured.Unstructured]bool{}
	for _, written := range scn.Written() {
		if !seen[written] {
			seen[written] = true
			add(scenario.Manifest{Object: written}.Ref(), written.Object)
		}
	}
	for _, step := range scn.Steps {
		for _, edit := range step.Edits() {
			add(edit.Target(), edit.Patch)
		}
		if merge := step.Merge; merge != nil {
			for _, side := range []scenario.Content{merge.Recorded, merge.Desired, merge.Live} {
				add(scenario.Manifest{Object: &unstructured.Unstructured{Object: merge.Desired}}.Ref(), side)
			}
		}
	}
	return content.NewSecrets(secrets, func() string {
		var text strings.Builder
		for _, each := range public {
			text.WriteString(content.Render(each))
		}
		return text.String()
	})
}
