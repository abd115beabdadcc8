package schema

// fieldIndex finds a struct's fields by name. Unstructured content asks it once for every value, and hashing a few
// bytes of a name is several times quicker than a map. Names that collide cost only a longer search.
type fieldIndex []*Field // open addressing; its length is a power of two, and at least twice that of the fields

func slotOf(name string) int {
	n := len(name)
	if n == 0 {
		return 0
	}
	sample := uint64(n) | uint64(name[0])<<8 | uint64(name[n/2])<<16 | uint64(name[max(n-3, 0)])<<24 |
		uint64(name[max(n-2, 0)])<<32 | uint64(name[n-1])<<40
	const odd = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
	return int(sample * odd >> 40)
}

// position returns where the field of that name is, or would go.
func (x fieldIndex) position(name string) int {
	mask := len(x) - 1
	i := slotOf(name) & mask
	for x[i] != nil && x[i].Name != name {
		i = (i + 1) & mask
	}
	return i
}

func (x fieldIndex) find(name string) *Field {
	if len(x) == 0 {
		return nil
	}
	return x[x.position(name)]
}

// with returns the index of all, of which f is the only one that is new or replaced.
func (x fieldIndex) with(f *Field, all []*Field) fieldIndex {
	if len(x) < 2*len(all) {
		x = make(fieldIndex, max(8, 2*len(x)))
		for _, known := range all {
			x[x.position(known.Name)] = known
		}
	}
	x[x.position(f.Name)] = f
	return x
}
