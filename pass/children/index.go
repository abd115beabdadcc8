package children

import (
	"hash/maphash"
	"math/bits"
)

// An index finds a wanted child by its key. A Go map would store each key again and hash all of it, which was a
// fifth of what a settled pass spends outside specdiff.
type index struct {
	slots []*child // a power of two, and at most half full
	home  string   // the namespace that most children have
}

var indexSeed = maphash.MakeSeed()

func newIndex(size int, home string) index {
	return index{make([]*child, 2<<bits.Len(uint(size))), home}
}

// slot returns where the child with this key is, or belongs.
func (x *index) slot(k key) **child {
	hash := maphash.String(indexSeed, k.name) + k.hash
	if k.namespace != x.home {
		hash += 3 * maphash.String(indexSeed, k.namespace) // the factor keeps a/b apart from b/a
	}
	for ; ; hash++ {
		if slot := &x.slots[hash&uint64(len(x.slots)-1)]; *slot == nil || (*slot).key == k {
			return slot
		}
	}
}

func (x *index) get(k key) *child { return *x.slot(k) }
