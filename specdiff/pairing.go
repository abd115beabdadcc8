package specdiff

import (
	"cmp"
	"slices"
)

// pair finds each desired item's live partner.
func (w *walker) pair(m *listMerge) {
	keyed := m.desired.keys != nil
	if !keyed || m.desired.repeatsKeys() || m.live.repeatsKeys() {
		w.pairMatching(m)
	}
	switch {
	case keyed:
		m.pairByKey()
		m.pairNamesakes()
	case m.closed:
		m.pairSimilar()
		m.pairRemaining()
	}
}

func (m *listMerge) link(i, j int) { m.partner[i], m.claimed[j] = j, true }

func (m *listMerge) pairByKey() {
	free := make(map[string][]int, len(m.live.keys))
	for j, key := range m.live.keys {
		if !m.claimed[j] {
			free[key] = append(free[key], j)
		}
	}
	for i, key := range m.desired.keys {
		if queue := free[key]; m.partner[i] == none && len(queue) > 0 {
			m.link(i, queue[0])
			free[key] = queue[1:]
		}
	}
}

// pairNamesakes finds the item that a new one has to replace, such as a named port whose number changes.
func (m *listMerge) pairNamesakes() {
	nameOf := m.at.typ.UniqueName
	if nameOf == nil || len(m.live.values) == 0 {
		return
	}
	free := map[string]int{}
	for j, item := range m.live.values {
		if name, unique := nameOf(item); unique && !m.claimed[j] && !m.live.place(m.at, j).ignored {
			free[name] = j
		}
	}
	for i, item := range m.desired.values {
		name, unique := nameOf(item)
		j, found := free[name]
		if onlyName, _ := nameOf(m.live.values[0]); !found && len(m.live.values) == 1 && (name == "" || onlyName == "") {
			j, found = free[onlyName] // one without a name has to be alone
		}
		if found && unique && m.partner[i] == none && !m.claimed[j] && !m.desired.place(m.at, i).ignored {
			m.link(i, j)
		}
	}
}

func (m *listMerge) needsPartner(i int) bool {
	return m.partner[i] == none && m.desired.values[i] != nil && !m.desired.place(m.at, i).ignored
}

func (m *listMerge) isFree(j int) bool {
	return !m.claimed[j] && !m.live.place(m.at, j).ignored && !m.belongsToOthers(j)
}

// pairSimilar pairs each changed member of an atomic list with the one that has most of its values, so that
// the change can be told field by field, and an ignored field stays with its member.
func (m *listMerge) pairSimilar() {
	const mostCandidates = 8 // a value that more members have tells little, and would cost quadratic time
	holders := map[uint64][]int{}
	for j, item := range m.live.values {
		if m.isFree(j) {
			eachLeaf(place{typ: m.at.typ.Items()}, item, 0, func(leaf uint64) { holders[leaf] = append(holders[leaf], j) })
		}
	}
	type candidate struct{ i, j, shared, of int }
	var candidates []candidate
	for i, item := range m.desired.values {
		if !m.needsPartner(i) {
			continue
		}
		shared, leaves := map[int]int{}, 0
		eachLeaf(m.desired.place(m.at, i), item, 0, func(leaf uint64) {
			if leaves++; len(holders[leaf]) <= mostCandidates {
				for _, j := range holders[leaf] {
					shared[j]++
				}
			}
		})
		for j, n := range shared {
			candidates = append(candidates, candidate{i, j, n, leaves})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Or(b.shared-a.shared, a.i-b.i, a.j-b.j) })
	for _, c := range candidates {
		if m.partner[c.i] == none && !m.claimed[c.j] {
			m.link(c.i, c.j)
			m.similar[c.i] = 2*c.shared >= c.of
		}
	}
}

// pairRemaining pairs the rest in their order.
func (m *listMerge) pairRemaining() {
	j := 0
	for i := range m.desired.values {
		if !m.needsPartner(i) {
			continue
		}
		for j < len(m.claimed) && !m.isFree(j) {
			j++
		}
		if j < len(m.claimed) {
			m.link(i, j)
		}
	}
}
