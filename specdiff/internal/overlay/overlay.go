// Package overlay lays one tree over another. Unlike a merge into a live object it knows no server: nothing in
// the base is a default, and nothing is removed but what cannot stand beside the override.
package overlay

import (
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
	return override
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
	identity := identityOf(t)
	positions, named := make(map[string]int, len(base)), map[string]int{}
	needs := make([][]int, len(base))
	for j, item := range base {
		needs[j] = references(t, item, positions)
		positions[identity(item)] = j // of repeats the last, which is the one that counts
		if name, unique := uniqueName(t, item); unique {
			named[name] = j
		}
	}
	for i, item := range override {
		key := identity(item)
		if len(t.Keys) == 1 && key == "" && o.err == nil {
			o.err = &tree.Error{Path: o.path.Child(fieldpath.Index(i)).Child(fieldpath.Field(t.Keys[0])), Detail: "is needed to tell which item is meant"}
		}
		j, found := positions[key]
		if name, unique := uniqueName(t, item); unique {
			if k, taken := named[name]; taken { // a port that gets another number
				delete(positions, identity(base[k]))
				j, found = k, true
			}
		}
		if found {
			item = o.below(fieldpath.Index(i), t.Elem, base[j], item)
		}
		if !found {
			j, base, needs = len(base), append(base, nil), append(needs, nil)
		}
		base[j], positions[key], needs[j] = item, j, references(t, item, positions)
	}
	return toposort.Sort(base, needs)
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
			for _, path := range t.OverrideKeys {
				parts = append(parts, schema.Text(schema.Lookup(item, strings.Split(path, ".")...)))
			}
			item = parts
		}
		text, _ := json.Marshal(item) // a tree always can be
		return string(text)
	}
}
