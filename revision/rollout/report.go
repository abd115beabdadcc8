package rollout

import (
	"cmp"
	"slices"
	"strings"
)

// telling orders the reasons for a wait: causes before their effects, and holds last.
var telling = []Reason{
	ReasonVetoed, ReasonBlocked, ReasonNotReady, ReasonTerminating, ReasonSoaking, ReasonPending,
	ReasonBudget, ReasonPaused, ReasonOnDelete, ReasonOrder, ReasonPartition,
}

// report completes the plan with what it leaves waiting, its counts and its summary.
func (p *pass) report() Plan {
	p.plan.Pending = p.storePending()
	p.plan.Status = p.status()
	p.plan.Waits = p.waits()
	p.plan.Reason, p.plan.Message = p.summary()
	return p.plan
}

// reportNoRevision counts the members of a set that has nothing to be up to date with.
func (p *pass) reportNoRevision() Plan {
	p.plan.Pending = *p.Pending.DeepCopy()
	p.plan.Status = p.status()
	p.plan.Status.Updated, p.plan.Status.Complete = 0, false
	p.plan.Reason, p.plan.Message = ReasonNoRevision, "There is no update revision yet."
	return p.plan
}

func (p *pass) status() Status {
	var s Status
	count := func(n *int32, holds bool) {
		if holds {
			*n++
		}
	}
	for _, m := range p.members {
		if m.live() {
			inFlight := m.InFlight != nil || m.action == UpdateInPlace
			s.Replicas++
			count(&s.Ready, m.Ready)
			count(&s.Available, m.available())
			count(&s.Updated, m.Revision == p.Update && !inFlight)
			count(&s.InFlight, inFlight)
		}
	}
	s.Complete = len(p.members) == p.replicas && p.budget.available == p.replicas && int(s.Updated) == p.replicas && len(p.pending) == 0
	return s
}

func (p *pass) waits() []Step {
	waiting := func(m *member) bool { return m.action == Wait && (m.held != "" || !m.available()) }
	members := p.filter(waiting)
	waits := slices.Grow([]Step(nil), len(members))
	for _, m := range members {
		reason, why := p.whyWaiting(m)
		waits = append(waits, waitStep(m.Name, m.Ordinal, reason, why))
		waits[len(waits)-1].UID = m.UID
	}
	for _, name := range p.unseen {
		if s := p.pending[name]; !s.sent {
			waits = append(waits, waitStep(name, s.Ordinal, ReasonPending, "its creation was ordered, and may yet show"))
		}
	}
	return waits
}

func waitStep(name string, ordinal int32, reason Reason, why string) Step {
	return Step{Name: name, Ordinal: ordinal, Reason: reason, Message: name + " waits: " + strings.TrimSuffix(why, ".") + "."}
}

// whyWaiting prefers a member's own trouble to the order or the budget, which that trouble holds up.
func (p *pass) whyWaiting(m *member) (Reason, string) {
	switch {
	case m.held == ReasonVetoed || m.held == ReasonBlocked || (m.held != "" && m.InFlight != nil):
		return m.held, m.heldWhy
	case m.Terminating:
		return ReasonTerminating, "it is being deleted"
	case m.pending != Wait:
		return ReasonPending, "an earlier step may yet show"
	case m.Broken || m.Stopped:
		return ReasonNotReady, "it is broken"
	case !m.Ready:
		return ReasonNotReady, "it is not ready"
	case !m.up && m.ReadySince.IsZero():
		return ReasonSoaking, "it is ready, but does not say since when"
	case !m.up:
		return ReasonSoaking, "it has not been ready for " + p.Strategy.MinReady.String() + " yet"
	case m.held == "":
		return ReasonPending, "the stored steps could not be read"
	}
	return m.held, m.heldWhy
}

func (p *pass) summary() (Reason, string) {
	switch {
	case p.blind:
		return ReasonPending, "The stored steps are damaged or from a newer release, so nothing is done until they have had time to show."
	case len(p.plan.Steps) > 0:
		return p.plan.Steps[0].Reason, p.plan.Steps[0].Message
	case p.plan.Status.Complete:
		return ReasonComplete, "All members are up to date and available."
	case p.Strategy.UpdateOnly && len(p.members) < p.replicas:
		return ReasonNotReady, "A member is missing, and it is for another controller to create it."
	case len(p.plan.Waits) == 0:
		return ReasonOrder, "The set is not at its size, and it is for another controller to scale it."
	}
	first := slices.MinFunc(p.plan.Waits, func(a, b Step) int {
		return cmp.Compare(slices.Index(telling, a.Reason), slices.Index(telling, b.Reason))
	})
	return first.Reason, first.Message
}
