package update

import (
	"maps"
	"slices"
	"strconv"

	"github.com/applysim/applysim/fieldmanager"
	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/scenario"
)

// put sets a key, or deletes it for an empty mapping, which would expect nothing.
func put(holder scenario.Content, key string, fields scenario.Content) {
	if holder[key] = fields; len(fields) == 0 {
		delete(holder, key)
	}
}

// under returns the mapping under a key, or a new one.
func under(holder scenario.Content, key string) scenario.Content {
	if fields, ok := holder[key].(scenario.Content); ok {
		return fields
	}
	return scenario.Content{}
}

func same(a, b any) bool { return content.Render(a) == content.Render(b) }

// setOf lists the members once each, with those of an old list first, so that they keep their places.
func setOf[Member any](old any, members []Member) []any {
	set := []any{}
	add := func(member any) {
		if !slices.ContainsFunc(set, func(held any) bool { return same(held, member) }) {
			set = append(set, member)
		}
	}
	earlier, _ := old.([]any)
	for _, member := range earlier {
		if slices.ContainsFunc(members, func(kept Member) bool { return same(kept, member) }) {
			add(member)
		}
	}
	for _, member := range members {
		add(member)
	}
	return set
}

// common is what two mappings agree on.
func common(a, b scenario.Content) scenario.Content {
	both := scenario.Content{}
	for key, value := range a {
		if same(value, b[key]) {
			both[key] = value
		} else {
			put(both, key, common(under(a, key), under(b, key)))
		}
	}
	return both
}

// gone marks a value for sweep, so that list indexes hold until then.
type gone struct{}

func setAt(holder any, keys []string, value any) any {
	if len(keys) == 0 {
		return value
	}
	switch holder := holder.(type) {
	case scenario.Content:
		holder[keys[0]] = setAt(holder[keys[0]], keys[1:], value)
	case []any:
		i, _ := strconv.Atoi(keys[0])
		holder[i] = setAt(holder[i], keys[1:], value)
	}
	return holder
}

// sweep drops what is gone, and whatever that leaves empty: in a match, empty means something else.
func sweep(value any) any {
	switch value := value.(type) {
	case scenario.Content:
		had := len(value)
		for key, field := range value {
			if value[key] = sweep(field); value[key] == (gone{}) {
				delete(value, key)
			}
		}
		if had > 0 && len(value) == 0 {
			return gone{}
		}
	case []any:
		for i, item := range value {
			value[i] = sweep(item)
		}
		kept := slices.DeleteFunc(value, func(item any) bool { return item == gone{} })
		if len(value) > 0 && len(kept) == 0 {
			return gone{}
		}
		return kept
	}
	return value
}

// isolate returns the least part of an object that a match needs in order to name the value at a path.
func isolate(object scenario.Content, shape fieldmanager.Shape, path fieldmanager.Path) scenario.Content {
	part, _ := narrow(object, shape, nil, func(candidate any) bool {
		_, found := path.Lookup(candidate.(scenario.Content))
		return found
	}).(scenario.Content)
	return part
}

// narrow keeps the one member of a value without which the path is not found, and the keys of a list item.
func narrow(value any, shape fieldmanager.Shape, keys []string, finds func(candidate any) bool) any {
	switch value := value.(type) {
	case scenario.Content:
		identity := maps.Clone(value)
		maps.DeleteFunc(identity, func(key string, _ any) bool { return !slices.Contains(keys, key) })
		for name, field := range value {
			with := func(field any) any { return setAt(maps.Clone(identity), []string{name}, field) }
			if inner, _ := shape.Field(name); !finds(identity) && finds(with(field)) {
				return with(narrow(field, inner, nil, func(candidate any) bool { return finds(with(candidate)) }))
			}
		}
	case []any:
		for _, item := range value {
			if len(shape.Keys()) > 0 && !finds([]any{}) && finds([]any{item}) {
				return []any{narrow(item, shape.Item(), shape.Keys(), func(candidate any) bool { return finds([]any{candidate}) })}
			}
		}
	}
	return decoded(content.Render(value))
}

// joined adds one match to another, pairing the items of keyed lists by key.
func joined(match, more any, shape fieldmanager.Shape) any {
	switch match := match.(type) {
	case scenario.Content:
		if fields, ok := more.(scenario.Content); ok {
			for name, field := range fields {
				inner, _ := shape.Field(name)
				match[name] = joined(match[name], field, inner)
			}
			return match
		}
	case []any:
		if items, ok := more.([]any); ok && len(shape.Keys()) > 0 {
			for _, item := range items {
				if at := slices.IndexFunc(match, func(held any) bool { return sharesKey(held, item, shape.Keys()) }); at >= 0 {
					match[at] = joined(match[at], item, shape.Item())
				} else {
					match = append(match, item)
				}
			}
			return match
		}
	}
	return more
}

func sharesKey(a, b any, keys []string) bool {
	first, _ := a.(scenario.Content)
	second, _ := b.(scenario.Content)
	return !slices.ContainsFunc(keys, func(key string) bool { return first[key] != nil && !same(first[key], second[key]) })
}
