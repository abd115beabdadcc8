package walk

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/history"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/pair"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// listMerge is a list that is being walked.
type listMerge struct {
	at            position
	closed        bool
	desired, live plan.Items
	past          *history.List
	pair.Pairs
	probed map[[2]int]match // without this, lists within lists would cost exponential time

	merged  []any  // what each live item becomes
	removed []bool // for each live item
	written []bool // for each desired item, whether it is added or its partner changes
	moved   bool   // our items are to stand in desired's order
	changed bool
}

func (w *walker) list(at *position, desired, live []any, closed bool) (any, bool) {
	if closed && !at.IsKeyed() && plan.AllScalars(desired) && plan.AllScalars(live) {
		if merged, changed, done := w.scalars(at, desired, live); done {
			return merged, changed
		}
	}
	flags := make([]bool, len(live)+len(desired))
	m := &listMerge{
		at: *at, closed: closed, desired: at.Items(desired), live: at.Items(live),
		merged: slices.Clone(live), removed: flags[:len(live)], written: flags[len(live):],
	}
	m.past = at.past.List(&m.desired, &m.live)
	w.pair(m)
	for i := 0; i < len(desired) && !w.failed; i++ {
		w.desiredItem(m, i)
	}
	for j := 0; j < len(live) && !w.failed; j++ {
		if !m.Claimed[j] {
			w.extraItem(m, j)
		}
	}
	w.reorder(m)
	if !m.changed || w.probing {
		return live, false
	}
	merged, origins := m.assemble()
	if w.builtin && at.Type.SpareName != nil && len(desired) == 1 && len(merged) > 1 && !at.past.IsApplied() {
		w.name(m, merged, origins)
	}
	if w.Origins == nil {
		w.Origins = tree.Origins{}
	}
	w.Origins.Note(merged, origins)
	return merged, true
}

// scalars walks a closed list of scalars as one value, unless an option reaches into it. Such a list has one
// writer, so where another owner has recorded it too, a write would only start a fight.
func (w *walker) scalars(at *position, desired, live []any) (_ any, changed, done bool) {
	contested := len(at.past.Others) > 0 && !at.past.IsApplied() && !w.probing && len(live) > 0 && desired != nil
	switch {
	case at.Expects(^plan.Effect(0)) && (!contested || w.probe(*at, desired, live) != differs):
		return nil, false, false
	case sameScalars(at, desired, live):
		return live, false, true
	case contested:
		w.report(at, Change{Kind: Changed, Desired: desired, Live: live, OtherOwner: at.past.Others[0].Owner})
		return live, false, true
	case live == nil:
		merged, changed := w.replace(at, desired, nil)
		return merged, changed, true
	}
	merged, changed := w.replace(at, desired, live)
	return merged, changed, true
}

func sameScalars(at *position, desired, live []any) bool {
	t := at.Type
	if t.Equal(desired, live) {
		return true
	}
	if len(desired) != len(live) || t.Order != schema.Unordered || at.past.IsApplied() {
		return false
	}
	surplus := map[string]int{}
	for i := range desired {
		surplus[t.Items().Canonical(desired[i])]++
		surplus[t.Items().Canonical(live[i])]--
	}
	for _, n := range surplus {
		if n != 0 {
			return false
		}
	}
	return true
}

func (w *walker) desiredItem(m *listMerge, i int) {
	desired, j := m.desired.Values[i], m.Partner[i]
	if _, knownToMatch := desired.(*tree.Deferred); knownToMatch || m.Matches[i] && desired == nil {
		return
	}
	at := position{Cursor: m.desired.At(i)}
	if at.Ignored() {
		return
	}
	w.pushItem(&m.desired, i)
	defer w.pop()
	switch {
	case m.Matches[i] && w.probing:
		return
	case j == pair.None:
		m.written[i] = w.report(&at, Change{Kind: Added, Desired: desired})
		m.changed = m.changed || m.written[i]
		return
	case m.live.Keys != nil && m.live.Keys[j] != m.desired.Keys[i] && m.past.OtherOwnerOf(j) != "":
		// There is room for one port of that name, and its owner would put it back.
		w.report(&at, Change{Kind: Changed, Desired: desired, Live: schema.Open(m.live.Values[j]), OtherOwner: m.past.OtherOwnerOf(j)})
		return
	case m.live.Keys != nil:
		at.past = m.past.Child(m.live.Keys[j], &at.Cursor)
		if m.live.Keys[j] != m.desired.Keys[i] {
			at.unsetKeys = append(slices.Clone(m.at.Key().Fields), "name")
		}
	case w.probing:
		w.failed = true
		return
	case !m.prepareMember(&at, i, j):
		return
	}
	if value, changed := w.value(&at, desired, m.live.Values[j]); changed {
		m.merged[j], m.written[i], m.changed = value, true, true
	}
}

// prepareMember gives a member without a key its history, and reports whether it has to be walked.
func (m *listMerge) prepareMember(at *position, i, j int) bool {
	at.past = m.past.Member(i, j, m.Matches[i])
	switch {
	case m.Matches[i] && at.past.State != history.Changed && at.past.Owned == nil:
		return m.lacksZero(i, j) // which goes along with any write
	case !m.Matches[i] && (!m.Similar[i] || at.past.Owned == nil || at.Tolerance.IsExact()):
		// It may be another member, of which nothing may stay.
		at.past, at.Tolerance = at.past.Forgotten(), plan.ExactByOption
	}
	return true
}

// extraItem walks a live item that desired does not have.
func (w *walker) extraItem(m *listMerge, j int) {
	at := position{Cursor: m.live.At(j)}
	if at.Ignored() {
		return
	}
	var wasOurs bool
	if at.past, wasOurs = m.past.Extra(j, &at.Cursor); !m.closed && !wasOurs {
		return
	}
	live := schema.Open(m.live.Values[j])
	w.pushItem(&m.live, j)
	defer w.pop()
	object, isObject := live.(schema.Object)
	switch {
	case len(at.past.Others) == 0 && !m.closed && m.at.isNeeded != nil && m.at.isNeeded(m.live.Keys[j]):
		w.StillNeeded = append(w.StillNeeded, w.recordPath())
	case len(at.past.Others) == 0:
		m.removed[j] = w.report(&at, Change{Kind: Removed, Live: live, ByHistory: !m.closed})
		m.changed = m.changed || m.removed[j]
	case isObject && wasOurs && m.live.Keys != nil:
		// Of an item that another owner sets too, only our own fields go.
		identity := schema.Object{}
		for _, key := range m.at.Key().Fields {
			identity[key] = object[key]
		}
		if value, changed := w.object(&at, identity, object); changed {
			m.merged[j], m.changed = value, true
		}
	}
}
