package specdiff

import (
	"maps"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// walker compares a desired tree with a live one. Its methods return what the live value becomes, nil if it
// goes, and whether that differs from what it was. They write to neither tree.
type walker struct {
	findings []finding
	path     fieldpath.Path
	err      error

	creating   bool
	resource   bool               // the root is an API object
	builtin    bool               // and no custom resource
	hasHistory bool               // it is known what was set before
	holds      func(finding) bool // picks the changes that are not to be made

	// In a trial the first difference ends the walk.
	trial, failed bool
}

// finding is a change as the walker sees it.
type finding struct {
	path          fieldpath.Path
	kind          Kind
	desired, live any
	at            place
	byHistory     bool // it is removed only because we set it before
	toDefault     bool // the server will fill in the same value again
}

// report notes a change at the current path, and returns whether it is to be made.
func (w *walker) report(f finding) bool {
	if w.trial {
		w.failed = true
		return false
	}
	f.path = slices.Clone(w.path)
	if w.holds != nil && w.holds(f) {
		return false
	}
	w.findings = append(w.findings, f)
	return true
}

func (w *walker) push(step fieldpath.Step) { w.path = append(w.path, step) }
func (w *walker) pop()                     { w.path = w.path[:len(w.path)-1] }

// fits reports whether live matches desired as they stand, whatever was set before.
func (w *walker) fits(at place, desired, live any) bool {
	if desired == nil || live == nil {
		return desired == nil && live == nil
	}
	outer := w.trial
	at.mine = nil
	w.trial = true
	w.value(at, desired, live)
	fitted := !w.failed
	w.trial, w.failed = outer, false
	return fitted
}

// value walks a value that desired sets.
func (w *walker) value(at place, desired, live any) (any, bool) {
	switch {
	case at.ignored:
		return live, false
	case live == nil:
		return w.missing(at, desired)
	case at.equal != nil:
		same, err := at.equal(desired, live)
		if err != nil && w.err == nil {
			w.err = invalid("desired."+w.path.String(), "%v", err)
		}
		if same {
			return live, false
		}
		return w.replace(at, desired, live)
	}
	switch d := desired.(type) {
	case schema.Object:
		if l, ok := live.(schema.Object); ok {
			return w.object(at, d, l)
		}
	case []any:
		if l, ok := live.([]any); ok {
			return w.list(at, d, l, at.closed(d))
		}
	default:
		if at.typ.Equal(desired, live) {
			return live, false
		}
	}
	return w.replace(at, desired, live)
}

// missing walks a value that desired sets and live lacks.
func (w *walker) missing(at place, desired any) (any, bool) {
	empty := at.typ.IsZero(desired)
	switch {
	case empty && (at.presenceCounts(desired) || w.writesZero(at)):
		return w.replace(at, desired, nil)
	case empty && at.field.KeepsZero:
		return desired, true // no reason for a write, but it goes along with one
	case empty:
		return nil, false
	case at.field.Optional && at.expects(ignoring) && !schema.IsScalar(desired) && recordOf(at, "", desired).IsLeaf():
		return nil, false // it would hold nothing but ignored paths
	case at.field.Optional || at.equal != nil:
		return w.replace(at, desired, nil)
	}
	var merged any
	var changed bool
	switch d := desired.(type) {
	case schema.Object:
		merged, changed = w.object(at, d, nil)
	case []any:
		merged, changed = w.list(at, d, nil, at.closed(d))
	default:
		return w.replace(at, desired, nil)
	}
	if !changed {
		return nil, false
	}
	return merged, true
}

// writesZero reports whether a zero that matches absence is written all the same: when it is wished for the
// first time, in a field where the server would keep it.
func (w *walker) writesZero(at place) bool {
	if w.creating {
		return at.field.KeepsZero || at.field.ZeroIsSet && at.field.Required
	}
	return at.field.KeepsZero && w.hasHistory && at.mine == nil && !w.trial && !at.tolerance.exact()
}

func (w *walker) replace(at place, desired, live any) (any, bool) {
	kind := Changed
	if live == nil {
		kind = Added
	}
	if !w.report(finding{kind: kind, desired: desired, live: live, at: at}) {
		return live, false
	}
	return desired, true
}

// objectMerge is a live object that is copied when it is first changed.
type objectMerge struct {
	at                    place
	desired, live, merged schema.Object
	changed               []string
}

func (m *objectMerge) set(name string, value any) {
	if m.changed == nil {
		m.merged = make(schema.Object, len(m.live)+1)
		maps.Copy(m.merged, m.live)
	}
	m.changed = append(m.changed, name)
	if m.merged[name] = value; value == nil {
		delete(m.merged, name)
	}
}

// object walks a struct or a map. Desired is nil where it is unset and only removals are looked for.
func (w *walker) object(at place, desired, live schema.Object) (any, bool) {
	at.sensitive = at.sensitive || isUntypedSecret(at.typ, desired) || isUntypedSecret(at.typ, live)
	closed := desired != nil && at.typ.Kind == schema.Map && at.closed(desired)
	given := live
	if w.builtin && at.typ.Rewrite != nil && live != nil {
		live = maps.Clone(live) // one that has not been sent yet may still have a Secret's stringData
		at.typ.Rewrite(live)
	}
	m := objectMerge{at: at, desired: desired, live: live, merged: live}

	names := slices.AppendSeq(make([]string, 0, len(desired)), maps.Keys(desired))
	if closed || at.tolerance.exact() || at.mine != nil || at.unsetKeys != nil || at.expects(exacting) {
		names = slices.AppendSeq(names, maps.Keys(live))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		var value any
		var changed bool
		child := at.child(name)
		if shared := child.field.SharedIf; shared != nil && child.tolerance == usual && shared(live) {
			child.tolerance = allAdditions
		}
		w.push(fieldpath.Field(name))
		if wish := desired[name]; wish != nil {
			value, changed = w.value(child, wish, live[name])
		} else {
			value, changed = w.unset(child, live, closed || slices.Contains(at.unsetKeys, name) && !child.field.IsDefault(live, live[name]))
		}
		w.pop()
		if w.failed {
			return given, false
		}
		if changed {
			m.set(name, value)
		}
	}
	w.dropRivals(&m)
	if m.changed == nil {
		return given, false
	}
	w.dropDependents(&m)
	return m.merged, true
}

// dropRivals clears the other members of a one-of that desired has chosen from.
func (w *walker) dropRivals(m *objectMerge) {
	holds := func(object schema.Object, name string) bool {
		f, t := m.at.typ.Child(name)
		return object[name] != nil && (f.Optional || !t.IsZero(object[name]))
	}
	for _, f := range m.at.typ.Fields {
		if f.Rivals == nil || m.desired[f.Name] == nil {
			continue
		}
		chosen := holds(m.desired, f.Name) && slices.Contains(m.changed, f.Name)
		chosenEmpty := f.ZeroIsSet && !holds(m.desired, f.Name) && !m.at.child(f.Name).ignored
		for _, rival := range f.Rivals {
			if (chosen || chosenEmpty) && holds(m.merged, rival) && !holds(m.desired, rival) {
				w.drop(m, rival)
			}
		}
	}
}

// dropDependents clears what the server had derived from, or allowed beside, a field that has now changed.
func (w *walker) dropDependents(m *objectMerge) {
	for _, f := range m.at.typ.Fields {
		switch {
		case m.merged[f.Name] == nil || f.Follows(m.merged):
		case m.desired[f.Name] == nil && f.Follows(m.live):
			w.drop(m, f.Name)
		case m.desired[f.Name] != nil && f.Allowed != nil && m.desired["type"] == nil && m.merged["type"] != nil &&
			slices.Contains(m.changed, f.Name) && f.Allowed(m.desired):
			w.drop(m, "type") // desired counts on the default type, and live has one that leaves no room for f
		}
	}
}

func (w *walker) drop(m *objectMerge, name string) {
	w.push(fieldpath.Field(name))
	defer w.pop()
	if at := m.at.child(name); !at.ignored && w.report(finding{kind: Removed, live: m.merged[name], at: at}) {
		m.set(name, nil)
	}
}
