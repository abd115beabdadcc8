package rollout

import (
	"cmp"
	"slices"
	"strconv"
)

// planStable plans for members with ordinals.
func (p *pass) planStable() {
	p.replaceLost()
	var healthy []*member
	for _, m := range slices.Backward(p.members) {
		switch {
		case !p.outdated(m) || m.leaving || p.onHold(m):
		case p.belowPartition(m.Ordinal):
			m.hold(ReasonPartition, "it is below the partition")
		case m.Broken:
			p.disrupt(m, Delete, causeBroken)
		default:
			healthy = append(healthy, m)
		}
	}
	if !p.Strategy.UpdateOnly {
		p.fillOrdinals()
	}
	p.shedOrdinals()
	p.updateOrdinals(healthy)
}

func (p *pass) inRange(ordinal int32) bool {
	return ordinal >= p.Strategy.StartOrdinal && int(ordinal-p.Strategy.StartOrdinal) < p.replicas
}

func (p *pass) belowPartition(ordinal int32) bool {
	return p.stable() && ordinal-p.Strategy.StartOrdinal < p.Strategy.Partition
}

func (p *pass) withOrdinal(ordinal int32) *member {
	i, found := slices.BinarySearchFunc(p.members, ordinal, func(m *member, o int32) int { return cmp.Compare(m.Ordinal, o) })
	if !found {
		return nil
	}
	return p.members[i]
}

// fillOrdinals creates the missing members, lowest first.
func (p *pass) fillOrdinals() {
	ordered := p.Strategy.Mode == Ordered
	present := p.filter(func(m *member) bool { return !m.leaving })
	for ordinal := p.Strategy.StartOrdinal; p.inRange(ordinal); ordinal++ {
		if len(present) > 0 && present[0].Ordinal == ordinal {
			if m := present[0]; ordered && (!m.up || !m.live() || m.pending == Delete) {
				return
			}
			present = present[1:]
			continue
		}
		name := p.nameWith(strconv.Itoa(int(ordinal)))
		if !p.hasRoom(name) {
			return
		}
		revision := p.Update
		if p.Strategy.Paused || p.belowPartition(ordinal) {
			revision = p.Current
		}
		p.create(name, ordinal, revision, causeMissing)
		if ordered {
			return
		}
	}
}

// allUp says whether every ordinal in the range has a member that is ready and stays.
func (p *pass) allUp() bool {
	up := 0
	for _, m := range p.members {
		if m.up && m.live() && !m.leaving {
			up++
		}
	}
	return up == p.replicas
}

// shedOrdinals deletes the members outside the range, highest first.
func (p *pass) shedOrdinals() {
	leaving := p.filter(func(m *member) bool { return m.leaving && m.open() })
	slices.Reverse(leaving)
	switch {
	case len(leaving) == 0:
	case p.Strategy.UpdateOnly:
		holdAll(leaving, ReasonOrder, whyOthersScale)
	case p.Strategy.Mode == Parallel:
		slices.SortFunc(leaving, byRank)
		p.scaleDown(slices.Values(leaving), quota{left: len(leaving)})
	case !p.allUp() || slices.ContainsFunc(p.members, func(m *member) bool { return m.Terminating }):
		holdAll(leaving, ReasonOrder, whyNotAllUp)
	default:
		p.disrupt(leaving[0], Delete, causeScaleDown)
		holdAll(leaving[1:], ReasonOrder, whyHighestFirst)
	}
}

// updateOrdinals updates the candidates, by rank and then highest first.
func (p *pass) updateOrdinals(candidates []*member) {
	if len(candidates) == 0 {
		return
	}
	ordered := p.Strategy.Mode == Ordered
	switch {
	case ordered && !p.allUp():
		holdAll(candidates, ReasonOrder, whyNotAllUp)
		return
	case ordered && slices.ContainsFunc(p.members, func(m *member) bool { return m.leaving }):
		holdAll(candidates, ReasonOrder, whyScaleFirst)
		return
	}
	slices.SortFunc(candidates, byRank)
	rank := p.openRank()
	for i, m := range candidates {
		if m.Rank > rank {
			holdAll(candidates[i:], ReasonOrder, whyRank)
			return
		}
		action, c := Delete, causeReplace
		if m.Method == InPlace {
			action, c = UpdateInPlace, causeInPlace
		}
		if !p.disrupt(m, action, c) && ordered {
			holdAll(candidates[i+1:], ReasonOrder, whyHighestFirst)
			return
		}
	}
}
