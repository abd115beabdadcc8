package pass

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass/internal/text"
)

// ErrInvalid is in every error that no retry can cure, so that the caller can make it terminal.
var ErrInvalid = errors.New("invalid request")

// ConditionReady is the type of Outcome.Ready.
const ConditionReady = "Ready"

// The reasons that any pass may give. Each pass has more of its own.
const (
	ReasonReady          = "Ready"          // all is as desired
	ReasonInvalidRequest = "InvalidRequest" // the error has ErrInvalid in it
	ReasonNotOurs        = "NotOurs"        // an object of that name belongs to someone else
	ReasonImmutable      = "Immutable"      // a change cannot be made to the object that exists
	ReasonWaiting        = "Waiting"        // a child waits for another, such as one of a lower wave
	ReasonOwnerDeleting  = "OwnerDeleting"  // the owner is being deleted, so nothing is begun
	ReasonRefused        = "Refused"        // the server, a webhook or a quota refused a call
	ReasonContested      = "Contested"      // another manager sets the same atomic list, such as args, to something else
	ReasonCallFailed     = "CallFailed"     // a call failed, and may succeed when it is tried again
	ReasonStale          = "Stale"          // the cache is behind the server
	ReasonUnfinished     = "Unfinished"     // there is more to write than one pass takes on, and the next goes on with it
)

// An Outcome is how things stand after a pass. Each pass's Result embeds one.
type Outcome struct {
	// Ready is for meta.SetStatusCondition, which fills in its LastTransitionTime. It is valid beside every
	// error, and does not change with time alone, so storing it starts no loop.
	Ready metav1.Condition
	// Written says that the pass has nothing left to write for this spec: no object is missing or differs, none waits
	// for its wave or to be pruned, and no pod waits for its update. Unlike Ready, it does not ask that all is healthy.
	Written bool
	// RequeueAfter is when to run the pass again even if no watched object changes. Zero means no need.
	// Beside an error, leave the timing to your queue: controller-runtime warns if it is given both.
	RequeueAfter time.Duration
	// Events tell what this pass changed. A pass that changes nothing has none.
	Events []Event
	// Problems are what needs a person. Each is listed on every pass for as long as it lasts, so they are no
	// Events. Ready's message counts them by reason, so record them when meta.SetStatusCondition reports a change.
	Problems []Problem
}

// An Event is something to record on the owner.
type Event struct {
	Type    string                 // corev1.EventTypeNormal or corev1.EventTypeWarning
	Object  corev1.ObjectReference // what it happened to
	Reason  string
	Message string
}

// A Problem is something that the pass cannot mend.
type Problem struct {
	Object  corev1.ObjectReference // what has the problem
	Reason  string
	Message string
}

// Join makes one Outcome of several passes for the same owner. Its Ready is the first that is False, or else
// the first that is Unknown, or else the first. It has the earliest RequeueAfter, and all Events and Problems,
// which its Ready counts. It is Written if all are. A zero Outcome is passed over, and if there is no other, Ready is Unknown.
func Join(outcomes ...Outcome) Outcome {
	joined := Outcome{Written: true}
	for _, outcome := range outcomes {
		joined.Written = joined.Written && (outcome.Written || outcome.Ready.Status == "")
		if severity[outcome.Ready.Status] > severity[joined.Ready.Status] {
			joined.Ready = outcome.Ready
		}
		if after := outcome.RequeueAfter; after > 0 && (joined.RequeueAfter == 0 || after < joined.RequeueAfter) {
			joined.RequeueAfter = after
		}
		joined.Events = append(joined.Events, outcome.Events...)
		joined.Problems = append(joined.Problems, outcome.Problems...)
	}
	if joined.Ready.Status == "" {
		joined.Written, joined.Ready = false, metav1.Condition{
			Type: ConditionReady, Status: metav1.ConditionUnknown, Reason: "NoPass", Message: "no pass has run",
		}
	}
	var reasons []string
	for _, problem := range joined.Problems {
		reasons = append(reasons, problem.Reason)
	}
	if len(reasons) > 1 || len(reasons) == 1 && reasons[0] != joined.Ready.Reason {
		joined.Ready.Message = text.WithProblems(joined.Ready.Message, reasons)
	}
	return joined
}

var severity = map[metav1.ConditionStatus]int{metav1.ConditionTrue: 1, metav1.ConditionUnknown: 2, metav1.ConditionFalse: 3}

// Reject returns what a pass returns for bad input: a Ready that is False and gives the cause, and an error around
// both the cause and [ErrInvalid]. Call it in place of the pass when you cannot render the owner's spec, and report
// the two in the same way. The owner may be nil.
func Reject(owner Object, cause error) (Outcome, error) {
	switch {
	case cause == nil:
		cause = ErrInvalid
	case !errors.Is(cause, ErrInvalid):
		cause = fmt.Errorf("%w: %w", ErrInvalid, cause)
	}
	ready := metav1.Condition{Type: ConditionReady, Status: metav1.ConditionFalse, Reason: ReasonInvalidRequest, Message: text.Clip(cause.Error())}
	if !isnil.Pointer(owner) {
		ready.ObservedGeneration = owner.GetGeneration()
	}
	return Outcome{Ready: ready}, cause
}
