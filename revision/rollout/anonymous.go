package rollout

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// planAnonymous plans for interchangeable members. Each stage counts afresh, to see what those before it did.
func (p *pass) planAnonymous() {
	p.replaceLost()
	p.replaceBroken()
	if !p.Strategy.UpdateOnly {
		p.shrink()
		p.grow()
	}
	p.updateAnonymous()
}

// census sorts the live members of an anonymous set.
type census struct {
	live    int
	updated int // at the update revision or on the way there
	lost    int // stopped, or failed in flight
	kept    int // outdated, and left so by the partition
	blocked int // due, but to be neither updated nor replaced
	inPlace int // due, and in no need of a replacement

	due        quota     // how many of the candidates are to be updated
	candidates []*member // outdated, or marked for deletion during a rollout
}

func (p *pass) census() census {
	var c census
	outdated := 0
	for _, m := range p.members {
		if p.outdated(m) {
			outdated++
		}
	}
	c.kept = min(outdated, int(p.Strategy.Partition), p.replicas)
	rolling := outdated > c.kept
	for _, m := range p.members {
		switch {
		case !m.live():
			continue
		case m.Stopped || m.failed():
			c.lost++
		case p.outdated(m) || (rolling && m.MarkedForDeletion && m.open() && m.InFlight == nil):
			c.candidates = append(c.candidates, m)
			switch {
			case m.Method == Blocked:
				c.blocked++
			case m.Method == InPlace && !m.MarkedForDeletion:
				c.inPlace++
			}
			if m.pending != Wait {
				c.due.reserved++
			}
		default:
			c.updated++
		}
		c.live++
	}
	c.due.left = len(c.candidates) - c.kept
	c.blocked = max(0, c.blocked-c.kept) // they stay anyway, so they are the first that the partition keeps
	c.inPlace = min(c.inPlace, c.due.left-c.blocked)
	return c
}

// short returns how many more members at the update revision the set has a place for.
func (p *pass) short(c census) int { return p.replicas - c.kept - c.blocked - c.updated }

// replaceBroken deletes the members that are outdated and broken.
func (p *pass) replaceBroken() {
	if !slices.ContainsFunc(p.members, func(m *member) bool { return m.Broken }) {
		return
	}
	c := p.census()
	for _, m := range c.candidates {
		if m.Broken && m.Revision != p.Update && !p.onHold(m) && c.due.has(m.pending != Wait) && p.disrupt(m, Delete, causeBroken) {
			c.due.spend(m.pending != Wait)
		}
	}
}

// shrink deletes the members beyond Replicas and the surge that a rollout may use.
func (p *pass) shrink() {
	c := p.census()
	size := p.replicas
	switch {
	case p.Strategy.OnDelete || c.due.left+c.lost == 0:
	case p.Strategy.Paused || c.due.left+c.lost == c.blocked:
		size += min(p.surge, c.updated) // a standstill undoes no surge
	default:
		size += p.surge
	}
	excess := quota{left: c.live - size}
	if excess.left <= 0 {
		return
	}
	// Outdated members go first, until only those that the partition keeps are left.
	outdatedFirst := c.due.left > 0
	if outdatedFirst && c.kept > 0 {
		excess.left = min(excess.left, c.due.left)
	}
	candidates := p.filter((*member).open)
	for _, m := range candidates {
		if m.pending == Delete {
			excess.reserved++
		}
	}
	p.scaleDown(p.anonymousOrder(candidates, func(m *member) place {
		return place{rank: p.scaleDownRank(m), class: classOf(!m.up || m.failed(), p.outdated(m) == outdatedFirst)}
	}), excess)
}

// scaleDownRank puts members that are marked for deletion in a rank of their own, so that no other member is
// deleted in their stead.
func (p *pass) scaleDownRank(m *member) int64 {
	if m.MarkedForDeletion && !p.stable() {
		return math.MinInt64
	}
	return int64(m.Rank)
}

// grow creates members up to Replicas, and above it as far as the rollout needs and the surge allows.
func (p *pass) grow() {
	c := p.census()
	missing := p.replicas - c.live
	wanted := missing
	if short := p.short(c); short > 0 && !p.Strategy.Paused && !p.Strategy.OnDelete {
		wanted = max(wanted, short-c.inPlace)
		if p.budget.floor == p.replicas && c.inPlace > 0 {
			wanted = max(wanted, missing+1) // an in-place update needs one member to stand in
		}
	}
	room := p.replicas + p.surge - len(p.members) - len(p.unseen)
	if room < 0 {
		return
	}
	// Whatever the partition's share lacks is built last, from the current revision.
	atUpdate := p.replicas - min(int(p.Strategy.Partition), p.replicas) - c.updated
	names := slices.Concat(p.unseen, p.newNames(min(wanted-len(p.unseen), room, maxPending-len(p.pending))))
	for i, name := range names[:max(0, min(wanted, len(names)))] {
		revision, why := p.Update, causeMissing
		if p.Strategy.Paused || i >= atUpdate {
			revision = p.Current
		}
		if i >= missing {
			why = causeSurge
		}
		p.create(name, 0, revision, why)
	}
}

// newNames returns n names that are not in use, sorted as the pending ones are. They are chosen here and not
// by generateName, so that a creation can be repeated and recognised.
func (p *pass) newNames(n int) []string {
	if n <= 0 {
		return nil
	}
	taken := sets.KeySet(p.pending)
	for _, m := range p.members {
		taken.Insert(m.Name)
	}
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, p.Update, p.Now.UnixNano())
	names := sets.New[string]()
	for len(names) < n {
		_, _ = hash.Write([]byte{1})
		if name := p.nameWith(suffixOf(hash.Sum(nil))); !taken.Has(name) {
			names.Insert(name)
		}
	}
	return sets.List(names)
}

// suffixOf spells each byte of a hash with one of the characters that generateName uses, which form no words.
func suffixOf(sum []byte) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	suffix := make([]byte, len(sum))
	for i, b := range sum {
		suffix[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(suffix)
}

// updateAnonymous updates the outdated members in place while the set is short of updated ones, and deletes
// the others.
func (p *pass) updateAnonymous() {
	c := p.census()
	if len(c.candidates) == 0 {
		return
	}
	if p.onHold(c.candidates[0]) {
		holdAll(c.candidates, c.candidates[0].held, c.candidates[0].heldWhy)
		return
	}
	if p.Strategy.UpdateOnly && c.live > p.replicas {
		holdAll(c.candidates, ReasonOrder, whyScaleFirst) // there is no telling which members will be left
		return
	}
	short, rank := p.short(c), p.openRank()
	for m := range p.anonymousOrder(c.candidates, func(m *member) place {
		return place{rank: int64(m.Rank), class: classOf(m.MarkedForDeletion, !m.up)}
	}) {
		action, why := Delete, causeReplace
		switch {
		case m.Revision == p.Update:
			why = causeMarked
		case m.Method == InPlace && short > 0 && !m.MarkedForDeletion && !m.Broken:
			action, why = UpdateInPlace, causeInPlace
		}
		switch {
		case !c.due.has(m.pending != Wait):
			m.hold(ReasonPartition, "the partition keeps it as it is")
		case m.Rank > rank:
			m.hold(ReasonOrder, whyRank)
		case p.disrupt(m, action, why):
			c.due.spend(m.pending != Wait)
			if action == UpdateInPlace {
				short--
			}
		}
	}
}
