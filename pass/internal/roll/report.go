package roll

// This file says what a rollout that is not at rest waits for.

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// maxProblems keeps one cause from being listed for each of thousands of pods.
const maxProblems = 50

// telling orders the reasons for a wait: causes before their effects.
var telling = []rollout.Reason{
	rollout.ReasonVetoed, rollout.ReasonNotReady, rollout.ReasonTerminating, rollout.ReasonSoaking, rollout.ReasonPending,
	rollout.ReasonBudget, rollout.ReasonPaused, rollout.ReasonOrder, rollout.ReasonBlocked,
}

func report(ro *Rollout, next *rollout.Plan) {
	var first *plan.Finding
	firstRank, problems := len(telling), 0
	for _, wait := range next.Waits {
		c := ro.byName[wait.Name]
		if c == nil || isSpared(ro, wait) {
			continue
		}
		f := whyWaiting(ro, c, wait)
		if f.IsProblem() && problems < maxProblems {
			problems++
			ro.plan.Find(*f)
		}
		// The controller's own holds are not listed, and tell as much as a veto.
		if rank := max(slices.Index(telling, rollout.Reason(f.Reason)), 0); rank < firstRank {
			first, firstRank = f, rank
		}
	}
	if missing := ro.Controller.Missing(); missing != nil && firstRank > 0 {
		first = &plan.Finding{Subject: missing, Reason: string(rollout.ReasonNotReady), Message: "it has yet to be created"}
	}
	if first == nil {
		return // a step or a hook has said what is going on
	}
	f := *first
	if f.Severity == 0 {
		f.Severity = plan.Unhealthy
		if len(ro.State.Disruptions) > 0 || slices.ContainsFunc(ro.candidates, func(c candidate) bool { return c.due() }) {
			f.Severity = plan.Pending
		}
	}
	if f.Requeue == 0 {
		f.Requeue = plan.Poll
	}
	if next.RequeueAfter > 0 {
		f.Requeue = min(f.Requeue, next.RequeueAfter)
	}
	ro.plan.Findings = append(slices.DeleteFunc(ro.plan.Findings, func(known plan.Finding) bool { return known == *first }), f)
}

func whyWaiting(ro *Rollout, c *candidate, wait rollout.Step) *plan.Finding {
	if c.hold != nil {
		return c.hold
	}
	f := &plan.Finding{Subject: c.Entry, Reason: string(wait.Reason), Message: "it " + strings.TrimSuffix(strings.TrimPrefix(wait.Message, c.Name+" "), ".")}
	switch {
	case c.member.Terminating:
		f.Message = "it is being deleted"
	case !inRange(&ro.Request, c.Ordinal):
		f.Message = "it has yet to be scaled away"
	case !c.ready && wait.Reason != rollout.ReasonPaused:
		f.Reason, f.Message = string(rollout.ReasonNotReady), whyUnready(c)
	}
	return f
}

// startSlack is how long after a pod's start its Ready condition is first written.
const startSlack = 10 * time.Second

func whyUnready(c *candidate) string {
	if c.cannotRun {
		for _, container := range slices.Concat(c.Status.InitContainerStatuses, c.Status.ContainerStatuses) {
			if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
				return "it cannot run: container " + container.Name + " waits with " + waiting.Reason + ". Mend the spec, or take the last change back"
			}
		}
		return "it cannot be scheduled, or keeps crashing. Its Events say why"
	}
	_, since := c.Ready()
	if start := c.Status.StartTime; c.Status.Phase != corev1.PodRunning || start == nil || since.Sub(start.Time) < startSlack {
		return "it is starting"
	}
	return "it is not ready"
}
