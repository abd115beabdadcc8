package specdiff

import (
	"github.com/reconcilekit/reconcilekit/internal/record"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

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
