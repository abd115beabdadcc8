// Package toposort puts items behind those that they need, as env vars have to stand, and moves nothing else.
package toposort

// Sort returns the items in their order, except that each waits until those that it needs have come. Needs has,
// for each item, the indexes of those. Items that would wait for ever come last, in their order.
func Sort[T any](items []T, needs [][]int) []T {
	unmet, neededBy := make([]int, len(items)), make([][]int, len(items))
	for i, needed := range needs {
		for _, j := range needed {
			if j != i {
				unmet[i], neededBy[j] = unmet[i]+1, append(neededBy[j], i)
			}
		}
	}
	sorted := make([]T, 0, len(items))
	for next := range items {
		if unmet[next] > 0 {
			continue
		}
		for due := []int{next}; len(due) > 0; due = due[1:] {
			sorted = append(sorted, items[due[0]])
			for _, i := range neededBy[due[0]] {
				if unmet[i]--; unmet[i] == 0 && i < next {
					due = append(due, i)
				}
			}
		}
	}
	for i, item := range items {
		if unmet[i] > 0 {
			sorted = append(sorted, item)
		}
	}
	return sorted
}
