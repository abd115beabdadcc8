package rollout

import "strconv"

// cause is the reason for a write, and the rest of the sentence that begins with the member's name.
type cause struct {
	reason Reason
	text   string
}

var (
	causeMissing   = cause{ReasonMissing, " is created, since the set is short of a member."}
	causeSurge     = cause{ReasonSurge, " is created as an extra member, to make room for an update."}
	causeInPlace   = cause{ReasonOutdated, " is outdated, and is updated in place."}
	causeReplace   = cause{ReasonOutdated, " is outdated, and is deleted."}
	causeInFlight  = cause{ReasonInFlight, " is being updated in place."}
	causeSoaked    = cause{ReasonSoaked, " has been updated in place and has soaked."}
	causeFailed    = cause{ReasonInPlaceFailed, " could not be updated in place, and is deleted."}
	causeBroken    = cause{ReasonBroken, " is outdated and broken, and is deleted."}
	causeStopped   = cause{ReasonStopped, " has stopped for good, and is deleted."}
	causeScaleDown = cause{ReasonScaleDown, " is deleted, since the set has too many members."}
	causeMarked    = cause{ReasonMarkedForDeletion, " is marked for deletion, and is deleted."}
)

// disrupt orders an in-place update or a deletion of m, if the budget and the caller allow it. Every
// disruption goes through here.
func (p *pass) disrupt(m *member, action Action, c cause) bool {
	switch {
	case m.held == ReasonVetoed:
		return false
	case m.Method == Blocked && !m.Stopped && c.reason != ReasonScaleDown:
		m.hold(ReasonBlocked, "it can be neither updated in place nor replaced")
		return false
	case !p.budget.allows(m, c.reason == ReasonScaleDown):
		m.hold(ReasonBudget, "the set must keep "+strconv.Itoa(p.budget.floor)+" of its members available")
		return false
	case !p.hasRoom(m.Name):
		m.hold(ReasonPending, "too many steps are pending")
		return false
	}
	if why := p.ask(m, action); why != "" {
		m.held, m.heldWhy = ReasonVetoed, why
		return false
	}
	p.budget.add(m, -1)
	p.choose(m)
	m.action = action
	step := m.step(action, c)
	step.Repeat = m.pending == action
	stored := PendingStep{Action: pendingDelete, Name: m.Name, UID: m.UID}
	if action == UpdateInPlace {
		step.Revision, stored.Action, stored.From = p.Update, pendingInPlace, m.Revision
	}
	p.plan.Steps = append(p.plan.Steps, step)
	p.pending[m.Name] = pendingStep{PendingStep: stored, sent: true}
	return true
}

// create orders a new member. The caller has checked that there is room.
func (p *pass) create(name string, ordinal int32, revision string, c cause) {
	_, repeat := p.pending[name]
	p.plan.Steps = append(p.plan.Steps, Step{
		Action: Create, Name: name, Ordinal: ordinal, Revision: revision, Repeat: repeat, Reason: c.reason, Message: name + c.text,
	})
	p.pending[name] = pendingStep{PendingStep: PendingStep{Action: pendingCreate, Name: name, Ordinal: ordinal}, sent: true}
}

func (m *member) step(action Action, c cause) Step {
	return Step{Action: action, Name: m.Name, Ordinal: m.Ordinal, UID: m.UID, Reason: c.reason, Message: m.Name + c.text}
}

func (p *pass) nameWith(suffix string) string { return p.Name + "-" + suffix }

// choose adds m to the members that the veto sees as spoken for.
func (p *pass) choose(m *member) {
	if p.Veto != nil && m.slot == 0 {
		p.chosen = append(p.chosen, m.Member)
		m.slot = len(p.chosen)
	}
}

// ask puts a disruption to the caller's veto.
func (p *pass) ask(m *member, action Action) string {
	if p.Veto == nil {
		return ""
	}
	n := len(p.chosen)
	if m.slot == 0 {
		return p.Veto(m.Member, action, p.chosen[:n:n])
	}
	// The candidate is not among the others. Swapping it to the end saves a copy for each question.
	own, last := &p.chosen[m.slot-1], &p.chosen[n-1]
	*own, *last = *last, *own
	why := p.Veto(m.Member, action, p.chosen[:n-1:n-1])
	*own, *last = *last, *own
	return why
}

// onHold says whether the strategy starts no update at all, and if so notes that on m.
func (p *pass) onHold(m *member) bool {
	switch {
	case p.Strategy.Paused:
		m.hold(ReasonPaused, "the rollout is paused")
	case p.Strategy.OnDelete:
		m.hold(ReasonOnDelete, "members are updated only when someone deletes them")
	default:
		return false
	}
	return true
}

// replaceLost deletes the members that have stopped or whose in-place update has failed. They hold a share
// of the budget that only a replacement gives back, so they wait for no order.
func (p *pass) replaceLost() {
	for i := range p.members {
		m := p.members[i]
		if p.stable() {
			m = p.members[len(p.members)-1-i]
		}
		switch {
		case !m.open() || m.leaving:
		case m.Stopped:
			p.disrupt(m, Delete, causeStopped)
		case m.failed() && !p.onHold(m):
			p.disrupt(m, Delete, causeFailed)
		}
	}
}

// continueInFlight sees through the in-place updates that have begun. They have been paid for already.
func (p *pass) continueInFlight() {
	for _, m := range p.members {
		if m.InFlight == nil || !m.open() || m.failed() || m.Stopped {
			continue
		}
		if m.Method == Blocked {
			m.hold(ReasonBlocked, "its in-place update can neither go on nor give way to a replacement")
			continue
		}
		onTarget := m.InFlight.Target == p.Update
		if !onTarget && m.Revision != p.Update && p.onHold(m) {
			continue // a further revision is a new update, which a revert is not
		}
		c := causeInFlight
		if onTarget && !m.InFlight.Done.IsZero() {
			if !p.soaked(m.InFlight.Done) {
				m.held, m.heldWhy = ReasonSoaking, "its in-place update is done, and soaks for "+p.Strategy.MinReady.String()
				continue
			}
			c = causeSoaked
		}
		m.action = UpdateInPlace
		step := m.step(UpdateInPlace, c)
		step.Revision, step.Repeat = p.Update, true
		p.plan.Steps = append(p.plan.Steps, step)
	}
}
