// Package plan is the language between the planners and the executor.
//
// A planner is a function of what has been observed. It fills a [Plan] with the objects that it needs from the server,
// or with steps, and with findings. The executor reads or sends, adds the answers to what has been observed, and asks
// for a new plan, until one has only findings. A planner thus never learns of an answer but by observing it, and it
// decides after a crash just as it does after a write.
package plan

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
)

// A Plan is what a planner makes of a view.
type Plan struct {
	View *observe.View
	// Basis is what every step rests on.
	Basis []*observe.Entry

	// Needs are to be read from the server, in this order, before any step is sent.
	Needs    []*observe.Entry
	Steps    []Step
	Findings []Finding
}

// A Step is one call, to the server or to a hook.
type Step struct {
	Target *observe.Entry
	// Name and Variant tell it from other steps for the target. A step is taken once in a pass, unless it Repeats and
	// has worked so far.
	Name    string
	Variant int
	Repeats bool

	// Call has the target as its Object unless that is set. A deletion or an eviction gets the target's preconditions.
	Call pass.Call
	// Hook is called in place of Send. Expected is an error of it that the planner deals with.
	Hook     func() error
	Expected error

	// RestsOn is what the server must have confirmed in this pass. The step is planned again from those answers.
	RestsOn []*observe.Entry
	// Owner is what must hold of the owner, as the server has it after every other call.
	Owner OwnerCheck

	// Desired comes back in the answer. Result stands in for an answer that has no object.
	Desired, Result pass.Object
	// ChangesSpec says that the target's status is about an earlier spec afterwards.
	ChangesSpec bool
	// Disturbs are the objects that the step may change beside its target, which then count as unconfirmed.
	Disturbs []*observe.Entry
	// Independent lets the later steps of the plan go ahead if this one fails.
	Independent bool

	// Event is the type of the Event that the step deserves when it is done, if any. Warning is the message of a second one.
	Event   string
	Warning *pass.Event
}

// Writes reports whether the step changes anything.
func (s *Step) Writes() bool { return s.Call.Verb != pass.TryCreate && s.Call.Verb != pass.TryEvict }

// An OwnerCheck guards a step against a copy of the owner that is out of date.
type OwnerCheck int8

// The checks. Each includes the one before it.
const (
	// OwnerAlive goes with a new reference to the owner. Were it deleted with the Orphan policy, the garbage collector
	// would take what was meant to stay.
	OwnerAlive OwnerCheck = iota + 1
	// OwnerCurrent goes with what deletes or restarts. The spec that asks for it may have been taken back.
	OwnerCurrent
)

// maxRepeats is more than any object needs, and ends a loop with a webhook that undoes each write.
const maxRepeats = 10

// Busy reports whether the executor has something to do, and so will ask for another plan.
func (p *Plan) Busy() bool { return len(p.Needs)+len(p.Steps) > 0 }

// Need reports whether the server has confirmed all the entries, and otherwise asks for that. A read that has failed is a finding.
func (p *Plan) Need(entries ...*observe.Entry) bool {
	if !p.readable(entries) {
		return false
	}
	before := len(p.Needs)
	for _, e := range entries {
		if !e.Confirmed {
			p.Needs = append(p.Needs, e)
		}
	}
	return len(p.Needs) == before
}

func (p *Plan) readable(entries []*observe.Entry) bool {
	i := slices.IndexFunc(entries, func(e *observe.Entry) bool { return e.Last(observe.ReadStep) != nil })
	if i >= 0 {
		p.Report(entries[i], entries[i].Last(observe.ReadStep))
	}
	return i < 0
}

// Do adds a write. If it has been tried in this pass, or may not be sent, Do adds the finding that says why and returns false.
func (p *Plan) Do(step Step) bool {
	if answer := step.Answer(); answer != nil {
		p.Report(step.Target, answer)
		return false
	}
	if !p.readable(p.Basis) || !p.readable(step.RestsOn) || !p.ownerAllows(&step) {
		return false
	}
	p.Steps = append(p.Steps, step)
	return true
}

// Try is Do for a write that the object can be ready without. A refusal is then only a Notice.
func (p *Plan) Try(step Step) bool {
	if answer := step.Answer(); answer.IsRefusal() {
		p.Notice(step.Target, answer.Reason, answer.Message, Later)
		return false
	}
	return p.Do(step)
}

// Ask returns the answer to a dry run, a hook or a write whose failure the planner reads itself. Until there is one it
// adds the step, and returns nil.
func (p *Plan) Ask(step Step) *observe.Answer {
	answer := step.Answer()
	if answer == nil {
		p.Do(step)
	}
	return answer
}

// Answer returns the answer that keeps the step from being taken again, or nil.
func (s *Step) Answer() *observe.Answer {
	times := 0
	for i := range s.Target.Answers {
		a := &s.Target.Answers[i]
		if a.Step != s.Name || a.Variant != s.Variant {
			continue
		}
		if times++; !s.Repeats || a.Stored == nil || times == maxRepeats {
			return a
		}
	}
	return nil
}

func (p *Plan) ownerAllows(step *Step) bool {
	owner := &p.View.Owner
	switch {
	case step.Owner == 0:
		return true
	case !owner.Alive():
		p.Stale(step.Target, "its owner has been deleted since it was read")
	case step.Owner == OwnerCurrent && owner.Entry.Object.GetGeneration() > owner.GetGeneration():
		p.Stale(step.Target, "the server has a later generation of its owner")
	default:
		return p.readable([]*observe.Entry{owner.Entry})
	}
	return false
}
