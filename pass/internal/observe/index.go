package observe

import (
	"hash/maphash"
	"math/bits"
)

// An index finds an entry by its key. A Go map would store each key again, and hash all of it twice for a new one, which
// is a fifth of what a settled pass spends outside specdiff.
type index struct {
	slots []*Entry // a power of two, and at most half full
	home  string   // the namespace that most objects are in
}

var seed = maphash.MakeSeed()

func newIndex(home string, size int) index {
	return index{make([]*Entry, 2<<bits.Len(uint(size))), home}
}

// slot returns where the entry with a key is, or belongs. Few kinds share a name, so the length of theirs tells them apart well enough.
func (x *index) slot(kind, namespace, name string) **Entry {
	hash := maphash.String(seed, name) * uint64(2*len(kind)+1)
	if namespace != x.home {
		hash += 3 * maphash.String(seed, namespace) // the factor keeps a/b apart from b/a
	}
	for ; ; hash++ {
		slot := &x.slots[hash&uint64(len(x.slots)-1)]
		if e := *slot; e == nil || e.Kind.Name == kind && e.Name == name && e.Namespace == namespace {
			return slot
		}
	}
}

func (x *index) growFor(all []*Entry) {
	if 2*len(all) > len(x.slots) {
		*x = newIndex(x.home, 2*len(all))
		for _, e := range all {
			*x.slot(e.Kind.Name, e.Namespace, e.Name) = e
		}
	}
}
