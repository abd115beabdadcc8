// Package walk is the definition of a match. It goes through a desired and a live tree, lists the changes, and
// returns the tree that live becomes. It writes to neither.
package walk

import (
	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/history"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// Options say how to walk.
type Options struct {
	Creating bool               // live is about to be created
	Suppress func(*Change) bool // picks the changes that are neither listed nor made
}

// Result is what a walk finds.
type Result struct {
	Changes []Change
	Merged  any // nil if live stays as it is
	Origins tree.Origins
	// StillNeeded are the record paths of the items that would go, if nothing referred to them.
	StillNeeded [][]string
}

// Run walks a normalized desired tree and a live one.
func Run(root *plan.Cursor, past history.Cursor, desired, live any, how Options) (Result, *tree.Error) {
	w := walker{Options: how, resource: root.Type.Resource, builtin: root.Type.Name != "", path: make([]frame, 0, 12)}
	merged, _ := w.value(&position{Cursor: *root, past: past}, desired, live)
	for i := range w.Changes {
		if w.Changes[i].OtherOwner == "" {
			w.Merged = merged
		}
	}
	return w.Result, w.err
}

// walker's methods return what a live value becomes, nil if it goes, and whether that differs from what it was.
type walker struct {
	Options
	Result
	path []frame
	err  *tree.Error

	resource bool // the root is an API object
	builtin  bool // and no custom resource
	missing  int  // how many of the path's last steps lead to nothing in live

	// A probe only asks whether there is a change, so the first one ends it.
	probing, failed bool
	lacksZero       bool // it has passed a zero that the server would keep, and that live lacks
}

// match is the outcome of a probe.
type match uint8

const (
	differs match = iota
	matchesWithoutZeros
	matchesWithZeros
)

// position is a cursor with its history, and what its parent has to tell it.
type position struct {
	plan.Cursor
	past history.Cursor

	unsetKeys []string              // of an item whose key changes: those that desired leaves out go back to their defaults
	filled    schema.Object         // of a map: the members that the server puts into it
	isNeeded  func(key string) bool // of a list: whether a sibling that is not ours refers to an item
}

func (at *position) child(name string) position {
	child := position{Cursor: at.Child(name)}
	child.past = at.past.Child(name, &child.Cursor)
	return child
}

// probe says whether live matches desired as they stand, whatever was set before.
func (w *walker) probe(at position, desired, live any) match {
	switch {
	case desired == nil && live == nil:
		return matchesWithZeros
	case desired == nil || live == nil:
		return differs
	}
	probing, lacksZero := w.probing, w.lacksZero
	defer func() { w.probing, w.failed, w.lacksZero = probing, false, lacksZero }()
	at.past, w.probing, w.lacksZero = at.past.Forgotten(), true, false
	switch w.value(&at, desired, live); {
	case w.failed:
		return differs
	case w.lacksZero:
		return matchesWithoutZeros
	}
	return matchesWithZeros
}

// value walks a value that desired sets.
func (w *walker) value(at *position, desired, live any) (any, bool) {
	if _, knownToMatch := desired.(*tree.Deferred); knownToMatch || at.Ignored() {
		return live, false
	}
	if live == nil {
		return w.absent(at, desired)
	}
	opened := schema.Open(live)
	if at.Has(plan.Equate) {
		same, err := at.Equal(desired, opened)
		if err != nil && w.err == nil {
			w.err = &tree.Error{Path: w.currentPath(), Detail: err.Error()}
		}
		if same {
			return live, false
		}
		return w.replace(at, desired, opened)
	}
	switch d := desired.(type) {
	case schema.Object:
		if l, ok := opened.(schema.Object); ok {
			return w.object(at, d, l)
		}
	case []any:
		if l, ok := opened.([]any); ok {
			return w.list(at, d, l, at.IsClosed(d))
		}
	default:
		if at.Type.Equal(desired, opened) {
			return live, false
		}
	}
	return w.replace(at, desired, opened)
}

// absent walks a value that desired sets and live lacks.
func (w *walker) absent(at *position, desired any) (merged any, changed bool) {
	w.missing++
	defer func() { w.missing-- }()
	empty := at.Type.IsZero(desired)
	switch {
	case empty && (at.ZeroIsValue(desired) || w.writesZero(at)):
		return w.replace(at, desired, nil)
	case empty && at.Field.KeepsZero:
		w.lacksZero = true
		return desired, true // no reason for a write, but it goes along with one
	case empty:
		return nil, false
	case at.Field.Nullable && at.Expects(plan.Ignore) && !schema.IsScalar(desired) && history.Record(&at.Cursor, desired).IsLeaf():
		return nil, false // it would hold nothing but ignored paths
	case at.Field.Nullable || at.Has(plan.Equate):
		return w.replace(at, desired, nil)
	}
	switch d := desired.(type) {
	case schema.Object:
		merged, changed = w.object(at, d, nil)
	case []any:
		merged, changed = w.list(at, d, nil, at.IsClosed(d))
	default:
		return w.replace(at, desired, nil)
	}
	if !changed {
		return nil, false
	}
	return merged, true
}

// writesZero reports whether a zero that matches absence is written all the same, in a field where the server
// would keep it: when desired first has it, an apply replaces what holds it, or an option asks for it.
func (w *walker) writesZero(at *position) bool {
	if w.Creating {
		return at.Field.KeepsZero || at.Field.ZeroIsSet && at.Field.Required
	}
	replacedByApply := at.past.IsApplied() && at.Tolerance.IsExact()
	return at.Field.KeepsZero && (at.Has(plan.RequireZeros) || at.past.IsNew() || replacedByApply)
}

func (w *walker) replace(at *position, desired, live any) (any, bool) {
	kind := Changed
	if live == nil {
		kind = Added
	}
	if !w.report(at, Change{Kind: kind, Desired: desired, Live: live}) {
		return live, false
	}
	return desired, true
}

// frame is one step of the path. An item's step is spelled out only if a change needs it.
type frame struct {
	name  string
	items *plan.Items
	index int
}

func (w *walker) pushField(name string)             { w.path = append(w.path, frame{name: name}) }
func (w *walker) pushItem(items *plan.Items, i int) { w.path = append(w.path, frame{"", items, i}) }
func (w *walker) pop()                              { w.path = w.path[:len(w.path)-1] }

func (w *walker) currentPath() fieldpath.Path {
	path := make(fieldpath.Path, len(w.path))
	for i, f := range w.path {
		if path[i].Name = f.name; f.items != nil {
			path[i] = f.items.Step(f.index)
		}
	}
	return path
}

// recordPath returns the current path as a record has it, up to the first list without keys.
func (w *walker) recordPath() []string {
	names := make([]string, 0, len(w.path))
	for _, f := range w.path {
		switch {
		case f.items == nil:
			names = append(names, f.name)
		case f.items.Keys == nil:
			return names
		default:
			names = append(names, f.items.Keys[f.index])
		}
	}
	return names
}
