package roll

import (
	"slices"
	"time"

	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// A Rollout is a request, and what one plan has found out about its pods.
type Rollout struct {
	Request
	plan *plan.Plan

	candidates []candidate
	members    []rollout.Member // of the candidates
	byName     map[string]*candidate

	unread   bool     // a revision could not be read
	replaced []string // the pods that this plan replaces
	begun    int      // how many disruptions it has allowed
	refusal  *plan.Finding
}

// IsSettled reports, without assessing each pod, that all are up to date and available, and that nothing is remembered.
func IsSettled(r *Request, now time.Time) bool {
	return len(r.Pods) == int(r.Replicas) && len(r.State.Pending.Steps)+len(r.State.Replaced)+len(r.State.Disruptions) == 0 &&
		!slices.ContainsFunc(r.Pods, func(pod Pod) bool {
			return !inRange(r, pod.Ordinal) || pod.Revision() != r.Update || !pod.Available(r.Strategy.MinReady, now) ||
				r.Controller.Restart(pod) != "" || r.Controller.Leaves(pod.Ordinal)
		})
}

// Assess finds how each pod gets to the update revision. It is nil if that takes the server's word on something first.
func Assess(p *plan.Plan, r Request) *Rollout {
	var busy []*observe.Entry
	for _, name := range r.State.Busy() {
		e, _ := r.Controller.Locate(name)
		busy = append(busy, e)
	}
	if !p.Need(busy...) {
		return nil
	}
	n := len(r.Pods)
	ro := &Rollout{Request: r, plan: p, candidates: make([]candidate, n), members: make([]rollout.Member, n), byName: make(map[string]*candidate, n)}
	for i, pod := range r.Pods {
		c := &ro.candidates[i]
		c.Pod, c.member, ro.byName[pod.Name] = pod, &ro.members[i], c
		assess(ro, c)
	}
	if r.InOrder {
		giveWay(ro)
	}
	if p.Busy() || ro.unread {
		return nil
	}
	return ro
}

func inRange(r *Request, ordinal int32) bool {
	return ordinal >= r.Strategy.StartOrdinal && ordinal-r.Strategy.StartOrdinal < r.Replicas
}

// Finish plans the After of each open disruption that has happened or is no longer wanted. It reports whether the state is stored.
func (ro *Rollout) Finish() bool {
	state := ro.State
	for _, d := range ro.State.Disruptions {
		state = finish(ro, d, state)
	}
	return !ro.plan.Busy() && ro.Controller.Remember(state)
}

// Advance plans the updates of the pods whose turn it is, and finds what the others wait for. It reports whether the
// rollout is at rest: all pods are available, and any that is outdated is meant to be.
func (ro *Rollout) Advance() (resting bool) {
	p := ro.plan
	for _, d := range ro.State.Disruptions {
		holdShare(ro, d)
	}
	next, err := rollout.Next(rollout.Request{
		Strategy: ro.Strategy, Replicas: &ro.Replicas, Members: ro.members, Update: ro.Update, Now: p.View.Now, Pending: ro.State.Pending,
		Veto: func(m rollout.Member, action rollout.Action, chosen []rollout.Member) string {
			return veto(ro, ro.byName[m.Name], action, chosen)
		},
	})
	if err != nil {
		p.Invalid(p.View.Owner.Entry, err)
		return false
	}
	actions := actionsOf(ro, next.Steps)
	for _, a := range actions {
		if a.disrupts() && !p.Need(a.Entry) { // the cache may show a resize that has ended
			return false
		}
	}
	if p.Busy() || !ro.Controller.Remember(nextState(ro, next.Pending, actions)) {
		return false
	}
	for _, a := range actions {
		take(ro, a)
	}
	due := func(wait rollout.Step) bool { return !isSpared(ro, wait) }
	if resting = len(ro.Pods) == int(ro.Replicas) && next.Status.Available == ro.Replicas && len(ro.State.Disruptions) == 0 &&
		len(next.Steps)+len(next.Pending.Steps) == 0 && !slices.ContainsFunc(next.Waits, due); !resting {
		report(ro, &next)
	}
	return resting
}

// isSpared reports whether a pod waits only because the strategy leaves it alone, which a pause hides.
func isSpared(ro *Rollout, wait rollout.Step) bool {
	return wait.Reason == rollout.ReasonPartition || wait.Reason == rollout.ReasonOnDelete ||
		wait.Reason == rollout.ReasonPaused && Spares(&ro.Strategy, wait.Ordinal)
}

// holdShare makes a pod with an open disruption count against the budget. To package rollout it is in flight. One whose
// disruption has yet to happen is shown as one whose resize has failed: its share is paid for, and it goes ahead of the
// others whatever its rank has become, so the rollout never swings between two pods.
func holdShare(ro *Rollout, d Disruption) {
	c := ro.byName[d.Name]
	if c == nil || c.member.Terminating || c.member.InFlight != nil {
		return
	}
	m := c.member
	switch stageOf(ro, d) {
	case inherited:
	case preparing:
		if c.prepared = Replace; m.Method == rollout.InPlace && !m.Broken {
			c.prepared = Resize
		}
		m.InFlight, m.Method = &rollout.InFlight{Target: ro.Update}, rollout.Recreate
	default:
		m.InFlight, m.Method, c.hold = &rollout.InFlight{Target: ro.Update}, rollout.Blocked, nil
	}
}
