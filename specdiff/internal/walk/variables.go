package walk

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/pair"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/toposort"
)

// This file orders a merged list of env vars, in which a reference sees only the variables before it.

// afterTheirVariables moves each variable that we write behind those of others that it refers to, and keeps
// every reference that worked. Where the order of ours counts, it outranks both.
func (m *listMerge) afterTheirVariables(entries []entry) []entry {
	needs, theirs := m.workingReferences(entries), m.variablesOfOthers(entries)
	ordered, previous := m.desired.OrderCounts(), pair.None
	for k, e := range entries {
		if e.desired == pair.None {
			continue
		}
		if m.written[e.desired] || m.moved {
			needs[k] = nil
			eachReference(m.desired.Values[e.desired], func(name string) {
				if position, isTheirs := theirs[name]; isTheirs {
					needs[k] = append(needs[k], position)
				}
			})
		}
		if ordered && previous != pair.None {
			needs[k] = append(needs[k], previous)
		}
		previous = k
	}
	return toposort.Sort(entries, needs)
}

// workingReferences returns, for each entry, the positions of those that its references resolve to in live.
func (m *listMerge) workingReferences(entries []entry) [][]int {
	positions := slices.Repeat([]int{pair.None}, len(m.merged))
	for k, e := range entries {
		if e.live != pair.None {
			positions[e.live] = k
		}
	}
	needs, defined := make([][]int, len(entries)), map[string]int{}
	for j, k := range positions {
		if k == pair.None {
			continue
		}
		eachReference(m.live.Values[j], func(name string) {
			if position, isDefined := defined[name]; isDefined {
				needs[k] = append(needs[k], position)
			}
		})
		defined[m.live.Keys[j]] = k
	}
	return needs
}

// variablesOfOthers returns the first position of each variable that desired lacks or ignores.
func (m *listMerge) variablesOfOthers(entries []entry) map[string]int {
	theirs := map[string]int{}
	for k, e := range slices.Backward(entries) {
		if e.desired == pair.None {
			theirs[m.live.Keys[e.live]] = k
		}
	}
	for i, name := range m.desired.Keys {
		if !m.desired.Ignored(i) {
			delete(theirs, name)
		}
	}
	return theirs
}

func eachReference(variable any, visit func(name string)) {
	schema.EachVariable(schema.Text(schema.Lookup(variable, "value")), visit)
}
