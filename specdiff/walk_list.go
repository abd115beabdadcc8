package specdiff

import (
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/schema"
)

const none = -1

// listMerge is a list that is being walked.
type listMerge struct {
	at            place
	closed        bool
	desired, live items

	partner []int  // for each desired item, its live one or none
	fitted  []bool // for each desired item, whether its partner is known to match
	similar []bool // or at least has half of its values
	claimed []bool // for each live item, whether it is a partner

	merged  []any  // what each live item becomes
	removed []bool // for each live item
	added   []bool // for each desired item
	changed bool
}

func (w *walker) list(at place, desired, live []any, closed bool) (any, bool) {
	if closed && at.listKeys() == nil && len(at.rules) == 0 && allScalars(desired) && allScalars(live) {
		if sameScalars(at, desired, live) {
			return live, false
		}
		if live == nil {
			return w.replace(at, desired, nil)
		}
		return w.replace(at, desired, live)
	}
	m := &listMerge{
		at: at, closed: closed, desired: itemsOf(at, desired), live: itemsOf(at, live),
		partner: slices.Repeat([]int{none}, len(desired)), fitted: make([]bool, len(desired)), added: make([]bool, len(desired)),
		similar: make([]bool, len(desired)), claimed: make([]bool, len(live)), removed: make([]bool, len(live)), merged: slices.Clone(live),
	}
	w.pair(m)
	history := newListHistory(m)
	for i := 0; i < len(desired) && !w.failed; i++ {
		w.desiredItem(m, history, i)
	}
	for j := 0; j < len(live) && !w.failed; j++ {
		if !m.claimed[j] {
			w.extraItem(m, history, j)
		}
	}
	w.reorder(m)
	if !m.changed {
		return live, false
	}
	return m.assemble(), true
}

func allScalars(list []any) bool {
	return !slices.ContainsFunc(list, func(item any) bool { return !schema.IsScalar(item) })
}

func sameScalars(at place, desired, live []any) bool {
	t := at.typ
	if t.Equal(desired, live) {
		return true
	}
	if len(desired) != len(live) || t.Order != schema.Unordered || at.applied {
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

func (w *walker) desiredItem(m *listMerge, history *listHistory, i int) {
	at, desired, j := m.desired.place(m.at, i), m.desired.values[i], m.partner[i]
	if at.ignored || m.fitted[i] && (m.at.mine == nil || desired == nil) {
		return
	}
	w.push(m.desired.step(m.at, i))
	defer w.pop()
	if j == none {
		m.added[i] = w.report(finding{kind: Added, desired: desired, at: at})
		m.changed = m.changed || m.added[i]
		return
	}
	switch {
	case m.live.keys != nil:
		at = at.recalling(m.at, m.live.keys[j], m.live.nth[j])
		if m.live.keys[j] != m.desired.keys[i] {
			at.unsetKeys = append(slices.Clone(m.at.listKeys()), "name")
		}
	case m.fitted[i]:
		if at.mine = history.earlierForm(at, desired, m.live.values[j]); at.mine == nil {
			return
		}
	case w.trial:
		w.failed = true
		return
	default:
		if m.similar[i] && !at.tolerance.exact() {
			at.mine = history.takeDropped(at, m.live.values[j])
		}
		if at.mine == nil {
			at.tolerance = exactByOption // it may be another member, of which nothing may stay
		}
	}
	if value, changed := w.value(at, desired, m.live.values[j]); changed {
		m.merged[j], m.changed = value, true
	}
}

// extraItem walks a live item that desired does not have.
func (w *walker) extraItem(m *listMerge, history *listHistory, j int) {
	at, live := m.live.place(m.at, j), m.live.values[j]
	if at.ignored {
		return
	}
	at, wasOurs := history.recall(at, j)
	goes := m.closed || wasOurs
	w.push(m.live.step(m.at, j))
	defer w.pop()
	if goes && len(at.theirs) == 0 {
		m.removed[j] = w.report(finding{kind: Removed, live: live, at: at, byHistory: !m.closed})
		m.changed = m.changed || m.removed[j]
		return
	}
	// Of an item that another owner sets too, only our own fields go.
	if object, ok := live.(schema.Object); ok && wasOurs && m.live.keys != nil {
		identity := schema.Object{}
		for _, key := range m.at.listKeys() {
			identity[key] = object[key]
		}
		if value, changed := w.object(at, identity, object); changed {
			m.merged[j], m.changed = value, true
		}
	}
}

// reorder puts our items, in the order that desired has, into the positions that they hold among the others.
func (w *walker) reorder(m *listMerge) {
	var ours, slots []int
	for i, j := range m.partner {
		if j != none && !m.desired.place(m.at, i).ignored {
			ours, slots = append(ours, i), append(slots, j)
		}
	}
	if w.failed || slices.IsSorted(slots) {
		return
	}
	sorted := slices.Sorted(slices.Values(slots))
	if m.orderCounts() {
		if !w.report(finding{kind: Reordered, desired: m.desired.names(ours), live: m.live.names(sorted), at: m.at}) {
			return
		}
	} else if !m.changed || !m.closed {
		return // otherwise it is rewritten anyway, and may as well read as desired does
	}
	values := make([]any, len(slots))
	for k, j := range slots {
		values[k] = m.merged[j]
	}
	for k, j := range sorted {
		m.merged[j], m.partner[ours[k]] = values[k], j
	}
	m.changed = true
}

func (m *listMerge) orderCounts() bool {
	order := m.at.typ.Order
	if m.at.keys != nil && m.at.typ.Keys == nil {
		order = schema.OrderOfKeyed(m.at.name, m.at.typ)
	}
	if order != schema.OrderedByReference || m.at.applied { // an apply stores its own order
		return order == schema.Ordered || m.at.applied
	}
	return m.desired.repeatsKeys() || slices.ContainsFunc(m.desired.values, func(item any) bool {
		return strings.Contains(schema.Text(schema.Lookup(item, "value")), "$(")
	})
}

// names returns the items at the indexes, or their keys where they have some.
func (s items) names(indexes []int) []any {
	names := make([]any, len(indexes))
	for k, i := range indexes {
		if names[k] = s.values[i]; s.keys != nil {
			names[k] = s.keys[i]
		}
	}
	return names
}

// assemble returns the merged list. A new item follows the one that it follows in desired. Those that come
// first stand before our first item, or else where one was removed, or else last. New variables that come last
// stay last, since they may refer to others' variables.
func (m *listMerge) assemble() []any {
	var anchors []int // the desired items that have a position
	for i, j := range m.partner {
		if j != none && !m.desired.place(m.at, i).ignored {
			anchors = append(anchors, i)
		}
	}
	position := slices.Index(m.removed, true)
	if len(anchors) > 0 {
		position = m.partner[anchors[0]]
	}
	before := make([][]any, len(m.merged)+1) // new items, by the live position that they precede
	for i, item := range m.desired.values {
		if position < 0 || len(anchors) == 0 && m.at.typ.Order == schema.OrderedByReference {
			position = len(m.merged)
		}
		if len(anchors) > 0 && anchors[0] == i {
			position, anchors = m.partner[i]+1, anchors[1:]
		} else if m.added[i] {
			before[position] = append(before[position], item)
		}
	}
	list := make([]any, 0, len(m.merged))
	for j, item := range m.merged {
		if list = append(list, before[j]...); !m.removed[j] {
			list = append(list, item)
		}
	}
	return append(list, before[len(m.merged)]...)
}
