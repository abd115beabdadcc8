package schema

import (
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// Notes hold what a row has worked out about the whole object, so that many changes do not each cost that again.
type Notes struct{ known map[topic]any }

// topic names a note: what it says, and of which path.
type topic struct{ about, path string }

// noted returns what work returns, which is called once for all the updates that are made together.
func noted[T any](u Update, about, path string, work func() T) T {
	known, found := u.Notes.known[topic{about, path}]
	if !found {
		if known = work(); u.Notes.known == nil {
			u.Notes.known = map[topic]any{}
		}
		u.Notes.known[topic{about, path}] = known
	}
	value, _ := known.(T)
	return value
}

// was and becomes return the value at a dotted path. They note it, since a deferred one is converted for each lookup.
func (u Update) was(path string) any {
	return noted(u, "was", path, func() any { return Lookup(u.Before, strings.Split(path, ".")...) })
}

func (u Update) becomes(path string) any {
	return noted(u, "becomes", path, func() any { return Lookup(u.After, strings.Split(path, ".")...) })
}

// side is the object before an update, or after it.
type side string

const (
	before side = "before"
	after  side = "after"
)

// find returns what one side has at a path that leads through fields and keyed items. Root is the object's type.
func (u Update) find(s side, root *Type, path fieldpath.Path) (value any) {
	if value = u.Before; s == after {
		value = u.After
	}
	t := root
	for i, step := range path {
		parent, parentType := value, t
		if step.Kind == fieldpath.Named {
			_, t = t.Child(step.Name)
			value = noted(u, string(s), path[:i+1].String(), func() any { return childOf(parent, step.Name) })
			continue
		}
		t = t.Items()
		value = noted(u, "items "+string(s), path[:i].String(), func() map[string]any {
			return parentType.itemsByStep(parent, step.Keys)
		})[fieldpath.Path{fieldpath.Item(step.Keys...)}.String()]
	}
	return Open(value)
}

// itemsByStep returns a list's items by how a path names them with those keys.
func (t *Type) itemsByStep(list any, keys []fieldpath.Key) map[string]any {
	items, _ := Open(list).([]any)
	byStep, own := make(map[string]any, len(items)), make([]fieldpath.Key, len(keys))
	for _, item := range items {
		for i, key := range keys {
			value := Lookup(item, key.Name)
			if f, _ := t.Items().Child(key.Name); value == nil || f.Filled() && f.Type.IsZero(value) {
				value = f.Default
			}
			own[i] = fieldpath.Key{Name: key.Name, Value: Text(value)}
		}
		byStep[fieldpath.Path{fieldpath.Item(own...)}.String()] = item
	}
	return byStep
}
