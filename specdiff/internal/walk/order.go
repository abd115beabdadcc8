package walk

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/pair"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// This file decides where each item stands in a merged list.

// paired returns the desired items that have a partner, and the positions of those.
func (m *listMerge) paired() (ours, positions []int) {
	for i, j := range m.Partner {
		if j != pair.None && !m.desired.Ignored(i) {
			ours, positions = append(ours, i), append(positions, j)
		}
	}
	return ours, positions
}

// reorder decides whether our items are to take, in the order that desired has, the positions that they hold
// among the others.
func (w *walker) reorder(m *listMerge) {
	if w.failed || slices.IsSorted(m.Partner) {
		return
	}
	ours, positions := m.paired()
	if slices.IsSorted(positions) {
		return
	}
	if m.orderCounts() {
		otherOwner := m.past.KeeperOfOrder(positions)
		slices.Sort(positions)
		m.moved = w.report(&m.at, Change{Kind: Reordered, Desired: names(&m.desired, ours), Live: names(&m.live, positions), OtherOwner: otherOwner})
	} else {
		m.moved = m.changed && m.closed // it is rewritten anyway, and may as well read as desired does
	}
	m.changed = m.changed || m.moved
}

func (m *listMerge) orderCounts() bool {
	return m.at.past.IsApplied() || m.desired.OrderCounts() // an apply stores its own order
}

// names returns the items at the indexes, or their keys where they have some.
func names(items *plan.Items, indexes []int) []any {
	names := make([]any, len(indexes))
	for k, i := range indexes {
		if names[k] = items.Values[i]; items.Keys != nil {
			names[k] = items.Keys[i]
		}
	}
	return names
}

// entry is an item of the merged list, by its index on each side. One of the two may be pair.None.
type entry struct{ desired, live int }

// assemble returns the merged list, and the live item that each of its items comes from.
func (m *listMerge) assemble() (list []any, origins []int) {
	byReference := m.at.Order(m.at.Name, m.at.Type) == schema.OrderedByReference && m.live.Keys != nil && !m.at.past.IsApplied()
	if !byReference && !m.moved && !slices.Contains(m.Partner, pair.None) && !slices.Contains(m.removed, true) {
		origins = make([]int, len(m.merged))
		for j := range origins {
			origins[j] = j
		}
		return m.merged, origins
	}
	entries := m.arrange()
	if byReference {
		entries = m.afterTheirVariables(entries)
	}
	list, origins = make([]any, len(entries)), make([]int, len(entries))
	for k, e := range entries {
		if e.live == pair.None {
			list[k], origins[k] = m.desired.Values[e.desired], tree.New
		} else {
			list[k], origins[k] = m.merged[e.live], e.live
		}
	}
	return list, origins
}

// arrange puts the items in order. A new item follows the one that it follows in desired. Those that come first
// stand before our first item, or else where one was removed, or else last. The first variables of a list go last.
func (m *listMerge) arrange() []entry {
	standing := make([]entry, len(m.merged)) // by position
	for j := range standing {
		standing[j] = entry{pair.None, j}
	}
	ours, positions := m.paired()
	if m.moved {
		slices.Sort(positions)
	}
	for k, i := range ours {
		standing[positions[k]] = entry{i, m.Partner[i]}
	}
	next := slices.Index(m.removed, true)
	if len(ours) > 0 {
		next = positions[0]
	} else if next < 0 || m.at.Type.Order == schema.OrderedByReference {
		next = len(standing)
	}
	before := map[int][]entry{} // new items, by the position that they precede
	for i := range m.desired.Values {
		if len(ours) > 0 && ours[0] == i {
			next, ours, positions = positions[0]+1, ours[1:], positions[1:]
		} else if m.written[i] {
			before[next] = append(before[next], entry{i, pair.None})
		}
	}
	entries := make([]entry, 0, len(standing))
	for j, e := range standing {
		if entries = append(entries, before[j]...); !m.removed[j] {
			entries = append(entries, e)
		}
	}
	return append(entries, before[len(standing)]...)
}
