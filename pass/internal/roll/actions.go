package roll

// This file turns the steps of package rollout into writes.

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

const resizeStep = "resize"

// An action is what is done to one pod now.
type action struct {
	*candidate
	kind Kind
	step rollout.Step
	next resize.Step // with Resize
}

// disrupts is false for the writes that only follow a resize up, or give the pod a new label.
func (a *action) disrupts() bool {
	return a.kind == Replace || a.next.Action == resize.Mark || a.next.Action == resize.Resize
}

func actionsOf(ro *Rollout, steps []rollout.Step) (actions []action) {
	for _, step := range steps {
		a := action{candidate: ro.byName[step.Name], kind: Replace, step: step}
		if step.Action == rollout.UpdateInPlace || a.prepared == Resize {
			request := *a.resize
			if last := a.Entry.Last(resizeStep); last.IsDone() || last.IsRefusal() {
				request = request.After(resize.Step{Action: resize.Action(last.Variant)}, request.Pod, last.Err)
			}
			a.kind = Resize
			a.next, _ = resize.Next(request) // it has been asked about this pod already
		}
		actions = append(actions, a)
	}
	return actions
}

func take(ro *Rollout, a action) {
	switch {
	case a.kind == Replace && !ro.Controller.Release(a.Pod):
	case a.disrupts() && !ro.Hooks.IsPrepared(ro.plan, a.Entry, Occasion{Pod: a.Pod.Pod, Kind: a.kind, Broken: a.member.Broken || a.cannotRun}):
	case a.kind == Replace:
		ro.plan.Do(replacement(ro, a))
	default:
		takeResize(ro.plan, a)
	}
}

func replacement(ro *Rollout, a action) plan.Step {
	reason, why := rollout.ReasonOutdated, "it is outdated"
	if a.member.Broken {
		reason, why = rollout.ReasonBroken, "it is outdated and does not get ready"
	} else if a.Resizing() {
		reason, why = rollout.ReasonInPlaceFailed, "it could not be resized"
	}
	call := pass.Call{Verb: pass.Delete, Reason: string(reason), Message: strings.TrimSpace("deleted " + a.Entry.String() + ", since " + why + ". " + a.cause)}
	if evicts(ro, a.candidate) {
		call.Verb = pass.Evict
	}
	return plan.Step{Target: a.Entry, Name: "replace", Call: call, Owner: plan.OwnerCurrent, Event: corev1.EventTypeNormal, Independent: true}
}

func takeResize(p *plan.Plan, a action) {
	next, reason := a.next, string(a.next.Reason)
	step := plan.Step{Target: a.Entry, Name: resizeStep, Variant: int(next.Action), Repeats: true, Event: next.EventType, Independent: true, Call: pass.Call{
		Verb: pass.Patch, Subresource: next.Subresource, Patch: next.Patch, PatchType: next.PatchType,
		Reason: reason, Message: a.Entry.String() + ": " + next.Message,
	}}
	if next.Action == resize.Mark && !a.Resizing() {
		step.Owner = plan.OwnerCurrent
	}
	switch answer := step.Answer(); {
	case next.Patch != nil && answer.IsDone() && answer.Stored != nil:
		p.Block(a.Entry, string(resize.ReasonRewritten), "the server accepts changes to its labels and annotations, but does not keep them. "+
			"Exempt it from the webhook that undoes them", plan.Later)
	case next.Patch != nil:
		p.Do(step)
	case next.EventType == corev1.EventTypeWarning && next.Reason != resize.ReasonTransient:
		p.Block(a.Entry, reason, next.Message, next.RequeueAfter)
	case a.Entry.Last(resizeStep) != nil && a.Entry.Last(resizeStep).Verdict != observe.Done:
		p.Report(a.Entry, a.Entry.Last(resizeStep))
	default:
		p.Wait(a.Entry, string(rollout.ReasonInFlight), "it is being resized. "+next.Message, next.RequeueAfter)
	}
}
