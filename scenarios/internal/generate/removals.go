package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/scenarios/internal/tree"
)

// expectation is the YAML that follows the object's name under "expect". The invariants check all that a manifest
// holds, so this has only what it no longer does: that must be absent, or have another value if the server fills one in.
func (t trip) expectation(stage int) string {
	var absent, defaulted []string
	var gone []tree.Path
	if stage >= stageThin {
		for node := range t.kind.Type.Nodes(t.manifests[stage-1]) {
			if tree.Get(t.manifests[stage], node.Path) != nil || slices.ContainsFunc(gone, func(outer tree.Path) bool { return outer.Contains(node.Path) }) {
				continue
			}
			// A tool may add labels and annotations of its own, so a map is checked key by key.
			stored := tree.Get(t.stored[stage], node.Path)
			isNull := stored == nil && slices.Contains(tree.Steps(tree.Get(t.stored[stage], node.Path.Parent())), node.Path[len(node.Path)-1])
			if stored == nil && !isNull && node.Type.Form != apischema.Map {
				gone, absent = append(gone, node.Path), append(absent, t.spell(node.Path))
			} else if isScalar(node.Value) && (isNull || stored != nil && stored != node.Value) {
				value, _ := json.Marshal(node.Value)
				defaulted = append(defaulted, fmt.Sprintf("object%s != %s", strings.ReplaceAll(t.spell(node.Path), ".namespace", `["namespace"]`), value))
			}
		}
	}
	text := listOf("absent", absent) + listOf("cel", defaulted)
	if text == "" {
		return " {exists: true}"
	}
	return text
}

func listOf(key string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return fmt.Sprintf("\n          %s:\n            - %s", key, strings.Join(items, "\n            - "))
}

// spell writes a path as a scenario does.
func (t trip) spell(path tree.Path) string {
	var text strings.Builder
	for depth, step := range path {
		switch t.kind.Type.At(path[:depth]).Form {
		case apischema.List:
			fmt.Fprintf(&text, "[%s]", step)
		case apischema.Map:
			fmt.Fprintf(&text, "[%q]", step)
		default:
			fmt.Fprintf(&text, ".%s", step)
		}
	}
	return text.String()
}
