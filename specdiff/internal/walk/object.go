package walk

import (
	"maps"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// objectMerge is a live object that is copied when it is first changed.
type objectMerge struct {
	at                    position
	closed                bool
	desired, live, merged schema.Object
	changed               []string
}

func (m *objectMerge) set(name string, value any) {
	if m.changed == nil {
		if m.merged = maps.Clone(m.live); m.merged == nil {
			m.merged = schema.Object{}
		}
	}
	m.changed = append(m.changed, name)
	if m.merged[name] = value; value == nil {
		delete(m.merged, name)
	}
}

// object walks a struct or a map. Desired is nil where it is unset and only removals are looked for.
func (w *walker) object(at *position, desired, live schema.Object) (any, bool) {
	at.Sensitive = at.Sensitive || isUntypedSecret(at.Type, desired) || isUntypedSecret(at.Type, live)
	m := objectMerge{at: *at, closed: desired != nil && at.Type.Kind == schema.Map && at.IsClosed(desired), desired: desired, live: live}
	if w.builtin && at.Type.NeedsRewrite(live) {
		m.live = maps.Clone(live) // one that has not been sent yet may still have a Secret's stringData
		at.Type.Rewrite(m.live)
	}
	m.merged = m.live
	var buffer [8]string
	for _, name := range m.namesToWalk(buffer[:0]) {
		w.pushField(name)
		value, changed := w.field(&m, name)
		w.pop()
		if w.failed {
			return live, false
		}
		if changed {
			m.set(name, value)
		}
	}
	w.dropOtherChoices(&m)
	if m.changed == nil {
		return live, false
	}
	w.dropDependents(&m)
	w.amend(&m)
	return m.merged, true
}

// namesToWalk returns, sorted, the fields in which there may be something to change.
func (m *objectMerge) namesToWalk(names []string) []string {
	for name, value := range m.desired {
		switch value.(type) {
		case nil, *tree.Deferred:
		case string, int64, bool:
			if value != m.live[name] || m.at.Expects(plan.Equate) {
				names = append(names, name)
			}
		default:
			names = append(names, name)
		}
	}
	if at := &m.at; m.closed || at.Tolerance.IsExact() || at.past.Owned != nil || at.unsetKeys != nil || at.Expects(plan.Exact) {
		for name := range m.live {
			if m.desired[name] == nil {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

func (w *walker) field(m *objectMerge, name string) (any, bool) {
	child := m.at.child(name)
	f := child.Field
	live, present := m.live[name]
	if live == nil && present && tree.KeepsNull(f, name) {
		live = schema.Null
	}
	if f.SharedIf != nil && child.Tolerance == plan.ByType && f.SharedIf(m.live) {
		child.Tolerance = plan.AllAdditions
	}
	if f.Derive != nil && f.Type.Kind == schema.Map && !f.Type.Atomic && (w.builtin || !child.past.IsApplied()) {
		child.filled, _ = schema.Open(f.Derive(m.live)).(schema.Object)
	}
	if f.NeededBy != nil && child.past.Owned != nil && !child.past.IsApplied() {
		child.isNeeded = referredToByOthers(f, m.desired, m.merged)
	}
	if desired := m.desired[name]; desired != nil {
		return w.value(&child, desired, live)
	}
	return w.unset(m, &child, live)
}
