package capacity

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// cpuList is what matters of a Linux CPU list.
type cpuList struct {
	count  int64 // how many CPUs it names
	needed int64 // how many a machine must have, numbered from 0, for all of them to exist
}

// parseCPUList reads a list such as "0-3,8". Unlike k8s.io/utils/cpuset it does not expand ranges, which
// would let a few bytes in a custom resource take gigabytes.
func parseCPUList(text string) (cpuList, error) {
	type span struct{ first, last int64 }
	var spans []span
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseInt(from, 10, 32)
		last, lastErr := strconv.ParseInt(to, 10, 32)
		if firstErr != nil || lastErr != nil || first > last {
			return cpuList{}, errors.New(`must be CPU numbers and rising ranges without spaces, such as "0-1,8"`)
		}
		spans = append(spans, span{first, last})
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	var list cpuList
	for _, s := range spans {
		if s.last >= list.needed {
			list.count += s.last + 1 - max(s.first, list.needed)
			list.needed = s.last + 1
		}
	}
	return list, nil
}
