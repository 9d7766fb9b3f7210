// Package merge computes the three-way merge behind client-side apply: given
// the manifest that was last applied, the one that is wanted now and the live
// object, it returns the object to store.
//
// A [Schema] says how each field merges. Apart from [OpenAPISchema], nothing
// here does I/O, and everything is safe for concurrent use.
package merge

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Options tune one merge. The zero value lets the desired manifest win.
type Options struct {
	// DetectConflicts fails the merge with a [*ConflictError] where it would
	// overwrite, restore or discard something that changed in the live object
	// after the recorded manifest was applied.
	DetectConflicts bool
	// KeepLivePositions leaves list items that only the live object has among
	// their neighbours, as kubectl does, so that an injected init container
	// stays first. By default they follow the desired items.
	KeepLivePositions bool
}

// ThreeWay returns live with the desired fields set, and without the fields
// that were recorded but are no longer desired or that desired sets to null.
//
// recorded and live may be nil, and a nil schema means [Schemaless]. The three
// must agree on apiVersion and kind; to carry a baseline over a change of API
// version, set its apiVersion first. The inputs are not changed and share no
// memory with the result. The error is an [*InputError] or a [*ConflictError].
func ThreeWay(schema *Schema, recorded, desired, live map[string]any, options Options) (map[string]any, error) {
	if schema == nil {
		schema = Schemaless()
	}
	if err := checkInputs(schema, recorded, desired, live); err != nil {
		return nil, err
	}
	result, err := merger{options, schema.builtin}.object(schema.root, nil, recorded, desired, live)
	if err != nil {
		return nil, err
	}
	if options.DetectConflicts && len(live) > 0 {
		secret := schema.kind.Kind == "Secret" || desired["kind"] == "Secret" || live["kind"] == "Secret"
		if conflicts := findConflicts(schema.root, recorded, result, live, secret); len(conflicts) > 0 {
			return nil, &ConflictError{Conflicts: conflicts}
		}
	}
	return result, nil
}

type merger struct {
	Options
	// strict refuses a live value of the wrong shape. A custom resource may
	// hold one from before its CRD changed, and applying must be able to repair it.
	strict bool
}

// value merges a desired value that is not null.
func (m merger) value(n *node, at *path, recorded, desired, live any) (any, error) {
	if err := n.admits(Desired, at, desired); err != nil {
		return nil, err
	}
	if err := n.admits(Live, at, live); err != nil && m.strict {
		return nil, err
	}
	switch desired := desired.(type) {
	case map[string]any:
		if n.atomic {
			return m.object(n, at, nil, desired, nil)
		}
		return m.object(n, at, asMap(recorded), desired, asMap(live))
	case []any:
		if !n.mergesItems() {
			return m.replacedList(n, at, desired)
		}
		return m.mergedList(n, at, asList(recorded), desired, asList(live))
	}
	if n.quantity && sameQuantity(desired, live) {
		return live, nil // The server would respell it again.
	}
	return desired, nil
}

func (m merger) object(n *node, at *path, recorded, desired, live map[string]any) (map[string]any, error) {
	result := make(map[string]any, max(len(desired), len(live)))
	// Sorted, so that the same input always reports the same error.
	for _, name := range slices.Sorted(maps.Keys(desired)) {
		if n.fields != nil && isPatchDirective(name) {
			return nil, &InputError{Desired, at.field(name).String(), "a patch directive has no meaning in a manifest"}
		}
		if desired[name] == nil {
			if was, held := live[name]; held && was == nil && recorded[name] == nil {
				result[name] = nil
			}
			continue
		}
		merged, err := m.value(n.child(name), at.field(name), recorded[name], desired[name], live[name])
		if err != nil {
			return nil, err
		}
		result[name] = merged
	}
	for name, value := range live {
		if _, named := desired[name]; named || n.displaces(desired, name) {
			continue
		}
		if rest, kept := withdraw(n.child(name), recorded[name], value); kept {
			result[name] = rest
		}
	}
	return result, nil
}

// withdraw returns a copy of what remains of a live value that the manifest
// does not name. Other writers' entries in a shared map or list remain. A
// recorded struct goes whole, or its defaults would be left behind, invalid.
func withdraw(n *node, recorded, live any) (rest any, kept bool) {
	if recorded == nil {
		return clone(live), true
	}
	switch live := live.(type) {
	case map[string]any:
		if !n.shared || n.atomic {
			return nil, false
		}
		entries := map[string]any{}
		for name, value := range live {
			if rest, kept := withdraw(n.child(name), asMap(recorded)[name], value); kept {
				entries[name] = rest
			}
		}
		return entries, len(entries) > 0
	case []any:
		if !n.mergesItems() {
			return nil, false
		}
		withdrawn := n.index(asList(recorded))
		var items []any
		for _, item := range live {
			if _, gone := withdrawn[n.identify(item)]; !gone {
				items = append(items, clone(item))
			}
		}
		return items, len(items) > 0
	}
	return nil, false
}

func isPatchDirective(name string) bool {
	prefix, _, _ := strings.Cut(name, "/")
	return prefix == "$patch" || prefix == "$retainKeys" || prefix == "$setElementOrder" || prefix == "$deleteFromPrimitiveList"
}

func checkInputs(schema *Schema, recorded, desired, live map[string]any) error {
	if len(desired) == 0 {
		return &InputError{Input: Desired, Reason: "it is empty"}
	}
	agreed := map[string]string{}
	agreed["apiVersion"], agreed["kind"] = schema.kind.ToAPIVersionAndKind()
	for _, side := range []struct {
		input  Input
		object map[string]any
	}{{Desired, desired}, {Live, live}, {Recorded, recorded}} {
		if err := checkJSON(side.input, nil, side.object); err != nil {
			return err
		}
		for _, name := range []string{"kind", "apiVersion"} {
			if side.object[name] == nil {
				continue
			}
			text, isText := side.object[name].(string)
			switch {
			case !isText:
				return &InputError{side.input, "." + name, "it must be a string"}
			case agreed[name] == "":
				agreed[name] = text
			case agreed[name] != text:
				return &InputError{side.input, "." + name, fmt.Sprintf("it is %q, but the merge is of %q", text, agreed[name])}
			}
		}
	}
	return nil
}
