package specdiff

import (
	"cmp"
	"slices"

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
	var wanted, ignored []int
	for i := range m.desired.values {
		if m.desired.place(m.at, i).ignored {
			ignored = append(ignored, i)
		} else {
			wanted = append(wanted, i)
		}
	}
	p := matcher{listMerge: m, w: w, tried: map[[2]int]bool{}}
	if len(m.live.values) == 0 {
		return
	}
	if !p.pairInOrder(wanted) {
		p.pairInAnyOrder(wanted)
	}
	// An ignored item's own match is spared, wherever it stands.
	for _, i := range ignored {
		p.pairWithFree(i)
	}
}

func (p *matcher) pairInAnyOrder(wanted []int) {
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

// heeded returns the place of a desired item as if it were not ignored.
func (p *matcher) heeded(i int) place {
	at := p.desired.place(p.at, i)
	at.ignored = false
	return at
}

func (p *matcher) fits(i, j int) bool {
	if p.desired.keys != nil && p.desired.keys[i] != p.live.keys[j] {
		return false
	}
	fitted, known := p.tried[[2]int{i, j}]
	if !known {
		p.w.push(p.desired.step(p.at, i))
		fitted = p.w.fits(p.heeded(i), p.desired.values[i], p.live.values[j])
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
	if p.index == nil {
		p.buildIndex()
	}
	var rarest uint64 = everyItem
	eachLeaf(p.heeded(i), p.desired.values[i], 0, func(leaf uint64) {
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
