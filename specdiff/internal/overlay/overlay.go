// Package overlay lays one tree over another. Unlike a merge into a live object it knows no server: nothing in
// the base is a default, and nothing is removed but what cannot stand beside the override.
package overlay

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

// Apply returns base with a normalized override laid over it. It may change and reuse both.
func Apply(t *schema.Type, base, override any) (any, *tree.Error) {
	var o overlay
	return o.value(t, base, override), o.err
}

type overlay struct {
	path fieldpath.Path
	err  *tree.Error
}

func (o *overlay) value(t *schema.Type, base, override any) any {
	switch over := override.(type) {
	case schema.Object:
		// A selector with some keys of each would select what neither does.
		if fields, ok := base.(schema.Object); ok && !t.Exact && (t.Kind != schema.Map || !t.Atomic || t.Additive) {
			return o.object(t, fields, over)
		}
	case []any:
		if items, _ := base.([]any); t.Keys != nil || t.Kind == schema.List && (t.Additive || !t.Atomic) {
			return o.list(t, items, over)
		}
	}
	o.checkKeys(t, override)
	return override
}

// checkKeys looks for items without their key in a value that is taken as it is.
func (o *overlay) checkKeys(t *schema.Type, value any) {
	check := func(step fieldpath.Step, t *schema.Type, value any) {
		o.path = append(o.path, step)
		o.checkKeys(t, value)
		o.path = o.path[:len(o.path)-1]
	}
	switch v := value.(type) {
	case schema.Object:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			_, child := t.Child(name)
			check(fieldpath.Field(name), child, v[name])
		}
	case []any:
		for i, item := range v {
			o.needKey(t, i, item)
			check(fieldpath.Index(i), t.Items(), item)
		}
	}
}

func (o *overlay) below(step fieldpath.Step, t *schema.Type, base, override any) any {
	o.path = append(o.path, step)
	defer func() { o.path = o.path[:len(o.path)-1] }()
	return o.value(t, base, override)
}

func (o *overlay) object(t *schema.Type, base, override schema.Object) schema.Object {
	if t.NeedsRewrite(base) || t.NeedsRewrite(override) {
		t.Rewrite(base)
		t.Rewrite(override)
	}
	for _, name := range slices.Sorted(maps.Keys(override)) {
		_, child := t.Child(name)
		base[name] = o.below(fieldpath.Field(name), child, base[name], override[name])
	}
	for _, f := range t.Linked {
		switch {
		case override[f.Name] == nil:
		case t.IsSet(override, f.Name) || f.ZeroIsSet:
			for _, other := range f.OneOf {
				if !t.IsSet(override, other) && (t.IsSet(override, f.Name) || override[other] == nil) {
					delete(base, other)
				}
			}
		}
		if f.Allowed != nil && override[f.Name] != nil && override["type"] == nil && !f.Allowed(base) && f.Allowed(override) {
			delete(base, "type") // the override counts on the default type
		}
	}
	for _, f := range t.Linked {
		if f.Allowed != nil && override[f.Name] == nil && !f.Allowed(base) {
			delete(base, f.Name)
		}
	}
	return base
}

// list lays each item of override over the one of base that it stands for, and appends the others.
func (o *overlay) list(t *schema.Type, base, override []any) []any {
	identity, byName := identityOf(t), namesIn(t, override)
	positions, named := make(map[string]int, len(base)), map[string]int{}
	needs := make([][]int, len(base))
	for j, item := range base {
		needs[j] = references(t, item, positions)
		// A port that the override names is meant by that name alone, which leaves its number free for another.
		if name, unique := uniqueName(t, item); unique && byName[name] {
			named[name] = j
		} else {
			positions[identity(item)] = j // of repeats the last, which is the one that counts
		}
	}
	for i, item := range override {
		name, unique := uniqueName(t, item)
		j, found := named[name]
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
		base[j] = o.below(fieldpath.Index(i), t.Elem, base[j], item)
		positions[identity(base[j])] = j
		needs[j] = references(t, base[j], positions)
	}
	for j, item := range base {
		if name, _ := uniqueName(t, item); name == "" && t.SpareName != nil && len(base) > 1 {
			base[j] = tree.With(item, t.SpareName(item), "name")
		}
	}
	return toposort.Sort(base, needs)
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
	if missing != "" && o.err == nil {
		path := append(o.path.Child(fieldpath.Index(i)), fieldpath.MustParse(missing)...)
		o.err = &tree.Error{Path: path, Detail: "is needed to tell which item is meant"}
	}
}

func namesIn(t *schema.Type, items []any) map[string]bool {
	names := map[string]bool{}
	for _, item := range items {
		if name, unique := uniqueName(t, item); unique {
			names[name] = true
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
	path, unset, _ := strings.Cut(key, "=")
	return cmp.Or(schema.Text(schema.Lookup(item, strings.Split(path, ".")...)), unset)
}
