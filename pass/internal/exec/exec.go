// Package exec carries out plans. It is the only caller of Send and of hooks, and makes the Outcome.
package exec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/text"
)

// maxWrites is the share of one pass, so that a large set does not keep a worker of the operator to itself.
const maxWrites = 250

// An Executor makes the calls of one pass.
type Executor struct {
	view    *observe.View
	manager string
	send    pass.Send

	plan   plan.Plan
	writes int
	events []pass.Event
	errs   []error
	// ownerHidden says that the server cannot be asked about the owner, so the caller's copy stands.
	ownerHidden bool
}

// New checks what every request has. An error is for [pass.Reject].
func New(view *observe.View, manager string, send pass.Send) (*Executor, error) {
	switch {
	case manager == "":
		return nil, field.Required(field.NewPath("Manager"), "")
	case send == nil:
		return nil, field.Required(field.NewPath("send"), "")
	}
	if errs := metav1validation.ValidateFieldManager(manager, field.NewPath("Manager")); len(errs) > 0 {
		return nil, errs[0]
	}
	return &Executor{view: view, manager: manager, send: send, ownerHidden: !fromServer(view.Owner.Object)}, nil
}

// Run carries out a planner's plans until one has only findings, and returns those.
//
// beforeWrite may be nil. Otherwise it is called before a plan's writes, and may run other planners. It reports
// whether it has, and the plan is then made again.
func (x *Executor) Run(planner func(*plan.Plan), beforeWrite func() bool) []plan.Finding {
	for {
		p := &x.plan
		*p = plan.Plan{View: x.view}
		planner(p)
		switch {
		case !p.Busy():
			return p.Findings
		case x.confirm(p.Needs):
		case x.writes >= maxWrites:
			postpone(p.Steps)
		case beforeWrite != nil && slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.Writes() }) && beforeWrite():
		case x.confirm(x.groundsOf(p)):
		default:
			x.takeAll(p.Steps)
		}
	}
}

// groundsOf lists what a plan's steps rest on. The owner comes last, so that it is known to have outlived the other reads.
func (x *Executor) groundsOf(p *plan.Plan) []*observe.Entry {
	grounds, checksOwner := slices.Clone(p.Basis), false
	for i := range p.Steps {
		grounds, checksOwner = append(grounds, p.Steps[i].RestsOn...), checksOwner || p.Steps[i].Owner != 0
	}
	if checksOwner {
		grounds = append(grounds, x.view.Owner.Entry)
	}
	return grounds
}

// confirm reads the entries that the server has not confirmed, and reports whether there were any. It stops at one
// that cannot be read, since what needs them all has to do without.
func (x *Executor) confirm(entries []*observe.Entry) (asked bool) {
	for _, e := range entries {
		if e.Confirmed {
			continue
		}
		if asked = true; !x.read(e) {
			break
		}
	}
	return asked
}

func postpone(steps []plan.Step) {
	for _, step := range steps {
		step.Target.Answers = append(step.Target.Answers, observe.Answer{Step: step.Name, Variant: step.Variant, Verdict: observe.Postponed})
	}
}

func (x *Executor) takeAll(steps []plan.Step) {
	for i := range steps {
		if step := &steps[i]; x.writes >= maxWrites || !x.take(step) && !step.Independent {
			return
		}
	}
}

// take takes one step, adds what came of it to the view, and reports whether it has worked.
func (x *Executor) take(step *plan.Step) bool {
	target, confirmed := step.Target, step.Target.Confirmed
	answer := observe.Answer{Step: step.Name, Variant: step.Variant, Desired: step.Desired, Before: target.Object, Sent: step.Result}
	if step.Hook != nil {
		x.callHook(step, &answer)
	} else {
		x.call(step, &answer)
	}
	for _, e := range step.Disturbs {
		e.Confirmed = false
	}
	if answer.Verdict == observe.Stale && step.Writes() && !confirmed {
		// The guard of the write has told that the cache is behind. The step is planned again from the server's copy.
		x.read(target)
		if target.Confirmed {
			return false
		}
	}
	target.Answers = append(target.Answers, answer)
	if answer.IsDone() && step.Event != "" {
		x.event(step.Event, target.Reference(), step.Call.Reason, step.Call.Message)
	}
	if warning := step.Warning; answer.IsDone() && warning != nil {
		x.event(corev1.EventTypeWarning, target.Reference(), warning.Reason, warning.Message)
	}
	return answer.IsDone()
}

func (x *Executor) event(eventType string, object corev1.ObjectReference, reason, message string) {
	x.events = append(x.events, pass.Event{Type: eventType, Object: object, Reason: reason, Message: text.Clip(message)})
}
