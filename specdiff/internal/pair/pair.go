// Package pair finds, for each desired item of a list, the live item that it is to be written over. Keyed
// items pair by their key, which package itemkey defines. Others pair by their content.
package pair

import (
	"cmp"
	"slices"

	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
)

// None is the partner of an item that has none.
const None = -1

// List is the two sides of a list, and what only the caller knows about them.
type List struct {
	Desired, Live *plan.Items
	Closed        bool                // live may have no members but the desired ones
	Match         func(i, j int) bool // whether live item j matches desired item i as it is
	Reserved      func(j int) bool    // whether it is another owner's, and is not to be written over
	Recorded      func(j int) bool    // whether another owner has recorded its key
	Guess         func() []int        // like Unchanged, but only asked for in a long list that is out of order, and only tried first
	Unchanged     []int               // for each desired item, the live one that is known to be it, or None
}

// Pairs is the outcome.
type Pairs struct {
	Partner []int  // for each desired item, its live one or None
	Matches []bool // for each desired item, whether its partner is known to match
	Similar []bool // or at least has half of its values
	Claimed []bool // for each live item, whether it is a partner
}

type pairing struct {
	List
	Pairs
}

// Items pairs the items of a list.
func Items(l List) Pairs {
	n := len(l.Desired.Values)
	flags := make([]bool, 2*n+len(l.Live.Values))
	p := pairing{l, Pairs{slices.Repeat([]int{None}, n), flags[:n], flags[n : 2*n], flags[2*n:]}}
	keyed := l.Desired.Keys != nil
	if !keyed || l.Desired.RepeatsKeys() || l.Live.RepeatsKeys() {
		p.pairMatching()
	}
	switch {
	case keyed:
		p.pairByKey()
		p.pairByUniqueName()
	case l.Closed && slices.Contains(p.Partner, None):
		p.pairSimilar()
		p.pairRemaining()
	}
	return p.Pairs
}

func (p *pairing) link(i, j int) { p.Partner[i], p.Claimed[j] = j, true }

func (p *pairing) pairByKey() {
	if !slices.Contains(p.Claimed, true) && slices.Equal(p.Desired.Keys, p.Live.Keys) {
		for i := range p.Partner {
			p.link(i, i)
		}
		return
	}
	free := make(map[string][]int, len(p.Live.Keys))
	for j, key := range p.Live.Keys {
		if !p.Claimed[j] {
			free[key] = append(free[key], j)
		}
	}
	for i, key := range p.Desired.Keys {
		if queue := free[key]; p.Partner[i] == None && len(queue) > 0 {
			p.link(i, queue[0])
			free[key] = queue[1:]
		}
	}
}

// pairByUniqueName finds the item that a new one has to replace, such as a named port whose number changes.
func (p *pairing) pairByUniqueName() {
	nameOf := p.Live.List.Type.UniqueName
	if nameOf == nil || len(p.Live.Values) == 0 {
		return
	}
	free := map[string]int{}
	for j, item := range p.Live.Values {
		if name, unique := nameOf(item); unique && !p.Claimed[j] && !p.Live.Ignored(j) {
			free[name] = j
		}
	}
	for i, item := range p.Desired.Values {
		name, unique := nameOf(item)
		j, found := free[name]
		if onlyName, _ := nameOf(p.Live.Values[0]); !found && len(p.Live.Values) == 1 && (name == "" && !p.Recorded(0) || onlyName == "") {
			j, found = free[onlyName] // one without a name has to be alone
		}
		if found && unique && p.Partner[i] == None && !p.Claimed[j] && !p.Desired.Ignored(i) {
			p.link(i, j)
		}
	}
}

func (p *pairing) needsPartner(i int) bool {
	return p.Partner[i] == None && p.Desired.Values[i] != nil && !p.Desired.Ignored(i)
}

func (p *pairing) isFree(j int) bool { return !p.Claimed[j] && !p.Live.Ignored(j) && !p.Reserved(j) }

// eachLiveLeaf yields the leaves of a live item, whatever the options say of it.
func (p *pairing) eachLiveLeaf(j int, yield func(uint64)) {
	bare := plan.At(plan.Scope{}, p.Live.List.Type.Items())
	bare.EachLeaf(p.Live.Values[j], yield)
}

// pairSimilar pairs each changed member of an atomic list with the one that has most of its values, so that
// the change can be told field by field, and an ignored field stays with its member.
func (p *pairing) pairSimilar() {
	const mostCandidates = 8 // a value that more members have tells little, and would cost quadratic time
	holders := map[uint64][]int{}
	for j := range p.Live.Values {
		if p.isFree(j) {
			p.eachLiveLeaf(j, func(leaf uint64) { holders[leaf] = append(holders[leaf], j) })
		}
	}
	type candidate struct{ i, j, shared, of int }
	var candidates []candidate
	for i, item := range p.Desired.Values {
		if !p.needsPartner(i) {
			continue
		}
		shared, leaves, at := map[int]int{}, 0, p.Desired.At(i)
		at.EachLeaf(item, func(leaf uint64) {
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
		if p.Partner[c.i] == None && !p.Claimed[c.j] {
			p.link(c.i, c.j)
			p.Similar[c.i] = 2*c.shared >= c.of
		}
	}
}

// pairRemaining pairs the rest in their order.
func (p *pairing) pairRemaining() {
	j := 0
	for i := range p.Desired.Values {
		if !p.needsPartner(i) {
			continue
		}
		for j < len(p.Claimed) && !p.isFree(j) {
			j++
		}
		if j < len(p.Claimed) {
			p.link(i, j)
		}
	}
}
