package walk

import (
	"slices"
	"sync"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/pair"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// This file holds what a change of one field does to the others of its struct.

// dropOtherChoices clears the other members of a one-of that desired has chosen from.
func (w *walker) dropOtherChoices(m *objectMerge) {
	t := m.at.Type
	for _, f := range t.Linked {
		if f.OneOf == nil || m.desired[f.Name] == nil {
			continue
		}
		chosen := t.IsSet(m.desired, f.Name)
		if chosen && !slices.Contains(m.changed, f.Name) {
			continue
		}
		if at := m.at.Child(f.Name); !chosen && (!f.ZeroIsSet || at.Ignored()) {
			continue
		}
		for _, other := range f.OneOf {
			if t.IsSet(m.merged, other) && !t.IsSet(m.desired, other) {
				w.drop(m, other)
			}
		}
	}
}

// dropDependents clears what the server had derived from, or allowed beside, a field that has now changed.
func (w *walker) dropDependents(m *objectMerge) {
	for _, f := range m.at.Type.Linked {
		switch {
		case f.Derive == nil && f.Allowed == nil, m.merged[f.Name] == nil, f.Follows(m.merged):
		case f.Allowed == nil && m.at.past.OthersSet(f.Name): // it was chosen, not derived
		case m.desired[f.Name] == nil && f.Follows(m.live):
			w.drop(m, f.Name)
		case m.desired[f.Name] != nil && f.Allowed != nil && m.desired["type"] == nil && m.merged["type"] != nil &&
			slices.Contains(m.changed, f.Name) && f.Allowed(m.desired):
			w.drop(m, "type") // desired counts on the default type, and live has one that leaves no room for f
		}
	}
}

func (w *walker) drop(m *objectMerge, name string) {
	w.pushField(name)
	defer w.pop()
	if at := m.at.child(name); !at.Ignored() && w.report(&at, Change{Kind: Removed, Live: schema.Open(m.merged[name])}) {
		m.set(name, nil)
	}
}

// amend makes the further changes that the tables ask for. One takes the place of an earlier change at its path.
func (w *walker) amend(m *objectMerge) {
	if !w.builtin || m.at.Type.Amend == nil || w.probing {
		return
	}
	depth, copied := len(w.path), map[string]schema.Object{}
	for _, a := range m.at.Type.Amend(m.desired, m.live, m.merged) {
		at, ignored := m.at, false
		for _, name := range a.Path {
			w.pushField(name)
			at = at.child(name)
			ignored = ignored || at.Ignored()
		}
		change := Change{Kind: Changed, Desired: a.Value, Live: schema.Lookup(m.live, a.Path...)}
		if a.Value == nil {
			change.Kind = Removed
		}
		if !ignored && w.report(&at, change) {
			if a.Value != nil {
				w.retractRemoval()
			}
			if members := copied[a.Path[0]]; members != nil && a.Value == nil {
				delete(members, a.Path[1]) // one copy of a map serves all of its keys
			} else {
				m.set(a.Path[0], tree.With(m.merged, a.Value, a.Path...)[a.Path[0]])
				copied[a.Path[0]], _ = m.merged[a.Path[0]].(schema.Object)
			}
		}
		w.path = w.path[:depth]
	}
}

// retractRemoval takes back the removal at the current path, if there is one.
func (w *walker) retractRemoval() {
	path := w.currentPath().String()
	w.Changes = slices.DeleteFunc(w.Changes, func(c Change) bool { return c.Kind == Removed && c.Path.String() == path })
}

// name sees to it that our only item has a name, which it needs beside those of others. One that it had stays,
// still recorded, and a new item is given one.
func (w *walker) name(m *listMerge, merged []any, origins []int) {
	k := slices.Index(origins, m.Partner[0]) // pair.None is tree.New
	if k < 0 || schema.Text(schema.Lookup(merged[k], "name")) != "" {
		return
	}
	w.pushItem(&m.desired, 0)
	w.pushField("name")
	defer func() { w.pop(); w.pop() }()
	if j := m.Partner[0]; j != pair.None {
		w.retractRemoval()
		w.StillNeeded = append(w.StillNeeded, w.recordPath())
		merged[k] = tree.With(merged[k], schema.Lookup(m.live.Values[j], "name"), "name")
		return
	}
	item := position{Cursor: m.desired.At(0)}
	if at, name := item.child("name"), m.at.Type.SpareName(merged[k]); w.report(&at, Change{Kind: Added, Desired: name}) {
		merged[k] = tree.With(merged[k], name, "name")
	}
}

// referredToByOthers returns a test of whether an item of the list f is named, in the merged parent, more often
// than desired names it. Our own reference to an item that we drop is a mistake that the server should report.
func referredToByOthers(f *schema.Field, desired, merged schema.Object) func(key string) bool {
	count := sync.OnceValue(func() map[string]int {
		references := map[string]int{}
		for _, path := range f.NeededBy {
			schema.Each(merged, path, func(name any) { references[schema.Text(name)]++ })
			schema.Each(desired, path, func(name any) { references[schema.Text(name)]-- })
		}
		return references
	})
	return func(key string) bool { return count()[key] > 0 }
}
