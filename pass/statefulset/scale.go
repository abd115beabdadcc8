package statefulset

// This file scales a set down one pod at a time, for a caller that wants to be asked.

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/replace"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// scalesDownItself is false for replicas that are an autoscaler's.
func scalesDownItself(k *keeper, s *sts.Set) bool {
	if k.Retiring || k.request.Veto == nil && k.request.Before == nil || s.Desired.Spec.Replicas == nil {
		return k.Retiring
	}
	with := func(replicas int32) *appsv1.StatefulSet {
		return &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Replicas: &replicas}}
	}
	if len(s.Own) == 0 {
		return true
	}
	ignored, _ := specdiff.Matches(with(2), with(1), s.Own...) // the options have been checked
	return !ignored
}

// targetRange returns the ordinals that a set is heading for: Desired's, without one whose removal cannot be called off.
func targetRange(k *keeper, s *sts.Set, set *appsv1.StatefulSet) sts.Range {
	have, want := sts.RangeOf(set), sts.RangeOf(s.Desired)
	if k.Retiring {
		return sts.Range{Start: have.Start, End: have.Start}
	}
	for _, d := range s.Record.Memory.Disruptions {
		switch ordinal, _ := sts.OrdinalOf(d.Name); {
		case !d.TooLate || !have.Has(ordinal) || !want.Has(ordinal):
		case ordinal == have.Start && have.Len() > 1:
			want.Start = ordinal + 1
		default:
			want.End = ordinal
		}
	}
	return want
}

// keptRange returns the ordinals that an update gives a set. It takes none away where the pass removes pods itself,
// and adds none while a removal is open.
func keptRange(k *keeper, s *sts.Set, set *appsv1.StatefulSet) sts.Range {
	have, want := sts.RangeOf(set), sts.RangeOf(s.Desired)
	switch {
	case hasOpenRemoval(s) && s.Desired.Spec.Replicas != nil:
		return have
	case have == want, have.Len() == 0, !scalesDownItself(k, s):
		return want
	case want.Start > have.End, want.End < have.Start: // to join the two would create the pods between them
		return have
	}
	return sts.Range{Start: min(have.Start, want.Start), End: max(have.End, want.End)}
}

func hasOpenRemoval(s *sts.Set) bool {
	return slices.ContainsFunc(s.Record.Memory.Disruptions, func(d roll.Disruption) bool { return d.Kind == roll.Remove })
}

// retire plans what keeps the claims of a set that is only to be emptied, and reports whether that is written. The set is
// being deleted, so they are whenDeleted's to decide, and they stay if either Desired or the live set says so. This comes
// before the first hook, since a removal that has begun may have to be seen through after the set is wanted again.
func retire(s *sts.Set) (written bool) {
	policy := sts.Content{}
	if sts.WhenScaled(s.Live) == sts.Delete {
		policy["whenScaled"] = sts.Retain
	}
	if sts.WhenDeleted(s.Live) == sts.Delete && sts.WhenDeleted(s.Desired) != sts.Delete {
		policy["whenDeleted"] = sts.Retain
	}
	if len(policy) == 0 {
		return replace.DisownClaims(s)
	}
	step := s.Patch("", sts.Content{"spec": sts.Content{"persistentVolumeClaimRetentionPolicy": policy}}, "RetainClaims", "no claim must go while the set is emptied")
	step.Owner = plan.OwnerCurrent
	s.Plan.Do(step)
	return false
}

// isRemoving reports whether a pod that the pass scales away is being prepared, or is not gone yet.
func isRemoving(c *controller) bool {
	inRange := sts.RangeOf(c.Live)
	return hasOpenRemoval(c.Set) ||
		scalesDownItself(c.keeper, c.Set) && slices.ContainsFunc(c.Pods, func(pod roll.Pod) bool { return !inRange.Has(pod.Ordinal) })
}

// nextToLeave returns the highest ordinal that is to go, or else the lowest. A removal that has begun comes first.
func nextToLeave(c *controller) (ordinal int32, found bool) {
	have := sts.RangeOf(c.Live)
	switch lowest := c.Record.Memory.Open(c.PodEntry(have.Start).Name); {
	case have.Len() == 0:
		return 0, false
	case lowest != nil && lowest.Kind == roll.Remove && c.Leaves(have.Start):
		return have.Start, true
	case c.Leaves(have.End - 1):
		return have.End - 1, true
	}
	return have.Start, c.Leaves(have.Start)
}

// scaleDown plans the removal of the next pod, if one is due.
func scaleDown(c *controller, mayBegin bool) {
	ordinal, found := nextToLeave(c)
	if !found {
		return
	}
	p, e, state := c.Plan, c.PodEntry(ordinal), c.Record.Memory.State
	pod, exists := c.Pod(ordinal)
	if !exists {
		pod = roll.Pod{Pod: roll.Stub(e, roll.Disruption{Name: e.Name}), Entry: e, Ordinal: ordinal}
	}
	open := state.Open(e.Name)
	turn := roll.Turn{Pod: pod, Kind: roll.Remove, Begun: open != nil && open.Kind == roll.Remove}
	turn.Serving, _ = pod.Ready()
	if member := roll.Member(pod); !exists || member.Broken || member.Stopped {
		turn.Broken = true
	}
	// A pod that is missing and has no claim has never been a member, as when a scale-up has failed.
	neverRan := !exists && open == nil && !slices.ContainsFunc(c.ClaimEntries(ordinal), (*observe.Entry).Exists)
	if !mayBegin {
		p.Wait(e, pass.ReasonWaiting, "it is scaled away once the set is written", 0)
		return
	}
	if hold := whyNotRemoved(c, turn, neverRan); hold != nil {
		p.Find(*hold)
		return
	}
	if !p.Need(slices.Concat(c.Evidence(turn), c.ClaimEntries(ordinal), []*observe.Entry{e})...) {
		return
	}
	if neverRan || (exists || staysMissing(c, pod)) && isPrepared(c, turn) {
		p.Do(removal(c, e, ordinal))
	}
}

func isPrepared(c *controller, turn roll.Turn) bool {
	hooks, state := &c.keeper.choices.Hooks, c.Record.Memory.State
	d := roll.Disruption{Name: turn.Name, UID: turn.UID, Kind: roll.Remove, TooLate: turn.Begun && state.Open(turn.Name).TooLate}
	return (!hooks.Any() || c.Remember(state.With(d))) && hooks.IsPrepared(c.Plan, turn.Entry, roll.Occasion{Pod: turn.Pod.Pod, Kind: roll.Remove, Broken: turn.Broken})
}

// whyNotRemoved says why it is not a pod's turn to be scaled away, or is nil.
func whyNotRemoved(c *controller, turn roll.Turn, neverRan bool) *plan.Finding {
	inRange, state, strategy := sts.RangeOf(c.Live), &c.Record.Memory.State, c.Strategy()
	waits := func(why string) *plan.Finding {
		return roll.Held(turn.Pod, string(rollout.ReasonOrder), "it waits to be scaled away: "+why)
	}
	comesFirst := func(d roll.Disruption) bool {
		if ordinal, _ := sts.OrdinalOf(d.Name); d.Kind == roll.Remove {
			// One that someone has raised the replicas over has to wait for the pods above it.
			return !inRange.Has(ordinal) || !c.Leaves(ordinal)
		}
		return d.Name != turn.Name && !turn.Begun
	}
	open := state.Open(turn.Name)
	switch {
	case slices.ContainsFunc(c.Pods, func(pod roll.Pod) bool { return !inRange.Has(pod.Ordinal) }):
		return waits("the pod before it is not gone yet")
	case slices.ContainsFunc(state.Disruptions, comesFirst):
		return waits("another pod is being disrupted")
	case open != nil && open.Kind != roll.Remove && turn.Status.Phase == corev1.PodRunning && !turn.Broken, turn.DeletionTimestamp != nil:
		return waits("it is being disrupted already")
	case neverRan:
		return nil
	}
	// Under OrderedReady Kubernetes removes nothing while another pod is not available.
	ordered, allowed := strategy.Mode != rollout.Parallel, 0
	if !ordered {
		most, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(strategy.MaxUnavailable, intstr.FromInt32(1)), int(inRange.Len()), false) // it has been checked
		allowed = max(most, 1) - 1
	}
	for ordinal := inRange.Start; ordinal < inRange.End && (ordered || turn.Serving); ordinal++ {
		pod, exists := c.Pod(ordinal)
		// Nor does it make a pod above one that is not ready, so to wait for that would be for ever.
		heldUp := !exists && !turn.Serving && ordinal > turn.Ordinal
		counts := ordinal != turn.Ordinal && !heldUp && (!c.Leaves(ordinal) || ordered && turn.Entry.Exists())
		if counts && (!exists || !pod.Available(strategy.MinReady, c.Plan.View.Now)) {
			if allowed--; allowed < 0 {
				return waits(c.PodEntry(ordinal).Name + " is not available")
			}
		}
	}
	if hold := groupOf(c).hold(turn); hold != nil || open != nil && open.TooLate {
		return hold
	}
	return c.keeper.choices.Vetoes(turn.Pod, rollout.Delete, nil)
}

// staysMissing reports whether the controller is not going to make a pod, so that the hook has to do without it.
// Otherwise the pod is waited for, since it may only have been evicted.
func staysMissing(c *controller, pod roll.Pod) bool {
	strategy := c.Strategy()
	unavailable := func(lower roll.Pod) bool {
		return lower.Ordinal < pod.Ordinal && !lower.Available(strategy.MinReady, c.Plan.View.Now)
	}
	if strategy.Mode != rollout.Parallel && slices.ContainsFunc(c.Pods, unavailable) {
		return true
	}
	if !c.keeper.request.SkipDryRun {
		answer := c.Plan.Ask(plan.Step{Target: pod.Entry, Name: "try missing", Call: pass.Call{
			Verb: pass.TryCreate, Object: c.NewPod(pod.Pod, c.Live.Spec.Template.DeepCopy()), Reason: "CheckTemplate", Message: "a pod that cannot be made is not waited for",
		}})
		if answer.IsRefusal() {
			return true
		}
	}
	c.Plan.Wait(pod.Entry, string(rollout.ReasonNotReady), "it has yet to be created, and is scaled away once it has been prepared", plan.Poll)
	return false
}

// removal returns the step that takes an ordinal at either end out of the set's range.
func removal(c *controller, pod *observe.Entry, ordinal int32) plan.Step {
	have := sts.RangeOf(c.Live)
	spec := sts.Content{"replicas": have.Len() - 1}
	if ordinal != have.End-1 {
		spec["ordinals"] = sts.Content{"start": ordinal + 1}
	}
	step := c.Patch("", sts.Content{"spec": spec}, string(rollout.ReasonScaleDown), "scaled "+pod.String()+" away")
	step.Owner, step.Event = plan.OwnerCurrent, corev1.EventTypeNormal
	return step
}
