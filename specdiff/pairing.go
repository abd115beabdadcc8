package specdiff

import (
	"github.com/reconcilekit/reconcilekit/internal/record"
	"github.com/reconcilekit/reconcilekit/internal/schema"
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
	if nameOf == nil {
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
		if j, found := free[name]; found && unique && m.partner[i] == none && !m.claimed[j] && !m.desired.place(m.at, i).ignored {
			m.link(i, j)
		}
	}
}

// pairRemaining pairs, in order, the members of an atomic list that have changed, so that the change can be
// told field by field and an ignored field survives.
func (m *listMerge) pairRemaining() {
	j := 0
	for i, item := range m.desired.values {
		if m.partner[i] != none || item == nil || m.desired.place(m.at, i).ignored {
			continue
		}
		for j < len(m.claimed) && (m.claimed[j] || m.live.place(m.at, j).ignored || m.belongsToOthers(j)) {
			j++
		}
		if j < len(m.claimed) {
			m.link(i, j)
		}
	}
}

// matcher pairs as many desired items as it can with live items that match them.
type matcher struct {
	*listMerge
	w       *walker
	tried   map[[2]int]bool // without this, lists within lists would cost exponential time
	owner   []int           // for each live item, its desired one or none
	index   map[uint64][]int
	taken   map[uint64]int // how many items at the start of an index entry are known to be claimed
	visited map[int]bool
}

// everyItem is the index entry that lists all live items.
const everyItem = 0

func (w *walker) pairMatching(m *listMerge) {
	var wanted []int
	for i := range m.desired.values {
		if !m.desired.place(m.at, i).ignored {
			wanted = append(wanted, i)
		}
	}
	p := matcher{listMerge: m, w: w, tried: map[[2]int]bool{}}
	if len(wanted) == 0 || len(m.live.values) == 0 || p.pairInOrder(wanted) {
		return
	}
	p.buildIndex()
	var unpaired []int
	for _, i := range wanted {
		if !p.pairWithFree(i) {
			unpaired = append(unpaired, i)
		}
	}
	p.visited = map[int]bool{}
	for _, i := range unpaired {
		if p.pairByMovingOthers(i) {
			clear(p.visited) // after a failure, what was visited is still a dead end
		}
	}
}

func (p *matcher) fits(i, j int) bool {
	if p.desired.keys != nil && p.desired.keys[i] != p.live.keys[j] {
		return false
	}
	fitted, known := p.tried[[2]int{i, j}]
	if !known {
		available := p.live.keys != nil || !p.live.place(p.at, j).ignored
		p.w.push(p.desired.step(p.at, i))
		fitted = available && p.w.fits(p.desired.place(p.at, i), p.desired.values[i], p.live.values[j])
		p.w.pop()
		p.tried[[2]int{i, j}] = fitted
	}
	return fitted
}

// pairInOrder succeeds in the usual case: that live has all the wanted items, in their order.
func (p *matcher) pairInOrder(wanted []int) bool {
	var found []int
	for j := 0; j < len(p.live.values) && len(found) < len(wanted); j++ {
		if p.fits(wanted[len(found)], j) {
			found = append(found, j)
		}
	}
	if len(found) < len(wanted) {
		return false
	}
	for k, i := range wanted {
		p.link(i, found[k])
		p.fitted[i] = true
	}
	return true
}

// buildIndex lists the live items under each value in them. A match holds every value of the desired item,
// so only the items under its rarest value have to be tried.
func (p *matcher) buildIndex() {
	p.index, p.taken = map[uint64][]int{}, map[uint64]int{}
	for j, item := range p.live.values {
		p.owner = append(p.owner, none)
		p.index[everyItem] = append(p.index[everyItem], j)
		eachLeaf(place{typ: p.at.typ.Items()}, item, 0, func(leaf uint64) {
			if listed := p.index[leaf]; len(listed) == 0 || listed[len(listed)-1] != j {
				p.index[leaf] = append(listed, j)
			}
		})
	}
}

func (p *matcher) rarestLeaf(i int) uint64 {
	var rarest uint64 = everyItem
	eachLeaf(p.desired.place(p.at, i), p.desired.values[i], 0, func(leaf uint64) {
		if len(p.index[leaf]) < len(p.index[rarest]) {
			rarest = leaf
		}
	})
	return rarest
}

func (p *matcher) take(i, j int) {
	p.link(i, j)
	p.owner[j], p.fitted[i] = i, true
}

func (p *matcher) pairWithFree(i int) bool {
	leaf := p.rarestLeaf(i)
	candidates := p.index[leaf]
	for p.taken[leaf] < len(candidates) && p.claimed[candidates[p.taken[leaf]]] {
		p.taken[leaf]++
	}
	for _, j := range candidates[p.taken[leaf]:] {
		if !p.claimed[j] && p.fits(i, j) {
			p.take(i, j)
			return true
		}
	}
	return false
}

// pairByMovingOthers frees a match for i by finding another for the item that has it: {key: a} may have taken
// the only match of {key: a, effect: NoSchedule}.
func (p *matcher) pairByMovingOthers(i int) bool {
	for _, j := range p.index[p.rarestLeaf(i)] {
		if p.visited[j] || !p.fits(i, j) {
			continue
		}
		p.visited[j] = true
		if p.owner[j] == none || p.pairByMovingOthers(p.owner[j]) {
			p.take(i, j)
			return true
		}
	}
	return false
}

// eachLeaf yields a hash of each scalar in value that has to be matched as it is, and of the fields that lead
// to it. Zeros are left out, since they may match absence.
func eachLeaf(at place, value any, path uint64, yield func(uint64)) {
	if at.ignored || at.equal != nil {
		return
	}
	switch v := value.(type) {
	case schema.Object:
		for name, child := range v {
			if childAt := at.child(name); !childAt.field.Skipped {
				eachLeaf(childAt, child, record.Entry(record.Hash(name), path), yield)
			}
		}
	case []any:
		side := itemsOf(at, v)
		for i, item := range v {
			eachLeaf(side.place(at, i), item, path, yield)
		}
	default:
		if !at.typ.IsZero(value) {
			yield(record.Entry(record.Hash(at.typ.Canonical(value)), path))
		}
	}
}
