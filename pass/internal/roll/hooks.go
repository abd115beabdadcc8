package roll

// This file calls the hooks around a disruption.

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

// Hooks are the caller's. Each may be nil.
type Hooks struct {
	Before, After func(Occasion) error
	// TooLate is the error with which After refuses to call off a removal.
	TooLate error
}

// Any reports whether disruptions have to be remembered.
func (h *Hooks) Any() bool { return h.Before != nil || h.After != nil }

// An Occasion is what a hook is told.
type Occasion struct {
	Pod, Successor    *corev1.Pod
	Kind              Kind
	Broken, CalledOff bool
}

// The names of the steps, which errors show.
const beforeStep, afterStep = "Before", "After"

var (
	kinds = []Kind{Resize, Replace, Remove}
	nouns = map[Kind]string{Resize: "resize", Replace: "replacement", Remove: "removal"}
)

// A stage is how far an open disruption has come.
type stage int8

const (
	underway  stage = iota // the pod is being resized or deleted, or its successor does not run yet
	preparing              // the pod is as it was, and is still to be disrupted
	removing               // the same for a removal, which is the controller's to plan
	inherited              // the successor has to be replaced itself
	happened
	calledOff
)

func stageOf(ro *Rollout, d Disruption) stage {
	_, ordinal := ro.Controller.Locate(d.Name)
	c, leaves := ro.byName[d.Name], ro.Controller.Leaves(ordinal)
	switch {
	case c == nil && !inRange(&ro.Request, ordinal):
		return happened
	case !inRange(&ro.Request, ordinal):
		return underway
	case d.Kind == Remove && (leaves || d.TooLate):
		return removing
	case d.Kind == Remove:
		return calledOff
	case c == nil, c.DeletionTimestamp != nil, c.member.Stopped, c.Resizing():
		return underway
	case c.UID != d.UID && c.member.Broken && c.due():
		return inherited
	case c.UID != d.UID && c.Status.Phase != corev1.PodRunning:
		return underway
	case c.UID != d.UID, d.Resized: // a new revision alone tells nothing, since the pod may only have got a label
		return happened
	case c.due():
		return preparing
	}
	return calledOff
}

// finish plans the After of one disruption if that is due, and returns the state that follows from its answer.
func finish(ro *Rollout, d Disruption, state State) State {
	c, stage := ro.byName[d.Name], stageOf(ro, d)
	switch {
	case !ro.Hooks.Any():
		return state.without(d.Name)
	case c != nil && c.UID == d.UID && c.Resizing():
		d.Resized = true
		return state.With(d)
	case stage != happened && stage != calledOff:
		return state
	case ro.Hooks.After == nil:
		return state.without(d.Name)
	}
	e, _ := ro.Controller.Locate(d.Name)
	occasion := Occasion{Pod: Stub(e, d), Kind: d.Kind, CalledOff: stage == calledOff}
	if c != nil {
		if occasion.Broken = c.cannotRun; c.UID == d.UID {
			occasion.Pod = c.Pod.Pod
		} else if d.Kind != Remove {
			occasion.Successor = c.Pod.Pod
		}
	}
	step := plan.Step{Target: e, Name: afterStep, Hook: func() error { return ro.Hooks.After(occasion) }}
	step.Call = pass.Call{Reason: ReasonFinishing, Message: "it waits for what follows its " + nouns[d.Kind]}
	if occasion.CalledOff {
		step.Owner, step.Call.Message = plan.OwnerCurrent, "it waits for its "+nouns[d.Kind]+" to be called off"
	}
	if occasion.CalledOff && d.Kind == Remove {
		step.Expected = ro.Hooks.TooLate
	}
	switch answer := askOnce(ro.plan, step); {
	case answer == nil:
	case answer.IsDone():
		return state.without(d.Name)
	case step.Expected != nil && errors.Is(answer.Err, step.Expected):
		d.TooLate = true
		return state.With(d)
	default:
		ro.plan.Report(e, answer)
	}
	return state
}

// Stub stands for a pod that is gone.
func Stub(e *observe.Entry, d Disruption) *corev1.Pod {
	pod := &corev1.Pod{}
	pod.Namespace, pod.Name, pod.UID = e.Namespace, d.Name, d.UID
	return pod
}

// IsPrepared reports whether Before has said done in this pass for just this disruption, and otherwise plans to call it.
func (h *Hooks) IsPrepared(p *plan.Plan, e *observe.Entry, occasion Occasion) bool {
	if h.Before == nil {
		return true
	}
	step := plan.Step{
		Target: e, Name: beforeStep, Variant: slices.Index(kinds, occasion.Kind), Hook: func() error { return h.Before(occasion) },
		Owner: plan.OwnerCurrent, Disturbs: []*observe.Entry{e}, // it may relabel the pod
		Call: pass.Call{Reason: ReasonPreparing, Message: "it is being prepared for its " + nouns[occasion.Kind]},
	}
	answer := askOnce(p, step)
	if answer != nil && !answer.IsDone() {
		p.Report(e, answer)
	}
	return answer.IsDone() && p.Need(e)
}

// askOnce calls a hook at most once for a pod in a pass. An answer that was about another disruption or another pod of
// that name does not count, so the call has to wait for the next pass.
func askOnce(p *plan.Plan, step plan.Step) *observe.Answer {
	e := step.Target
	answer := e.Last(step.Name)
	if answer == nil {
		return p.Ask(step)
	}
	samePod := answer.Before == nil && !e.Exists() || answer.Before != nil && e.Exists() && answer.Before.GetUID() == e.Object.GetUID()
	if answer.IsDone() && (answer != e.Last(beforeStep, afterStep) || answer.Variant != step.Variant || !samePod) {
		p.Wait(e, step.Call.Reason, step.Call.Message, plan.Soon)
		return nil
	}
	return answer
}
