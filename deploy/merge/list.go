package merge

import (
	"fmt"
	"strings"
)

func (m merger) replacedList(n *node, at *path, desired []any) ([]any, error) {
	result := make([]any, len(desired))
	for i, item := range desired {
		if item == nil {
			continue
		}
		var err error
		if result[i], err = m.value(n.element(), at.position(i), nil, item, nil); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// mergedList pairs items by identity. Only the manifest is held to unique
// identities: the server stores duplicates, and applying must be able to repair them.
func (m merger) mergedList(n *node, at *path, recorded, desired, live []any) ([]any, error) {
	recordedItems, liveItems := n.index(recorded), n.index(live)
	wanted := make(map[string]bool, len(desired))
	ours := make([]any, 0, len(desired))
	for i, item := range desired {
		if err := n.checkItem(at.position(i), item); err != nil {
			return nil, err
		}
		id := n.identify(item)
		if wanted[id] {
			if len(n.keys) == 0 {
				continue
			}
			return nil, &InputError{Desired, at.item(id).String(), "the list has this key more than once; remove or rename all but one"}
		}
		wanted[id] = true
		merged, err := m.value(n.element(), at.item(id), recordedItems[id], item, liveItems[id])
		if err != nil {
			return nil, err
		}
		ours = append(ours, merged)
	}

	var theirs []any
	for _, item := range live {
		id := n.identify(item)
		if _, withdrawn := recordedItems[id]; withdrawn || wanted[id] || n.nameTaken(item, ours) {
			continue
		}
		if len(n.keys) == 0 {
			wanted[id] = true
		}
		theirs = append(theirs, clone(item))
	}
	if m.KeepLivePositions {
		return n.interleave(ours, theirs, live), nil
	}
	return append(ours, theirs...), nil
}

// interleave keeps the order of both lists, and lets one of theirs go ahead of
// one of ours where it did in live.
func (n *node) interleave(ours, theirs, live []any) []any {
	positions := make(map[string]int, len(live))
	for i, item := range live {
		positions[n.identify(item)] = i
	}
	result := make([]any, 0, len(ours)+len(theirs))
	for _, item := range ours {
		position, existed := positions[n.identify(item)]
		for existed && len(theirs) > 0 && positions[n.identify(theirs[0])] < position {
			result, theirs = append(result, theirs[0]), theirs[1:]
		}
		result = append(result, item)
	}
	return append(result, theirs...)
}

// checkItem reports a desired item that has no identity.
func (n *node) checkItem(at *path, item any) error {
	if item == nil {
		return &InputError{Desired, at.String(), "a merged list cannot hold null"}
	}
	if len(n.keys) == 0 {
		if shapeOf(item) != scalarShape && !n.element().atomic {
			return &InputError{Desired, at.String(), "the schema merges this list by value, as it declares no key, but the item is " + shapeOf(item).String()}
		}
		return nil
	}
	if shapeOf(item) != objectShape {
		return &InputError{Desired, at.String(), "it must be an object, not " + shapeOf(item).String()}
	}
	for _, key := range n.keys {
		if value := key.of(item); value == nil {
			return &InputError{Desired, at.String(), fmt.Sprintf("the item lacks its key %q", key.name)}
		} else if shapeOf(value) != scalarShape {
			return &InputError{Desired, at.field(key.name).String(), "a key must be a scalar, not " + shapeOf(value).String()}
		}
	}
	return nil
}

// identify names an item as the server does in paths: port=53,protocol="TCP".
func (n *node) identify(item any) string {
	if len(n.keys) == 0 {
		return "=" + literal(item)
	}
	parts := make([]string, len(n.keys))
	for i, key := range n.keys {
		parts[i] = key.name + "=" + literal(key.of(item))
	}
	return strings.Join(parts, ",")
}

// index maps identities to items. Of duplicates the last counts, as it does
// in a container's environment.
func (n *node) index(items []any) map[string]any {
	index := make(map[string]any, len(items))
	for _, item := range items {
		index[n.identify(item)] = item
	}
	return index
}

// nameTaken reports whether a live item holds a name that one of ours needs,
// as a port does after someone edits its number.
func (n *node) nameTaken(item any, ours []any) bool {
	name, _ := asMap(item)["name"].(string)
	if !n.uniqueNames || name == "" {
		return false
	}
	for _, our := range ours {
		if asMap(our)["name"] == name {
			return true
		}
	}
	return false
}
