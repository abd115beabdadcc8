package journal

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
	"github.com/reconcilekit/reconcilekit/pass/internal/text"
)

// A Verdict sorts the answers of the server by what a pass does about them.
type Verdict int8

// The verdicts.
const (
	Failed  Verdict = iota // it may work the next time, and may even have worked
	Done                   // it worked
	Missing                // a Get, Delete or Orphan found no object
	Stale                  // the object has changed, has gone or exists already
	Invalid                // the server's validation refuses this body
	Refused                // a role, a quota, a webhook or a missing kind or namespace is in the way
)

// An Answer is what came of a call.
type Answer struct {
	Verdict Verdict
	// Err is Send's error. It may quote a Secret, so it is for looking into and not for showing.
	Err error
	// Object names the target.
	Object corev1.ObjectReference
	// Reason and Message are fit for Ready: the call's own if it is Done, and otherwise what went wrong.
	Reason, Message string
}

// Send makes a call with [Journal.Try], and notes the answer with [Journal.Note]. A write that is Done and has
// a Reason becomes an Event.
func (j *Journal) Send(call pass.Call) Answer {
	answer := j.Try(call)
	j.Note(answer)
	if answer.Verdict == Done && call.Reason != "" && call.Verb != pass.Get && call.Verb != pass.TryCreate {
		j.Event(corev1.EventTypeNormal, answer.Object, call.Reason, call.Message)
	}
	return answer
}

// Try makes a call and notes nothing. It fills in the manager, and the object's apiVersion and kind, which are
// there afterwards too. The object must be the caller's own copy.
func (j *Journal) Try(call pass.Call) Answer {
	kind, err := identity.Kind(call.Object, j.scheme)
	if err != nil {
		err = fmt.Errorf("%w: %w", pass.ErrInvalid, err)
		return Answer{Err: err, Reason: pass.ReasonInvalidRequest, Message: err.Error()}
	}
	call.Manager, call.Message = j.manager, text.Clip(call.Message)
	call.Object.GetObjectKind().SetGroupVersionKind(kind)
	answer := Answer{Object: identity.Reference(kind, call.Object), Reason: call.Reason, Message: call.Message}
	answer.Err = j.send(call)
	call.Object.GetObjectKind().SetGroupVersionKind(kind) // typed clients clear it
	answer.Verdict = judge(call.Verb, answer.Err)

	target := kind.Kind + " " + answer.Object.Name
	switch answer.Verdict {
	case Done:
		if answer.Object.UID == "" {
			answer.Object.UID = identity.Reference(kind, call.Object).UID
		}
	case Missing:
		answer.Reason, answer.Message = pass.ReasonStale, target+" is gone"
	case Stale:
		answer.Reason, answer.Message = pass.ReasonStale, target+" has changed since it was read"
	case Invalid, Refused:
		answer.Reason, answer.Message = pass.ReasonRefused, fmt.Sprintf("%s of %s was refused: %s", call.Verb, target, answer.cause())
	case Failed:
		// The cause is left out, since a port number or a request ID in it would change Ready on every pass.
		answer.Reason, answer.Message = pass.ReasonCallFailed, fmt.Sprintf("%s of %s failed", call.Verb, target)
	}
	return answer
}

// Note does what an answer calls for: Stale asks for another pass, Invalid and Refused are a Problem as well,
// and Failed is an error. It leaves Ready alone: give the answer's Reason and Message to [Journal.NotReady].
func (j *Journal) Note(answer Answer) {
	switch answer.Verdict {
	case Stale:
		j.Requeue(AfterStale)
	case Invalid, Refused:
		j.Problem(answer.Object, answer.Reason, answer.Message)
		j.Requeue(AfterRefusal)
	case Failed:
		j.Fail(&callError{message: answer.Message + ": " + answer.cause(), cause: answer.Err})
	case Done, Missing:
	}
}

func judge(verb pass.Verb, err error) Verdict {
	switch {
	case err == nil:
		return Done
	case apierrors.IsNotFound(err):
		switch verb {
		case pass.Get, pass.Delete, pass.Orphan:
			return Missing
		case pass.Create, pass.TryCreate:
			return Refused
		default:
			return Stale
		}
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return Stale
	case apierrors.IsInvalid(err):
		// A patch that names the UID of an earlier object reads as an attempt to change it.
		if verb == pass.Patch && slices.Contains(Fields(err), "metadata.uid") {
			return Stale
		}
		return Invalid
	case apierrors.IsForbidden(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err),
		apierrors.IsMethodNotSupported(err), meta.IsNoMatchError(err):
		return Refused
	}
	return Failed
}

// Fields returns the fields that a refusal names.
func Fields(err error) []string {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	var fields []string
	for _, cause := range status.Status().Details.Causes {
		if cause.Field != "" {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}

// callError wraps a cause whose own text may not be shown.
type callError struct {
	message string
	cause   error
}

func (e *callError) Error() string { return e.message }
func (e *callError) Unwrap() error { return e.cause }
