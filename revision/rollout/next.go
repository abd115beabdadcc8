package rollout

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// Next plans one pass over a set. Store [Plan.Pending] first, then send [Plan.Steps].
//
// An error means that the request is invalid, and wraps a [*field.Error].
func Next(r Request) (Plan, error) {
	if r.Update == "" {
		return newPass(r).reportNoRevision(), nil
	}
	if err := r.validate(); err != nil {
		return Plan{}, badInput(err)
	}
	p := newPass(r)
	if !p.blind {
		if p.stable() {
			p.planStable()
		} else {
			p.planAnonymous()
		}
		p.continueInFlight()
	}
	if r.Name == "" && p.creates() {
		return Plan{}, badInput(field.Required(field.NewPath("Name"), "a member has to be created, and is named after it"))
	}
	return p.report(), nil
}

// pass is the working state of one call of Next.
type pass struct {
	Request
	budget          budget
	replicas, surge int

	members []*member // by ordinal, or oldest first
	pending map[string]pendingStep
	unseen  []string // names of members whose creation is pending
	blind   bool     // the stored steps could not be read
	chosen  []Member // for the veto

	plan Plan
}

// member is a Member, and what the pass has found and decided about it.
type member struct {
	Member
	index   int    // in pass.members
	up      bool   // ready for MinReady, whatever is being done to it
	leaving bool   // its ordinal is outside the set's range
	pending Action // ordered earlier, and not shown by the cache yet
	action  Action // ordered by this plan
	slot    int    // 1 + its index in pass.chosen, or 0

	held    Reason // why it does not get the step that is due
	heldWhy string
}

func newPass(r Request) *pass {
	r.Current = cmp.Or(r.Current, r.Update)
	r.MaxCacheLag = cmp.Or(r.MaxCacheLag, defaultMaxCacheLag)
	p := &pass{Request: r, replicas: int(ptr.Deref(r.Replicas, 0)), pending: map[string]pendingStep{}}
	surge, unavailable := r.Strategy.limits(p.replicas)
	p.surge, p.budget = surge, budget{full: p.replicas, floor: p.replicas - unavailable}

	members := make([]member, len(r.Members))
	p.members = make([]*member, len(r.Members))
	for i, from := range sortedIndexes(r.Members, p.stable()) {
		m := &members[i]
		m.Member, m.index = r.Members[from.index], i
		m.up = m.Ready && !m.Broken && !m.Stopped && !m.Terminating && p.soaked(m.ReadySince)
		m.leaving = p.stable() && !p.inRange(m.Ordinal)
		p.members[i] = m
	}
	p.loadPending()
	for _, m := range p.members {
		p.budget.add(m, 1)
		if !m.Terminating && (m.InFlight != nil || m.pending != Wait) {
			p.choose(m)
		}
	}
	return p
}

func (p *pass) stable() bool { return p.Strategy.Mode != Anonymous }

// creates says whether the plan so far makes a member.
func (p *pass) creates() bool {
	return slices.ContainsFunc(p.plan.Steps, func(s Step) bool { return s.Action == Create })
}

// soaked says whether MinReady has passed since t, and otherwise has the caller look again when it will.
func (p *pass) soaked(t time.Time) bool {
	if p.Strategy.MinReady == 0 {
		return true
	}
	end := t.Add(p.Strategy.MinReady)
	p.lookAgain(end)
	return !t.IsZero() && !p.Now.Before(end)
}

func (p *pass) lookAgain(at time.Time) {
	if !at.After(p.Now) {
		return
	}
	if after := at.Sub(p.Now); p.plan.RequeueAfter == 0 || after < p.plan.RequeueAfter {
		p.plan.RequeueAfter = after
	}
}

// filter returns the members for which keep holds.
func (p *pass) filter(keep func(*member) bool) []*member {
	var kept []*member
	for _, m := range p.members {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}

// outdated says whether m has an update ahead of it that has not begun.
func (p *pass) outdated(m *member) bool {
	return m.Revision != p.Update && m.open() && m.InFlight == nil && !m.Stopped
}

// open says whether m can still get a step from this plan.
func (m *member) open() bool { return !m.Terminating && m.action == Wait }

// live says whether m is there to stay, as far as the cache and this plan go.
func (m *member) live() bool { return !m.Terminating && m.action != Delete }

func (m *member) available() bool {
	return m.up && m.InFlight == nil && m.pending == Wait && m.action == Wait
}

// failed says whether the caller has given up on m's in-place update.
func (m *member) failed() bool { return m.InFlight != nil && m.Method == Recreate }

// hold notes why m gets no step. The first cause stands.
func (m *member) hold(reason Reason, why string) {
	if m.held == "" {
		m.held, m.heldWhy = reason, why
	}
}
