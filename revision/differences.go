package revision

import (
	"fmt"
	"maps"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// scope holds what is left of each path of a [Change] at some place in an object. An empty path has been reached.
type scope struct{ only, ignore []fieldpath.Path }

func reached(paths []fieldpath.Path) bool {
	return slices.ContainsFunc(paths, func(p fieldpath.Path) bool { return len(p) == 0 })
}

// follow returns the rest of the paths whose first step passes the test.
func follow(paths []fieldpath.Path, selects func(fieldpath.Step) bool) (rest []fieldpath.Path) {
	for _, path := range paths {
		switch {
		case len(path) == 0:
			return []fieldpath.Path{path}
		case selects(path[0]):
			rest = append(rest, path[1:])
		}
	}
	return rest
}

// absent stands for a member or item that one side lacks.
type absent struct{}

// differences returns the paths in scope at which two canonical trees differ.
func differences(a, b any, within scope) []string {
	var d differ
	d.values(a, b, within)
	return d.found
}

type differ struct {
	path  fieldpath.Path
	found []string
}

func (d *differ) report() { d.found = append(d.found, d.path.String()) }

func (d *differ) child(step fieldpath.Step, a, b any, within scope) {
	d.path = append(d.path, step)
	d.values(a, b, within)
	d.path = d.path[:len(d.path)-1]
}

func (d *differ) values(a, b any, within scope) {
	if len(within.only) == 0 || reached(within.ignore) {
		return
	}
	membersA, isObjectA := a.(map[string]any)
	membersB, isObjectB := b.(map[string]any)
	itemsA, isListA := a.([]any)
	itemsB, isListB := b.([]any)
	oneSided := a == absent{} || b == absent{}
	// What only one side has is one difference, unless the scope takes in just a part of it.
	inPart := oneSided && (len(within.ignore) > 0 || !reached(within.only))
	switch {
	case isObjectA && isObjectB || inPart && len(membersA)+len(membersB) > 0:
		d.objects(membersA, membersB, within)
	case isListA && isListB || inPart && len(itemsA)+len(itemsB) > 0:
		d.lists(itemsA, itemsB, within)
	case (isObjectA || isListA || a != b) && reached(within.only):
		d.report()
	}
}

func (d *differ) objects(a, b map[string]any, within scope) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		step := fieldpath.Field(name)
		selects := func(pattern fieldpath.Step) bool { return pattern.Selects(step) }
		d.child(step, member(a, name), member(b, name), scope{follow(within.only, selects), follow(within.ignore, selects)})
	}
}

func member(object map[string]any, name string) any {
	if value, ok := object[name]; ok {
		return value
	}
	return absent{}
}

// lists pairs items by name where each has one of its own, and otherwise by position.
func (d *differ) lists(a, b []any, within scope) {
	namesA, atA := itemNames(a)
	namesB, atB := itemNames(b)
	if atA == nil || atB == nil {
		for i := range max(len(a), len(b)) {
			d.items(fieldpath.Index(i), i, item(a, i), item(b, i), within)
		}
		return
	}
	last, reordered := -1, false
	for i, name := range namesB {
		var old any = absent{}
		if position, ok := atA[name]; ok {
			old, reordered, last = a[position], reordered || position < last, position
		}
		d.items(named(name), i, old, b[i], within)
	}
	for i, name := range namesA {
		if _, ok := atB[name]; !ok {
			d.items(named(name), i, a[i], absent{}, within)
		}
	}
	if reordered && reached(within.only) {
		d.report()
	}
}

// items compares a pair. Where a key picks out only one of the two, the doubt goes towards a difference.
func (d *differ) items(step fieldpath.Step, position int, a, b any, within scope) {
	either := func(pattern fieldpath.Step) bool { return picks(pattern, position, a) || picks(pattern, position, b) }
	both := func(pattern fieldpath.Step) bool {
		return (a == absent{} || picks(pattern, position, a)) && (b == absent{} || picks(pattern, position, b))
	}
	within = scope{only: follow(within.only, either), ignore: follow(within.ignore, both)}
	if (a == absent{} || b == absent{}) && !reached(within.ignore) {
		within.ignore = nil // an item that comes or goes is a change, even if all its fields are ignored
	}
	d.child(step, a, b, within)
}

func picks(pattern fieldpath.Step, position int, item any) bool {
	if pattern.Kind != fieldpath.Keyed {
		return pattern.Selects(fieldpath.Index(position))
	}
	members, _ := item.(map[string]any)
	return !slices.ContainsFunc(pattern.Keys, func(key fieldpath.Key) bool {
		value := item
		if key.Name != "" {
			value = members[key.Name]
		}
		return fmt.Sprint(value) != key.Value
	})
}

func named(name string) fieldpath.Step {
	return fieldpath.Item(fieldpath.Key{Name: "name", Value: name})
}

func item(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return absent{}
}

// itemNames returns the items' names and the position of each, or nil if a name is missing or repeats.
func itemNames(list []any) ([]string, map[string]int) {
	names, positions := make([]string, len(list)), make(map[string]int, len(list))
	for i, item := range list {
		members, _ := item.(map[string]any)
		name, ok := members["name"].(string)
		if _, repeats := positions[name]; !ok || repeats {
			return nil, nil
		}
		names[i], positions[name] = name, i
	}
	return names, positions
}
