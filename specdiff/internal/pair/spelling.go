package pair

import "github.com/reconcilekit/reconcilekit/specdiff/internal/plan"

// pairBySpelling tries each wanted item on a live one that has the very same values. That finds the members that
// no single leaf tells apart: those that combine a few values, or differ in zeros or in what is equated.
//
// A value that no item of the other side has is left out, like a server's default or a zero that it has dropped.
// So is one that every live item has.
func (m *matcher) pairBySpelling(wanted []int) {
	desired, live := make([][]uint64, len(wanted)), make([][]uint64, len(m.Live.Values))
	isDesired, holders, free := map[uint64]bool{}, map[uint64]int{}, 0
	for k, i := range wanted {
		at := m.Desired.At(i)
		at.EachSpelling(m.Desired.Values[i], 0, func(leaf uint64) { desired[k], isDesired[leaf] = append(desired[k], leaf), true })
	}
	bare := plan.At(plan.Scope{}, m.Live.List.Type.Items())
	for j, item := range m.Live.Values {
		if !m.Claimed[j] {
			free++
			bare.EachSpelling(item, 0, func(leaf uint64) { live[j], holders[leaf] = append(live[j], leaf), holders[leaf]+1 })
		}
	}
	fingerprint := func(leaves []uint64) (sum uint64) {
		for _, leaf := range leaves {
			if n := holders[leaf]; 0 < n && n < free && isDesired[leaf] {
				sum += leaf
			}
		}
		return sum
	}
	alike := map[uint64][]int{}
	for j, leaves := range live {
		if !m.Claimed[j] {
			sum := fingerprint(leaves)
			alike[sum] = append(alike[sum], j)
		}
	}
	for k, i := range wanted {
		sum := fingerprint(desired[k])
		if queue := alike[sum]; len(queue) > 0 && m.matches(i, queue[0]) {
			m.take(i, queue[0])
			alike[sum] = queue[1:]
		}
	}
}
