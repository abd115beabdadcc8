package exec

import (
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/text"
)

// Outcome ends the pass. reason and message are those of Ready, which is True for [pass.ReasonReady] unless there was an error.
func (x *Executor) Outcome(findings []plan.Finding, reason, message string) (pass.Outcome, error) {
	outcome, errs := pass.Outcome{Events: x.events, Written: true}, x.errs
	for i := range findings {
		f := &findings[i]
		if f.IsProblem() {
			outcome.Problems = append(outcome.Problems, pass.Problem{Object: f.Subject.Reference(), Reason: f.Reason, Message: text.Clip(f.String())})
		}
		if f.Requeue > 0 && (outcome.RequeueAfter == 0 || f.Requeue < outcome.RequeueAfter) {
			outcome.RequeueAfter = f.Requeue
		}
		if f.Err != nil {
			errs = append(errs, f.Err)
		}
		outcome.Written = outcome.Written && f.Severity <= plan.Unhealthy && !f.Unwritten
	}
	err := join(errs)
	if err != nil && reason == pass.ReasonReady {
		reason, message = pass.ReasonCallFailed, "a call to the API server has failed"
	}
	outcome.Written = outcome.Written && err == nil
	outcome.Ready = metav1.Condition{
		Type: pass.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: text.Clip(message), ObservedGeneration: x.view.Owner.GetGeneration(),
	}
	if reason == pass.ReasonReady {
		outcome.Ready.Status = metav1.ConditionTrue
	}
	if len(outcome.Problems) > 0 {
		return pass.Join(outcome), err // which counts them in Ready
	}
	return outcome, err
}

// join hides ErrInvalid while a retry can cure another error, since it ends the caller's retries.
func join(errs []error) error {
	var curable, incurable []error
	for _, err := range errs {
		if errors.Is(err, pass.ErrInvalid) {
			incurable = append(incurable, errors.New(err.Error()))
		} else {
			curable = append(curable, err)
		}
	}
	if len(curable) == 0 {
		return errors.Join(errs...)
	}
	return errors.Join(append(curable, incurable...)...)
}

// Preview ends a pass that has only read.
func (x *Executor) Preview(changes []pass.Change, findings []plan.Finding) (pass.Preview, error) {
	outcome, err := x.Outcome(findings, pass.ReasonReady, "")
	for _, f := range findings {
		if f.Severity == plan.Stale { // the pass would do nothing for it, and a newer request something else
			outcome.Problems = append(outcome.Problems, pass.Problem{Object: f.Subject.Reference(), Reason: f.Reason, Message: f.String()})
		}
	}
	return pass.Preview{Changes: changes, Problems: outcome.Problems}, err
}
