// Package overlay lays one tree over another. Unlike a merge into a live object it knows no server: nothing in
// the base is a default, and nothing is removed but what the override takes away or leaves no room for.
package overlay

import (
	"maps"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// Apply returns base with an override laid over it. It may change and reuse both.
func Apply(t *schema.Type, base any, override Override) (any, *tree.Error) {
	var o overlay
	return o.value(t, base, override), o.err
}

type overlay struct {
	path fieldpath.Path
	err  *tree.Error
}

func (o *overlay) fail(detail string, below ...fieldpath.Step) {
	if o.err == nil {
		o.err = &tree.Error{Path: slices.Concat(o.path, below), Detail: detail}
	}
}

func (o *overlay) value(t *schema.Type, base any, override Override) any {
	switch override.Values.(type) {
	case schema.Object:
		fields, ok := base.(schema.Object)
		switch {
		case !ok:
		case override.removals.replace:
			return withIdentity(t, o.whole(t, override).(schema.Object), fields)
		// A selector with some keys of each would select what neither does.
		case !t.Exact && (t.Kind != schema.Map || !t.Atomic || t.Additive), override.onlyRemoves():
			return o.object(t, fields, override)
		}
	case []any:
		if items, _ := base.([]any); addsUp(t) {
			if override.removals.replace {
				items = nil
			}
			return o.list(t, items, override)
		}
	}
	return o.whole(t, override)
}

func addsUp(list *schema.Type) bool {
	return list.Keys != nil || list.Kind == schema.List && (list.Additive || !list.Atomic)
}

// whole returns a value that is taken as it is, and looks for items without their key in it.
func (o *overlay) whole(t *schema.Type, override Override) any {
	below := func(step fieldpath.Step, t *schema.Type, override Override) any {
		o.path = append(o.path, step)
		defer func() { o.path = o.path[:len(o.path)-1] }()
		return o.whole(t, override)
	}
	switch v := override.Values.(type) {
	case schema.Object:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			_, child := t.Child(name)
			v[name] = below(fieldpath.Field(name), child, override.field(name))
		}
	case []any:
		items := make([]any, 0, len(v))
		for i, item := range override.setItems() {
			o.needKey(t, i, item.Values)
			items = append(items, below(fieldpath.Index(i), t.Items(), item))
		}
		return items
	}
	return override.Values
}

func (o *overlay) below(step fieldpath.Step, t *schema.Type, base any, override Override) any {
	o.path = append(o.path, step)
	defer func() { o.path = o.path[:len(o.path)-1] }()
	return o.value(t, base, override)
}

func (o *overlay) object(t *schema.Type, base schema.Object, over Override) schema.Object {
	override := over.Values.(schema.Object)
	before := maps.Clone(base)
	if t.NeedsRewrite(base) || t.NeedsRewrite(override) {
		removeRewritten(t, base, over.removals)
		t.Rewrite(base)
		t.Rewrite(override)
	}
	removeFields(t, base, over.removals)
	if t.MakeRoom != nil {
		t.MakeRoom(before, base, override)
	}
	for _, name := range slices.Sorted(maps.Keys(override)) {
		_, child := t.Child(name)
		base[name] = o.below(fieldpath.Field(name), child, base[name], over.field(name))
	}
	dropExcluded(t, base, override)
	return base
}

// removeRewritten takes from a field such as a Secret's stringData while that is still there.
func removeRewritten(t *schema.Type, base schema.Object, r removals) {
	for name, inner := range r.fields {
		switch f, child := t.Child(name); {
		case !f.Rewritten:
		case inner.remove || inner.replace:
			delete(base, name)
		default:
			members, _ := base[name].(schema.Object)
			removeFields(child, members, inner)
		}
	}
}

func removeFields(t *schema.Type, base schema.Object, r removals) {
	for name, inner := range r.fields {
		if !inner.remove {
			continue
		}
		_, child := t.Child(name)
		fields, _ := base[name].(schema.Object)
		delete(base, name)
		if kept := withIdentity(child, schema.Object{}, fields); len(kept) > 0 {
			base[name] = kept
		}
	}
}

// withIdentity gives an object the fields of the one that it replaces which no override changes, such as its name.
func withIdentity(t *schema.Type, object, replaced schema.Object) schema.Object {
	for name, value := range replaced {
		f, child := t.Child(name)
		if metadata, ok := value.(schema.Object); ok && t.Resource && name == "metadata" {
			own, _ := object[name].(schema.Object)
			object[name] = withIdentity(child, tree.With(own, nil, "name"), metadata)
		} else if f.Skipped && value != nil {
			object[name] = value
		}
	}
	return object
}

// dropExcluded clears what cannot stand beside the fields that the override has set.
func dropExcluded(t *schema.Type, base, override schema.Object) {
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
}
