package health

// This file compares the numbers of members that a custom resource has and should have.

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// byCounts reads replica counts, and failing those any other count of members.
func byCounts(spec, status fields, vouched bool) Status {
	if verdict := byReplicas(spec, status, vouched); verdict.State != Unknown {
		return verdict
	}
	var verdict worst
	for _, counted := range talliesOf(spec, status) {
		if counted.wanted > 0 {
			verdict.add(counted.status())
		}
	}
	return verdict.Status
}

// byReplicas compares the counts that the status has. A count of zero is often left out, so where nothing else
// vouches for the object, a total without a count of the available members is not enough.
func byReplicas(spec, status fields, vouched bool) Status {
	existing, counted := status.number("replicas")
	wanted, asked := firstNumber(spec, wantedFields)
	if !asked {
		wanted = existing
	}
	available, availableKnown := firstNumber(status, availableFields)
	updated, updatedKnown := firstNumber(status, updatedFields)
	switch {
	case !asked && !counted, !availableKnown && !counted:
		return Status{}
	case !availableKnown && vouched:
		available = existing
	case !availableKnown && !updatedKnown && existing == wanted && wanted > 0 && !asked:
		return Status{}
	}
	if !updatedKnown {
		updated = wanted
	}
	return pods{
		wanted: int32(wanted), existing: int32(existing), available: int32(available),
		updated: int32(updated), toUpdate: int32(toUpdate(spec.at("updateStrategy"), wanted)),
	}.status()
}

// toUpdate reads a strategy that is written like a StatefulSet's.
func toUpdate(strategy fields, wanted int64) int64 {
	if strategy.text("type") == "OnDelete" {
		return 0
	}
	partition, _ := strategy.at("rollingUpdate").number("partition")
	return wanted - partition
}

func firstNumber(f fields, names []string) (int64, bool) {
	for _, name := range names {
		if number, ok := f.number(name); ok {
			return number, true
		}
	}
	return 0, false
}

// A count is a field such as desiredNumberScheduled or readyMembers.
type count struct {
	role   role
	member string // what it counts, if its name says so
	number int64
}

// countNamed reads a field's name, which has to be made of nothing but a role, a member and fillers.
func countNamed(name string) (c count, ok bool) {
	for _, word := range words(name) {
		switch {
		case roles[word] != existingMembers:
			c.role = max(c.role, roles[word])
		case memberWords.Has(word):
			c.member = word
		case !fillerWords.Has(word):
			return count{}, false
		}
	}
	return c, c.role != existingMembers || c.member != "" || name == "size"
}

// talliesOf pairs each count of ready members with the number that is wanted of them.
func talliesOf(spec, status fields) (tallies []pods) {
	var counts []count
	for _, name := range status.names() {
		number, isNumber := status.number(name)
		ready, wanted, isRatio := ratio(status.text(name))
		if !isNumber && !isRatio {
			continue
		}
		switch c, isCount := countNamed(name); {
		case !isCount, name == "available": // alone, that is as often the room left in a pool
		case isRatio:
			tallies = append(tallies, pods{wanted: wanted, available: ready, updated: wanted})
		default:
			c.number = number
			counts = append(counts, c)
		}
	}
	for _, ready := range counts {
		find := func(r role) (int64, bool) {
			i := slices.IndexFunc(counts, func(c count) bool {
				return c.role == r && (c.member == ready.member || c.member == "" || ready.member == "")
			})
			return counts[max(i, 0)].number, i >= 0
		}
		wanted, known := find(wantedMembers)
		if !known {
			wanted, known = find(existingMembers)
		}
		if !known {
			wanted, known = spec.number(cmp.Or(ready.member, "size"))
		}
		if ready.role != readyMembers || !known {
			continue
		}
		updated, counted := find(updatedMembers)
		if !counted {
			updated = wanted
		}
		tallies = append(tallies, pods{
			wanted: int32(wanted), available: int32(ready.number),
			updated: int32(updated), toUpdate: int32(toUpdate(spec.at("updateStrategy"), wanted)),
		})
	}
	return tallies
}

// ratio reads a text such as 1/3, which is how a count is kept for kubectl's columns.
func ratio(text string) (part, whole int32, ok bool) {
	first, second, found := strings.Cut(text, "/")
	if !found {
		return 0, 0, false
	}
	a, errA := strconv.ParseInt(first, 10, 32)
	b, errB := strconv.ParseInt(second, 10, 32)
	return int32(a), int32(b), errA == nil && errB == nil
}
