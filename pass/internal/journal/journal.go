// Package journal sends a pass's calls, and gathers what comes of them into its Outcome.
package journal

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
	"github.com/reconcilekit/reconcilekit/pass/internal/text"
)

// How soon a pass asks to be run again.
const (
	AfterStale   = time.Second // the cache is about to catch up
	AfterRefusal = time.Minute // a quota, a role or a webhook may change, and no watch would tell
)

// A Journal is the account of one pass.
type Journal struct {
	Owner identity.Owner

	scheme  *runtime.Scheme
	manager string
	send    pass.Send
	outcome pass.Outcome
	errs    []error
}

// Open checks what every request has, and begins the account. An error is for [pass.Reject].
func Open(owner pass.Object, scheme *runtime.Scheme, manager string, send pass.Send) (*Journal, error) {
	switch {
	case isnil.Pointer(owner):
		return nil, field.Required(field.NewPath("Owner"), "")
	case owner.GetName() == "":
		return nil, field.Required(field.NewPath("Owner", "metadata", "name"), "pass the owner as it is stored")
	case manager == "":
		return nil, field.Required(field.NewPath("Manager"), "")
	case send == nil:
		return nil, field.Required(field.NewPath("send"), "")
	}
	if errs := metav1validation.ValidateFieldManager(manager, field.NewPath("Manager")); len(errs) > 0 {
		return nil, errs[0]
	}
	kind, err := identity.Kind(owner, scheme)
	if err != nil {
		return nil, field.Invalid(field.NewPath("Owner"), field.OmitValueType{}, err.Error())
	}
	return &Journal{Owner: identity.Owner{Object: owner, Kind: kind}, scheme: scheme, manager: manager, send: send}, nil
}

// NotReady says why the owner is not ready. The first reason given stands.
func (j *Journal) NotReady(reason, message string) {
	if j.outcome.Ready.Status == "" {
		j.outcome.Ready = j.ready(metav1.ConditionFalse, reason, message)
	}
}

// ReadySoFar reports whether Ready would be True if the pass ended now.
func (j *Journal) ReadySoFar() bool { return j.outcome.Ready.Status == "" && len(j.errs) == 0 }

// Problem lists something that needs a person. It leaves Ready's status alone.
func (j *Journal) Problem(object corev1.ObjectReference, reason, message string) {
	j.outcome.Problems = append(j.outcome.Problems, pass.Problem{Object: object, Reason: reason, Message: text.Clip(message)})
}

// Event notes a change that this pass made.
func (j *Journal) Event(eventType string, object corev1.ObjectReference, reason, message string) {
	j.outcome.Events = append(j.outcome.Events, pass.Event{Type: eventType, Object: object, Reason: reason, Message: text.Clip(message)})
}

// Requeue asks for another pass. The earliest wish stands, and one that is not positive is none.
func (j *Journal) Requeue(after time.Duration) {
	if after > 0 && (j.outcome.RequeueAfter == 0 || after < j.outcome.RequeueAfter) {
		j.outcome.RequeueAfter = after
	}
}

// Fail adds to the error of the pass. It leaves Ready alone.
func (j *Journal) Fail(err error) {
	if err != nil {
		j.errs = append(j.errs, err)
	}
}

// Include takes over all of an inner pass but its Ready.
func (j *Journal) Include(outcome pass.Outcome, err error) {
	j.outcome.Events = append(j.outcome.Events, outcome.Events...)
	j.outcome.Problems = append(j.outcome.Problems, outcome.Problems...)
	j.Requeue(outcome.RequeueAfter)
	j.Fail(err)
}

// Close ends the pass. Ready is True with the message, unless there was an error or a call of NotReady.
func (j *Journal) Close(message string) (pass.Outcome, error) {
	err := j.err()
	switch {
	case errors.Is(err, pass.ErrInvalid):
		j.NotReady(pass.ReasonInvalidRequest, err.Error())
	case err != nil:
		j.NotReady(pass.ReasonCallFailed, "a call to the API server failed")
	case j.outcome.Ready.Status == "":
		j.outcome.Ready = j.ready(metav1.ConditionTrue, pass.ReasonReady, message)
	}
	if len(j.outcome.Problems) > 0 {
		return pass.Join(j.outcome), err // which counts them in Ready
	}
	return j.outcome, err
}

// err joins the errors. ErrInvalid ends the caller's retries, so it is hidden while a retry can cure another.
func (j *Journal) err() error {
	var curable, incurable []error
	for _, err := range j.errs {
		if errors.Is(err, pass.ErrInvalid) {
			incurable = append(incurable, errors.New(err.Error()))
		} else {
			curable = append(curable, err)
		}
	}
	if len(curable) == 0 {
		return errors.Join(j.errs...)
	}
	return errors.Join(append(curable, incurable...)...)
}

func (j *Journal) ready(status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{
		Type: pass.ConditionReady, Status: status, Reason: reason, Message: text.Clip(message), ObservedGeneration: j.Owner.GetGeneration(),
	}
}
