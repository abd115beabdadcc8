package scan

// partners hands out the items of a live list, each one once. They usually stand in desired's order.
type partners struct {
	count, next int
	outOfOrder  bool

	few   uint64 // a bit for each of the first 64 that is taken
	many  []bool
	byKey map[string]int
}

// shortList is the length up to which trying every item is quicker than an index.
const shortList = 16

// find returns an item that is not taken and passes the test, or -1. Key gives the key of a live item, or of the
// desired one for -1; without it, a long list is only searched forwards.
func (p *partners) find(is func(j int) bool, key func(j int) string) int {
	if p.byKey == nil {
		for j := p.next; j < p.count; j++ {
			if !p.isTaken(j) && is(j) {
				return p.take(j)
			}
		}
	}
	p.outOfOrder = true
	if p.count <= shortList {
		for j := range p.next {
			if !p.isTaken(j) && is(j) {
				return p.take(j)
			}
		}
		return -1
	}
	if key == nil {
		return -1
	}
	if p.byKey == nil {
		p.byKey = make(map[string]int, p.count)
		for j := range p.count {
			p.byKey[key(j)] = j
		}
	}
	if j, found := p.byKey[key(-1)]; found && !p.isTaken(j) && is(j) {
		return p.take(j)
	}
	return -1
}

func (p *partners) isTaken(j int) bool {
	if j < 64 {
		return p.few&(1<<j) != 0
	}
	return p.many != nil && p.many[j]
}

func (p *partners) take(j int) int {
	p.next = j + 1
	if j < 64 {
		p.few |= 1 << j
		return j
	}
	if p.many == nil {
		p.many = make([]bool, p.count)
	}
	p.many[j] = true
	return j
}
