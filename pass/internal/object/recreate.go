package object

// This file deletes objects, and makes anew those whose change the server does not allow.

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

// MayRecreate excludes Once, whose values would be lost if the pass stopped between the two calls.
func MayRecreate(s *Spec) bool {
	kind := s.Entry.Kind.Name
	return s.Recreate && len(s.Once) == 0 && !slices.Contains(DataKinds, kind) && kind != StatefulSet
}

func recreate(p *plan.Plan, s *Spec, why string) {
	// The cache may still show the object that an earlier pass has replaced.
	if isHeld(p, s) || !p.Need(s.Entry) {
		return
	}
	switch trial := tryAnew(p, s); {
	case trial == nil:
	case !trial.WouldCreate():
		p.Report(s.Entry, trial)
	case addressesAreFree(p, s):
		step := Deletion(s.Entry, ReasonRecreating, "deleted "+s.Entry.String()+" to make it anew: "+why)
		step.Owner = plan.OwnerCurrent
		Delete(p, step)
	}
}

// tryAnew asks in a dry run whether the object could be created once the old one is gone.
func tryAnew(p *plan.Plan, s *Spec) *observe.Answer {
	body, err := Body(s)
	if err == nil && s.Entry.Kind.Name == Service {
		body, err = withoutHeldPorts(body, observe.As[corev1.Service](s.Entry))
	}
	if err != nil {
		p.Invalid(s.Entry, err)
		return nil
	}
	return p.Ask(plan.Step{Target: s.Entry, Name: "try anew", Call: pass.Call{
		Verb: pass.TryCreate, Object: body, Reason: "CheckBody", Message: "a dry run shows whether " + s.Entry.String() + " could be made anew",
	}})
}

// Deletion returns the step that deletes just the copy of an object that the decision rests on.
func Deletion(e *observe.Entry, reason, message string) plan.Step {
	return plan.Step{Target: e, Name: deleteStep, Event: corev1.EventTypeNormal, Call: pass.Call{Verb: pass.Delete, Reason: reason, Message: message}}
}

// Delete plans a deletion, and before it what has to come first.
func Delete(p *plan.Plan, deletion plan.Step) {
	if hasStopped(p, deletion) {
		p.Do(deletion)
	}
}
