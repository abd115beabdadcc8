package pair

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
)

// matcher pairs as many desired items as it can with live items that match them.
type matcher struct {
	*pairing
	owner   []int            // for each live item, the desired one that may give it up again, or None
	index   map[uint64][]int // live items, by each value in them
	taken   map[uint64]int   // how many items at the start of an index entry are known to be claimed
	visited map[int]bool
	dead    map[uint64]int // and how many to be visited
}

// everyItem is the index entry that lists all live items.
const everyItem = 0

// long is the most items that are simply tried one by one.
const long = 16

func (p *pairing) pairMatching() {
	if len(p.Live.Values) == 0 {
		return
	}
	var wanted, ignored []int
	for i := range p.Desired.Values {
		switch {
		case p.Desired.Ignored(i):
			ignored = append(ignored, i)
		case p.Unchanged != nil && p.Unchanged[i] != None && p.Match(i, p.Unchanged[i]):
			p.link(i, p.Unchanged[i])
			p.Matches[i] = true
		default:
			wanted = append(wanted, i)
		}
	}
	m := matcher{pairing: p}
	if !m.pairInOrder(wanted) {
		m.pairInAnyOrder(wanted)
	}
	// An ignored item's own match is spared, wherever it stands.
	for _, i := range ignored {
		m.pairWithFree(i)
	}
}

func (m *matcher) matches(i, j int) bool {
	return (m.Desired.Keys == nil || m.Desired.Keys[i] == m.Live.Keys[j]) && m.Match(i, j)
}

// pairInOrder succeeds in the usual case: that live has all the wanted items, in their order.
func (m *matcher) pairInOrder(wanted []int) bool {
	var found []int
	for j := 0; len(found) < len(wanted) && len(m.Live.Values)-j >= len(wanted)-len(found); j++ {
		if !m.Claimed[j] && m.matches(wanted[len(found)], j) {
			found = append(found, j)
		}
	}
	if len(found) < len(wanted) {
		return false
	}
	for k, i := range wanted {
		m.link(i, found[k])
		m.Matches[i] = true
	}
	return true
}

func (m *matcher) pairInAnyOrder(wanted []int) {
	// Members may differ only in how they combine a few values, and then no single value narrows the search.
	if m.buildIndex(); len(wanted) > long && m.Guess != nil {
		for i, j := range m.Guess() {
			if j != None && m.Partner[i] == None && !m.Claimed[j] && m.matches(i, j) {
				m.take(i, j)
			}
		}
	}
	wanted = slices.DeleteFunc(wanted, func(i int) bool { return m.Partner[i] != None })
	if len(wanted) > long {
		m.pairBySpelling(wanted)
	}
	const patience = 4 // so that a few changes are still told as closely as can be
	var unpaired []int
	hurried := false
	for _, i := range wanted {
		if m.Partner[i] != None || hurried && len(m.index[m.rarestLeaf(i)]) > long || m.pairWithFree(i) {
			continue
		}
		unpaired = append(unpaired, i)
		hurried = hurried || len(unpaired) > patience && m.isRewrittenAnyway(i)
	}
	if hurried {
		return
	}
	m.visited, m.dead = map[int]bool{}, map[uint64]int{}
	for _, i := range unpaired {
		if m.pairByMovingOthers(i) { // after a failure, what was visited is still a dead end
			m.visited, m.dead = map[int]bool{}, map[uint64]int{}
		}
	}
}

// isRewrittenAnyway reports whether a long search has found no match for i, in a list that keeps nothing of live.
// That list differs, and becomes the same whichever items pair, so further long searches would only cost time.
func (m *matcher) isRewrittenAnyway(i int) bool {
	list, candidates := &m.Desired.List, m.index[m.rarestLeaf(i)]
	keepsNothing := m.Closed && m.Desired.Keys == nil && list.Tolerance.IsExact() && !list.Expects(plan.Ignore|plan.AllowAdditions)
	return keepsNothing && len(candidates) > long && !slices.ContainsFunc(candidates, func(j int) bool { return m.matches(i, j) }) &&
		!slices.ContainsFunc(m.index[everyItem], m.Reserved)
}

// buildIndex lists the live items under each value in them. A match holds every value of the desired item,
// so only the items under its rarest value have to be tried.
func (m *matcher) buildIndex() {
	m.index, m.taken, m.owner = map[uint64][]int{}, map[uint64]int{}, slices.Repeat([]int{None}, len(m.Live.Values))
	for j := range m.Live.Values {
		if m.Claimed[j] {
			continue
		}
		list := func(leaf uint64) {
			if listed := m.index[leaf]; len(listed) == 0 || listed[len(listed)-1] != j {
				m.index[leaf] = append(listed, j)
			}
		}
		list(everyItem)
		if m.Live.Keys != nil {
			list(record.Hash(m.Live.Keys[j]))
		}
		m.eachLiveLeaf(j, list)
	}
}

func (m *matcher) rarestLeaf(i int) uint64 {
	if m.index == nil {
		m.buildIndex()
	}
	var rarest uint64 = everyItem
	if m.Desired.Keys != nil {
		rarest = record.Hash(m.Desired.Keys[i])
	}
	at := m.Desired.At(i)
	at.Lift(plan.Ignore)
	at.EachLeaf(m.Desired.Values[i], func(leaf uint64) {
		if len(m.index[leaf]) < len(m.index[rarest]) {
			rarest = leaf
		}
	})
	return rarest
}

func (m *matcher) take(i, j int) {
	m.link(i, j)
	m.owner[j], m.Matches[i] = i, true
}

func (m *matcher) pairWithFree(i int) bool {
	leaf := m.rarestLeaf(i)
	candidates := m.index[leaf]
	for m.taken[leaf] < len(candidates) && m.Claimed[candidates[m.taken[leaf]]] {
		m.taken[leaf]++
	}
	for _, j := range candidates[m.taken[leaf]:] {
		if !m.Claimed[j] && m.matches(i, j) {
			m.take(i, j)
			return true
		}
	}
	return false
}

// pairByMovingOthers frees a match for i by finding another for the item that has it: {key: a} may have taken
// the only match of {key: a, effect: NoSchedule}.
func (m *matcher) pairByMovingOthers(i int) bool {
	leaf := m.rarestLeaf(i)
	candidates := m.index[leaf]
	for k := 0; ; k++ {
		for m.dead[leaf] < len(candidates) && m.visited[candidates[m.dead[leaf]]] {
			m.dead[leaf]++
		}
		if k = max(k, m.dead[leaf]); k >= len(candidates) {
			return false
		}
		j := candidates[k]
		if m.visited[j] || !m.matches(i, j) {
			continue
		}
		m.visited[j] = true
		if m.owner[j] == None || m.pairByMovingOthers(m.owner[j]) {
			m.take(i, j)
			return true
		}
	}
}
