package rollout

// budget keeps count of the available members, and says what may be disrupted.
type budget struct {
	full, floor int // Replicas, and the fewest that must stay available

	available int
	leaving   int // available, but outside the range of ordinals: these pay for a scale-down only
	parked    int // still serving after a failed in-place update
}

// add counts m in, or with -1 out.
func (b *budget) add(m *member, n int) {
	switch {
	case m.available() && m.leaving:
		b.leaving += n
	case m.available():
		b.available += n
	case m.parked():
		b.parked += n
	}
}

func (m *member) parked() bool {
	return m.failed() && m.up && !m.leaving && m.pending == Wait && m.action == Wait
}

// allows says whether m may be updated or deleted now.
func (b *budget) allows(m *member, scaleDown bool) bool {
	spare := b.available - b.floor
	if scaleDown {
		spare += b.leaving
	}
	switch {
	case m.Stopped:
		return true
	case m.InFlight != nil:
		// It has its share of the budget already, but may be serving, and others may have failed since.
		// Parked members are serving too; if they did not count, two of them could block each other.
		if m.parked() {
			spare--
		}
		return !m.Ready || spare+b.parked >= 0
	case m.Broken:
		return true
	case m.available():
		return spare > 0
	case m.pending != Wait && spare >= 0:
		return true // it was paid for when its step was first ordered
	case m.up:
		return false
	}
	// It may be about to recover, so it costs as much as an available member, unless nobody needs it.
	return scaleDown || spare > 0 || b.available >= b.full
}
