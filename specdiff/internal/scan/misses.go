package scan

import "slices"

// misses are where a scan of Go values has not proven a match, which spares narrowing from finding that out again.
// A place is a program, so it stands for the same field of every item of a list.
type misses struct {
	ids   [8]int64
	count int

	passed   bool // the scan has gone on after one
	overflow bool // there are more than ids can hold
	complete bool // every part that holds none of them is proven
}

func (m *misses) note(p *Program) {
	switch {
	case m.lieIn(p):
	case m.count == len(m.ids):
		m.overflow = true
	default:
		m.ids[m.count] = p.id
		m.count++
	}
}

// lieIn reports whether there is a miss at p, or below it.
func (m *misses) lieIn(p *Program) bool {
	return slices.ContainsFunc(m.ids[:m.count], func(id int64) bool { return p.id <= id && id <= p.lastID })
}

// fieldsOf returns the fields of a struct in which there is a miss, as bits.
func (m *misses) fieldsOf(p *Program) (fields uint64) {
	for _, id := range m.ids[:m.count] {
		i, found := slices.BinarySearch(p.fieldIDs, id)
		if !found {
			i--
		}
		if i >= 0 && id <= p.lastID {
			fields |= 1 << i
		}
	}
	return fields
}
