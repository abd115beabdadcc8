package exec

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/opaque"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/text"
)

// fromServer is the one place that allows for test doubles. A Send that only records leaves a read's target empty and
// a write's unchanged, and a fixture has no version. What the pass knew before, or expects, then stands.
func fromServer(o pass.Object) bool { return o.GetResourceVersion() != "" }

// read replaces the cache's word on an object with the server's, and reports whether it could.
func (x *Executor) read(e *observe.Entry) bool {
	isOwner := e == x.view.Owner.Entry
	if isOwner && (x.ownerHidden || e.Cached.GetUID() == "") {
		e.Confirmed = true
		return true
	}
	answer, ownerWasAlive := observe.Answer{Step: observe.ReadStep}, x.view.Owner.Alive()
	call := pass.Call{Verb: pass.Get, Object: e.Blank(), Reason: "Confirm", Message: "a decision rests on " + e.String()}
	x.request(e, call, &answer)
	switch {
	case answer.Verdict == observe.Missing, meta.IsNoMatchError(answer.Err): // there is no object of a kind that the server lacks
		e.Set(nil)
	case answer.IsRefusal() && isOwner: // an operator may be allowed only to list and watch its owners
		x.ownerHidden = true
	case !answer.IsDone():
		e.Answers = append(e.Answers, answer)
		return false
	case fromServer(call.Object):
		e.Confirm(call.Object)
	}
	if ownerWasAlive && !x.view.Owner.Alive() { // the garbage collector may have changed whatever was read before
		for _, other := range x.view.All {
			other.Confirmed = false
		}
	}
	e.Confirmed = true
	return true
}

// call sends a step, and brings its target's entry up to date.
func (x *Executor) call(step *plan.Step, answer *observe.Answer) {
	e, call := step.Target, step.Call
	if call.Object == nil {
		call.Object = e.Blank()
	}
	deletes := call.Verb == pass.Delete || call.Verb == pass.Orphan || call.Verb == pass.Evict
	if deletes || call.Verb == pass.TryEvict {
		call.Preconditions = e.Preconditions()
		call.Object.SetUID(e.Object.GetUID())
	}
	x.request(e, call, answer)
	if step.Writes() && (answer.IsDone() || answer.Verdict == observe.Stale) {
		x.writes++
	}
	switch {
	case answer.Verdict == observe.Missing:
		e.Set(nil)
		e.Confirmed = true
	case answer.Verdict == observe.Failed && step.Writes(): // it may have been carried out
		e.Confirmed = false
	case !answer.IsDone(), !step.Writes():
	case deletes:
		// The answer does not tell whether the object is gone or only going.
		if going, err := observe.Clone(e.Object); err == nil {
			going.SetDeletionTimestamp(&metav1.Time{Time: x.view.Now.Add(1)}) // also without a Now it must not be zero
			e.Set(going)
		}
		e.Confirmed = false
	case fromServer(call.Object):
		answer.Stored, answer.ChangedSpec, e.Confirmed = call.Object, step.ChangesSpec, true
		e.Set(call.Object)
	default:
		answer.ChangedSpec, e.Confirmed = step.ChangesSpec, true
		e.Set(cmp.Or(step.Result, step.Call.Object, e.Object))
	}
}

// request is the only caller of Send.
func (x *Executor) request(e *observe.Entry, call pass.Call, answer *observe.Answer) {
	call.Manager, call.Message = x.manager, text.Clip(call.Message)
	call.Object.GetObjectKind().SetGroupVersionKind(e.Kind.GroupVersionKind)
	answer.Err = x.send(call)
	call.Object.GetObjectKind().SetGroupVersionKind(e.Kind.GroupVersionKind) // typed clients clear it
	x.view.Owner.Entry.Confirmed = false
	judge(e, call.Verb, answer)
	if answer.Verdict == observe.Failed {
		x.errs = append(x.errs, &callError{fmt.Sprintf("%s of %s failed: %s", call.Verb, e, cause(e, answer.Err)), answer.Err})
	}
}

// callHook takes the reason for a hook that waits from the step's Call, and its name from the step's.
func (x *Executor) callHook(step *plan.Step, answer *observe.Answer) {
	answer.Err = step.Hook()
	x.view.Owner.Entry.Confirmed = false
	var wait *opaque.Wait
	switch {
	case answer.Err == nil:
		answer.Verdict = observe.Done
	case errors.As(answer.Err, &wait):
		answer.Verdict, answer.Reason, answer.Message = observe.Waiting, step.Call.Reason, step.Call.Message+": "+wait.Why
		answer.RetryAfter = cmp.Or(max(wait.RetryAfter, 0), plan.Poll)
	case step.Expected != nil && errors.Is(answer.Err, step.Expected):
		answer.Verdict = observe.Refused
	default:
		answer.Reason, answer.Message = ReasonHookFailed, "the hook "+step.Name+" has failed for it"
		x.errs = append(x.errs, fmt.Errorf("%s for %s: %w", step.Name, step.Target, answer.Err))
	}
}

// callError wraps a cause whose own text may not be shown.
type callError struct {
	message string
	cause   error
}

func (e *callError) Error() string { return e.message }
func (e *callError) Unwrap() error { return e.cause }
