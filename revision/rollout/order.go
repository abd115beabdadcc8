package rollout

import (
	"cmp"
	"container/heap"
	"iter"
	"math"
	"slices"
	"strings"
)

const (
	whyNotAllUp     = "an ordered set needs all of its members ready first"
	whyHighestFirst = "other members come first"
	whyRank         = "members of a lower rank come first"
	whyScaleFirst   = "the set is scaled down first"
	whyOthersScale  = "it is for another controller to scale the set down"
)

func holdAll(members []*member, reason Reason, why string) {
	for _, m := range members {
		m.hold(reason, why)
	}
}

// byRank orders members with ordinals: by rank, and then highest first.
func byRank(a, b *member) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(b.Ordinal, a.Ordinal))
}

// sortKey stands for a member while they are sorted, which is then done within little memory.
type sortKey struct {
	major        int64
	minor, index int
}

// sortedIndexes orders members by ordinal, or else by age and name.
func sortedIndexes(members []Member, byOrdinal bool) []sortKey {
	keys := make([]sortKey, len(members))
	for i := range members {
		keys[i] = sortKey{major: int64(members[i].Ordinal), index: i}
		if created := members[i].Created; !byOrdinal {
			keys[i].major, keys[i].minor = created.Unix(), created.Nanosecond()
		}
	}
	slices.SortFunc(keys, func(a, b sortKey) int {
		if c := cmp.Or(cmp.Compare(a.major, b.major), cmp.Compare(a.minor, b.minor)); c != 0 {
			return c
		}
		return strings.Compare(members[a.index].Name, members[b.index].Name)
	})
	return keys
}

// openRank returns the highest rank that may be updated: the lowest that has not settled.
func (p *pass) openRank() int32 {
	rank, present := int32(math.MaxInt32), 0
	for _, m := range p.members {
		if m.leaving {
			continue
		}
		present++
		if !m.available() || (m.Revision != p.Update && !p.belowPartition(m.Ordinal)) {
			rank = min(rank, m.Rank)
		}
	}
	if present < p.replicas || p.creates() {
		rank = min(rank, 0)
	}
	return rank
}

// quota is a number of members to choose. Those with a pending step may have been taken already, so their
// places are reserved.
type quota struct{ left, reserved int }

func (q *quota) has(pending bool) bool { return q.left > 0 && (pending || q.left > q.reserved) }

func (q *quota) spend(pending bool) {
	q.left--
	if pending {
		q.reserved--
	}
}

// scaleDown deletes candidates until the quota is spent. It passes over one that has to wait, but not into
// a higher rank.
func (p *pass) scaleDown(candidates iter.Seq[*member], q quota) {
	rank := int64(math.MaxInt64)
	for m := range candidates {
		switch {
		case q.left == 0:
			return
		case p.scaleDownRank(m) > rank:
			m.hold(ReasonOrder, whyRank)
		case q.has(m.pending == Delete) && p.disrupt(m, Delete, causeScaleDown):
			q.spend(m.pending == Delete)
		default:
			rank = p.scaleDownRank(m)
		}
	}
}

// place is the part of an anonymous member's order that does not depend on the other members.
type place struct {
	rank  int64
	class int
}

// classOf orders by two traits: members that have the first come first, and then those that have the second.
func classOf(first, second bool) int {
	class := 0
	if !first {
		class += 2
	}
	if !second {
		class++
	}
	return class
}

// anonymousOrder yields the candidates, which come oldest first, by place, and within a place from the
// fullest failure domain. A member that is deleted meanwhile leaves its domain emptier.
func (p *pass) anonymousOrder(candidates []*member, placeOf func(*member) place) iter.Seq[*member] {
	return func(yield func(*member) bool) {
		sizes := map[string]int{}
		for _, m := range p.members {
			if m.live() {
				sizes[m.FailureDomain]++
			}
		}
		for _, domains := range groupByPlace(candidates, placeOf) {
			for i := range domains {
				domains[i].size = sizes[domains[i].queue[0].FailureDomain]
			}
			heap.Init(&domains)
			for len(domains) > 0 {
				fullest := &domains[0]
				m := fullest.queue[0]
				if !yield(m) {
					return
				}
				if !m.live() {
					fullest.size--
					sizes[m.FailureDomain]--
				}
				if fullest.queue = fullest.queue[1:]; len(fullest.queue) == 0 {
					heap.Pop(&domains)
				} else {
					heap.Fix(&domains, 0)
				}
			}
		}
	}
}

// groupByPlace returns the failure domains of each place, in the order of the places.
func groupByPlace(candidates []*member, placeOf func(*member) place) []domainHeap {
	type key struct {
		place
		domain string
	}
	var places []place
	groups, index := map[place]domainHeap{}, map[key]int{}
	for _, m := range candidates {
		k := key{placeOf(m), m.FailureDomain}
		domains := groups[k.place]
		if domains == nil {
			places = append(places, k.place)
		}
		if i, ok := index[k]; ok {
			domains[i].queue = append(domains[i].queue, m)
			continue
		}
		index[k] = len(domains)
		groups[k.place] = append(domains, domain{queue: []*member{m}})
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.class, b.class)) })
	ordered := make([]domainHeap, len(places))
	for i, at := range places {
		ordered[i] = groups[at]
	}
	return ordered
}

// domain is the candidates in one failure domain, oldest first, and how many members it has in all.
type domain struct {
	size  int
	queue []*member
}

// domainHeap has the fullest domain on top, and of equally full ones that with the oldest candidate.
type domainHeap []domain

func (h domainHeap) Len() int      { return len(h) }
func (h domainHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h domainHeap) Less(i, j int) bool {
	if h[i].size != h[j].size {
		return h[i].size > h[j].size
	}
	return h[i].queue[0].index < h[j].queue[0].index
}

func (h *domainHeap) Push(d any) { *h = append(*h, d.(domain)) }
func (h *domainHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
