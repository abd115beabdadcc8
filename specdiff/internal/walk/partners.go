package walk

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/specdiff/internal/history"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/pair"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
)

// pair finds the partners of a list's items. In a list without keys, what we recorded tells apart the members
// that are parts of one another; that is only worked out where something has changed.
func (w *walker) pair(m *listMerge) {
	if m.past.Owned == nil || m.live.Keys != nil {
		w.pairByContent(m)
		if m.live.Keys != nil || w.probing {
			return
		}
		if !m.hasLeftovers() {
			if m.past.State == history.Settled && m.lacksZeros() {
				m.past.Recognise() // the pairs stay, since members that have lost their zeros look alike
			}
			return
		}
	}
	m.Pairs = w.pairs(m, matchesWithoutZeros, m.past.Recognise())
}

// pairByContent prefers partners that have desired's zeros, if all can have one: {a, admin: false} and {a}
// match each other, but have changed places all the same.
func (w *walker) pairByContent(m *listMerge) {
	if m.Pairs = w.pairs(m, matchesWithoutZeros, nil); !m.lacksZeros() {
		return
	}
	if strict := w.pairs(m, matchesWithZeros, nil); !slices.Contains(strict.Matches, false) {
		m.Pairs = strict
	} else {
		w.lacksZero = true
	}
}

func (m *listMerge) lacksZeros() bool {
	for i, j := range m.Partner {
		if m.lacksZero(i, j) {
			return true
		}
	}
	return false
}

func (m *listMerge) lacksZero(i, j int) bool {
	return m.Matches[i] && m.probed[[2]int{i, j}] == matchesWithoutZeros
}

// hasLeftovers reports whether a pairing by content alone may have taken one member for another.
func (m *listMerge) hasLeftovers() bool {
	for j, claimed := range m.Claimed {
		if m.closed && !claimed && m.past.OthersOf(j) == nil {
			return true
		}
	}
	return m.past.State == history.Settled && slices.Contains(m.Matches, false)
}

func (w *walker) pairs(m *listMerge, least match, unchanged []int) pair.Pairs {
	var guess func() []int
	if m.live.Keys == nil && unchanged == nil {
		guess = m.past.Recognise
	}
	return pair.Items(pair.List{
		Desired: &m.desired, Live: &m.live, Closed: m.closed, Unchanged: unchanged, Guess: guess,
		Match:    func(i, j int) bool { return w.probeItem(m, i, j) >= least },
		Recorded: func(j int) bool { return m.past.OtherOwnerOf(j) != "" },
		Reserved: func(j int) bool { return m.past.OthersOf(j) != nil },
	})
}

func (w *walker) probeItem(m *listMerge, i, j int) match {
	outcome, known := m.probed[[2]int{i, j}]
	if known {
		return outcome
	}
	at := position{Cursor: m.desired.At(i), past: m.past.Item()}
	at.Lift(plan.Ignore)
	w.pushItem(&m.desired, i)
	outcome = w.probe(at, m.desired.Values[i], m.live.Values[j])
	w.pop()
	if m.probed == nil {
		m.probed = map[[2]int]match{}
	}
	m.probed[[2]int{i, j}] = outcome
	return outcome
}
