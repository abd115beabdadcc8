package overlay

// This file finds the item of a list that an override means.

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/itemkey"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/toposort"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

const keyNeeded = "is needed to tell which item is meant"

// list lays each item of override over the one of base that it stands for, and appends the others.
func (o *overlay) list(t *schema.Type, base []any, override Override) []any {
	for i, item := range override.deletedItems() {
		base = slices.DeleteFunc(base, o.meantBy(t, i, item, base))
	}
	identity, byName := identityOf(t), namesIn(t, override)
	staying := map[string]int{} // the named ports that keep their number
	keysBefore := make([]string, len(base))
	positions, named := make(map[string]int, len(base)), map[string]int{}
	needs := make([][]int, len(base))
	for j, item := range base {
		needs[j] = references(t, item, positions)
		keysBefore[j] = identity(item)
		// A port that the override names is meant by that name alone, which leaves its number free for another.
		if name, unique := uniqueName(t, item); unique && byName[name] != nil {
			named[name] = j
			if agrees(t, t.Keys, byName[name], item) {
				staying[keysBefore[j]] = j
			}
		} else {
			positions[keysBefore[j]] = j // of repeats the last, which is the one that counts
		}
	}
	for i, over := range override.setItems() {
		item := over.Values
		name, unique := uniqueName(t, item)
		j, found := named[name]
		if !unique {
			j, found = staying[identity(item)]
		}
		if !found {
			o.needKey(t, i, item)
			j, found = positions[identity(item)]
		}
		if !found {
			j, base, needs = len(base), append(base, nil), append(needs, nil)
		}
		if unique {
			named[name] = j
		}
		base[j] = o.below(fieldpath.Index(i), t.Elem, base[j], over)
		positions[identity(base[j])] = j
		needs[j] = references(t, base[j], positions)
	}
	if t.UniqueName != nil {
		base = dropDisplaced(t, base, keysBefore, byName)
		needs = needs[:len(base)] // ports refer to nothing
	}
	for j, item := range base {
		if name, _ := uniqueName(t, item); name == "" && t.SpareName != nil && len(base) > 1 {
			base[j] = tree.With(item, t.SpareName(item), "name")
		}
	}
	return toposort.Sort(base, needs)
}

// dropDisplaced removes each port whose number the override has given to one that it names.
func dropDisplaced(t *schema.Type, ports []any, keysBefore []string, byName map[string]any) []any {
	identity, taken := identityOf(t), map[string]bool{}
	for j, before := range keysBefore {
		if now := identity(ports[j]); now != before {
			taken[now] = true
		}
	}
	return slices.DeleteFunc(ports, func(port any) bool {
		name, _ := uniqueName(t, port)
		return byName[name] == nil && taken[identity(port)]
	})
}

// meantBy returns a test for the items that the override's item at i deletes: those that agree with as much of
// the key as it states.
func (o *overlay) meantBy(t *schema.Type, i int, deleted any, base []any) func(item any) bool {
	name, named := uniqueName(t, deleted)
	hasName := func(item any) bool { own, _ := uniqueName(t, item); return own == name }
	if named && (slices.ContainsFunc(base, hasName) || schema.Lookup(deleted, t.Keys[0]) == nil) {
		return hasName
	}
	fields, _ := deleted.(schema.Object)
	keys := t.Keys
	switch {
	case keys != nil && schema.Lookup(deleted, keys[0]) == nil:
		o.fail(keyNeeded, fieldpath.Index(i), fieldpath.Field(keys[0]))
	case keys != nil:
	case t.OverrideKeys != nil:
		keys = t.OverrideKeys
	default:
		keys = slices.Collect(maps.Keys(fields))
	}
	if !slices.ContainsFunc(keys, func(key string) bool { return schema.Lookup(deleted, keyPath(key)...) != nil }) {
		o.fail("has no field that tells which item is meant", fieldpath.Index(i))
	}
	return func(item any) bool { return agrees(t, keys, deleted, item) }
}

// agrees reports whether an item has the values that another states for the keys.
func agrees(t *schema.Type, keys []string, stating, item any) bool {
	return !slices.ContainsFunc(keys, func(key string) bool {
		stated := schema.Lookup(stating, keyPath(key)...)
		switch {
		case stated == nil:
			return false
		case t.Keys != nil:
			return itemkey.Value(t.Items(), stating, key) != itemkey.Value(t.Items(), item, key)
		case schema.IsScalar(stated):
			return overrideKey(stating, key) != overrideKey(item, key)
		}
		return !schema.Untyped.Equal(stated, schema.Lookup(item, key))
	})
}

func keyPath(key string) []string {
	path, _, _ := strings.Cut(key, "=")
	return strings.Split(path, ".")
}

// needKey notes an error if the override's item at i lacks a part of its key that has no default.
func (o *overlay) needKey(t *schema.Type, i int, item any) {
	var missing string
	switch {
	case len(t.Keys) == 1 && itemkey.Of(t, nil).Text(item) == "":
		missing = t.Keys[0]
	case len(t.OverrideKeys) == 1 && overrideKey(item, t.OverrideKeys[0]) == "":
		missing = t.OverrideKeys[0]
	case len(t.Keys) > 1:
		object, _ := item.(schema.Object)
		for _, name := range slices.Backward(t.Keys) {
			if f, _ := t.Elem.Child(name); f.Required && f.Default == nil && !t.Elem.IsSet(object, name) {
				missing = name
			}
		}
	}
	if missing != "" {
		o.fail(keyNeeded, append(fieldpath.Path{fieldpath.Index(i)}, fieldpath.MustParse(missing)...)...)
	}
}

func namesIn(t *schema.Type, override Override) map[string]any {
	names := map[string]any{}
	for _, item := range override.setItems() {
		if name, unique := uniqueName(t, item.Values); unique {
			names[name] = item.Values
		}
	}
	return names
}

func uniqueName(t *schema.Type, item any) (string, bool) {
	if t.UniqueName == nil {
		return "", false
	}
	name, unique := t.UniqueName(item)
	return name, unique && name != ""
}

// references returns the positions of the env vars that an item refers to, which it has to follow.
func references(t *schema.Type, item any, positions map[string]int) (found []int) {
	if t.Order != schema.OrderedByReference {
		return nil
	}
	schema.EachVariable(schema.Text(schema.Lookup(item, "value")), func(name string) {
		if j, isDefined := positions[name]; isDefined {
			found = append(found, j)
		}
	})
	return found
}

// identityOf returns what tells a list's items apart: their key, or else all that they hold.
func identityOf(t *schema.Type) func(item any) string {
	if t.Keys != nil {
		return itemkey.Of(t, nil).Text
	}
	return func(item any) string {
		if t.OverrideKeys != nil {
			var parts []string
			for _, key := range t.OverrideKeys {
				parts = append(parts, overrideKey(item, key))
			}
			item = parts
		}
		text, _ := json.Marshal(item) // a tree always can be
		return string(text)
	}
}

// overrideKey returns what an item holds for one of its list's OverrideKeys.
func overrideKey(item any, key string) string {
	_, unset, _ := strings.Cut(key, "=")
	return cmp.Or(schema.Text(schema.Lookup(item, keyPath(key)...)), unset)
}
