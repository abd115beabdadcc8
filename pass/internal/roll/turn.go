package roll

// This file has all that can hold a disruption which the budget allows.

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// maxBegun bounds the dry runs and hooks of one plan, and so those that a pass repeats while they do not succeed.
const maxBegun = 50

// veto is asked by package rollout. It notes on the candidate why it has to wait. While an answer from the server is
// outstanding it lets the pod pass, so that one round of calls serves all pods; that plan is not carried out.
func veto(ro *Rollout, c *candidate, action rollout.Action, chosen []rollout.Member) string {
	turn := Turn{Pod: c.Pod, Kind: Replace, Serving: c.ready, Broken: c.member.Broken, Begun: c.prepared != "", Rank: c.rank, Ahead: ro.replaced}
	others := make([]*corev1.Pod, len(chosen))
	for i := range chosen {
		others[i] = ro.byName[chosen[i].Name].Pod.Pod
	}
	if action == rollout.UpdateInPlace || c.prepared == Resize {
		// A replacement may go along only with other replacements: a pod that is merely chosen may yet be vetoed.
		turn.Kind, turn.Ahead, action = Resize, namesOf(others), rollout.UpdateInPlace
	}
	if c.hold = whyNot(ro, c, turn, action, others); c.hold != nil {
		return c.hold.Message
	}
	if ro.begun++; turn.Kind == Replace {
		ro.replaced = append(ro.replaced, c.Name)
	}
	return ""
}

func whyNot(ro *Rollout, c *candidate, turn Turn, action rollout.Action, others []*corev1.Pod) *plan.Finding {
	switch {
	case c.member.Stopped:
		return Held(c.Pod, string(rollout.ReasonNotReady), "it has stopped, and its controller replaces it")
	case ro.begun >= maxBegun:
		return &plan.Finding{Severity: plan.Pending, Subject: c.Entry, Reason: pass.ReasonUnfinished, Message: "it waits for the next pass", Requeue: plan.Soon}
	case ro.refusal != nil && turn.Kind == Replace: // the server would say the same of this pod
		return Held(c.Pod, string(rollout.ReasonOrder), "it waits for "+ro.refusal.Subject.String())
	}
	if hold := ro.Controller.Hold(turn); hold != nil {
		return hold
	}
	if other := evictedFirst(ro, c, turn); other != "" {
		return Held(c.Pod, string(rollout.ReasonOrder), "it is prepared for its eviction after "+other)
	}
	if hold := ro.Vetoes(c.Pod, action, others); hold != nil {
		return hold
	}
	if !ro.plan.Need(append(ro.Controller.Evidence(turn), c.Entry)...) && !ro.plan.Busy() {
		return Held(c.Pod, string(rollout.ReasonOrder), "it waits for what could not be read")
	}
	if turn.Kind == Resize || len(ro.plan.Needs) > 0 {
		return nil
	}
	ro.refusal = tryReplacement(ro, c)
	return ro.refusal
}

// evictedFirst names a pod whose eviction has to come before this one's Before, or is "". A dry run shows room in a
// PodDisruptionBudget for one pod only. If Before made two unready, the budget would let neither go, and no After would
// ever come. An ordered set makes no successor while a lower pod is unready, so there the other has to be back first.
func evictedFirst(ro *Rollout, c *candidate, turn Turn) string {
	if ro.Hooks.Before == nil || !evicts(ro, c) || turn.Kind != Replace || !turn.Serving || turn.Begun {
		return ""
	}
	if len(ro.replaced) > 0 {
		return ro.replaced[0]
	}
	for _, d := range ro.State.Disruptions {
		other := ro.byName[d.Name]
		if d.Kind == Replace && other != c && (ro.Strategy.Mode != rollout.Parallel || other != nil && other.prepared == Replace) {
			return d.Name
		}
	}
	return ""
}

// Held is the finding for a pod that has to wait for its turn.
func Held(pod Pod, reason, message string) *plan.Finding {
	return &plan.Finding{Severity: plan.Pending, Subject: pod.Entry, Reason: reason, Message: message, Requeue: plan.Poll}
}

func namesOf(pods []*corev1.Pod) (names []string) {
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return names
}

type vetoAnswer struct {
	uid     types.UID
	version string
	action  rollout.Action
	chosen  []string
	why     string
}

// Vetoes returns the finding for a disruption that the caller's veto refuses, or nil. A pass makes many plans, so an
// answer stands while the pod stays as it is, unless it lets two pods go of which neither was asked about with the other.
func (c *Choices) Vetoes(pod Pod, action rollout.Action, chosen []*corev1.Pod) *plan.Finding {
	if c.Veto == nil {
		return nil
	}
	answer, known := c.vetoes[pod.Name]
	unasked := func(other *corev1.Pod) bool {
		return !slices.Contains(answer.chosen, other.Name) && !slices.Contains(c.vetoes[other.Name].chosen, pod.Name)
	}
	if !known || answer.uid != pod.UID || answer.version != pod.ResourceVersion || answer.action != action ||
		answer.why == "" && slices.ContainsFunc(chosen, unasked) {
		answer = vetoAnswer{pod.UID, pod.ResourceVersion, action, namesOf(chosen), c.Veto(pod.Pod, action, chosen)}
		if c.vetoes == nil {
			c.vetoes = map[string]vetoAnswer{}
		}
		c.vetoes[pod.Name] = answer
	}
	if answer.why == "" {
		return nil
	}
	return Held(pod, string(rollout.ReasonVetoed), "it waits: "+answer.why)
}
