package statefulset

// This file shares one budget among the sets of a group. It stores nothing of its own: whose turn it is follows from
// the sets' pods and records, as the server has them.

import (
	"math"
	"slices"

	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// A group is the other sets of a set's group, as one plan sees them. Each is observed when it is first asked about.
type group struct {
	view  *observe.View
	peers []*keeper
	sets  []*sts.Set
	ahead int // how many of the peers are listed before the set
}

func groupOf(c *controller) *group {
	if c.group == nil {
		c.group = &group{view: c.Plan.View}
		if c.keeper.Group != nil {
			for _, child := range c.keeper.Group() {
				if peer := child.(*keeper); peer != c.keeper {
					c.group.peers = append(c.group.peers, peer)
				} else {
					c.group.ahead = len(c.group.peers)
				}
			}
		}
	}
	return c.group
}

func (g *group) set(i int) *sts.Set {
	if i == len(g.sets) {
		g.sets = append(g.sets, g.peers[i].observe(&plan.Plan{View: g.view}, ""))
	}
	return g.sets[i]
}

func (g *group) evidence() (entries []*observe.Entry) {
	for i := range g.peers {
		s := g.set(i)
		entries = append(append(entries, s.Record.Entry, s.Entry), sts.PodEvidence(s)...)
	}
	return entries
}

// hold says why the group does not let a pod go now, or is nil. It guards only pods that serve.
func (g *group) hold(turn roll.Turn) *plan.Finding {
	if !turn.Serving {
		return nil
	}
	for i, peer := range g.peers {
		if why := whyDown(peer, g.set(i), turn.Begun && i >= g.ahead); why != "" {
			return roll.Held(turn.Pod, ReasonGroup, "it waits for "+peer.Entry.String()+" of its group, "+why)
		}
	}
	for i, peer := range g.peers {
		if turn.Kind != roll.Remove && !turn.Begun && nextRank(peer, g.set(i)) < turn.Rank {
			return roll.Held(turn.Pod, string(rollout.ReasonOrder), "it waits for pods of a lower rank in "+peer.Entry.String())
		}
	}
	return nil
}

// whyDown says why a set may have a pod down or in flight, or "". Where disruptions of two sets have begun, as after
// their pods have recovered, the one that is listed first goesFirst, or the two would wait for each other.
func whyDown(k *keeper, s *sts.Set, goesFirst bool) string {
	switch {
	case s.Live == nil && k.Retiring && len(s.Pods) == 0:
		return ""
	case !s.Observed(), s.Record.Unreadable, s.Live.DeletionTimestamp != nil, !sts.IsSmall(s) && sts.Disagrees(s):
		return "whose state is not known yet"
	}
	inRange, minReady, memory := sts.RangeOf(s.Live), s.Strategy().MinReady, &s.Record.Memory
	for _, pod := range s.Pods {
		pending := slices.ContainsFunc(memory.Pending.Steps, func(step rollout.PendingStep) bool {
			return step.UID == pod.UID && (step.From == "" || step.From == pod.Revision())
		})
		if pending || !inRange.Has(pod.Ordinal) || !pod.Available(minReady, s.Plan.View.Now) {
			return "where " + pod.Name + " is not available"
		}
	}
	if len(s.Pods) < int(inRange.Len()) {
		return "which lacks a pod"
	}
	for _, d := range memory.Disruptions {
		ordinal, _ := sts.OrdinalOf(d.Name)
		if pod, exists := s.Pod(ordinal); !goesFirst || !exists || pod.UID != d.UID || d.Resized {
			return "where " + d.Name + " is being disrupted"
		}
	}
	return ""
}

// nextRank returns the rank of the pod that a set will update next.
func nextRank(k *keeper, s *sts.Set) int32 {
	next := int32(math.MaxInt32)
	if k.Retiring {
		return next
	}
	// The set may come later in this pass, and have yet to get its new template or to record a restart.
	s.Spec.Desired = wanted(k, s)
	edit, err := object.NewEdit(&s.Spec)
	changes, strategy, stay := err == nil && edit.ChangesPods(&s.Spec), s.Strategy(), targetRange(k, s, s.Live)
	for _, pod := range slices.Backward(s.Pods) {
		outdated := changes || pod.Revision() != s.Live.Status.UpdateRevision || whyRestartLater(k, s, s.Live, pod) != ""
		if !outdated || roll.Spares(&strategy, pod.Ordinal) || !stay.Has(pod.Ordinal) && scalesDownItself(k, s) {
			continue
		}
		rank := int32(0)
		if k.request.Rank != nil {
			rank = k.request.Rank(pod.Pod)
		}
		if next = min(next, rank); strategy.Partition > 0 { // it goes by ordinal
			break
		}
	}
	return next
}
