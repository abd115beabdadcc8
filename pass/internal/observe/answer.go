package observe

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconcilekit/reconcilekit/pass"
)

// A Verdict sorts the answers of the server and of hooks by what a pass does about them.
type Verdict int8

// The verdicts.
const (
	Failed    Verdict = iota // it may work the next time, and may even have worked
	Done                     // it worked
	Missing                  // a read or a deletion found no object
	Stale                    // the object has changed, has gone or exists already
	Invalid                  // the server's validation refuses this body
	Refused                  // a role, a quota, a webhook or a missing kind or namespace is in the way
	Waiting                  // a hook or a PodDisruptionBudget says "not yet"
	Postponed                // it was not sent, since the pass has made its share of writes
)

// ReadStep is the name under which a read that failed stands among an entry's answers.
const ReadStep = "read"

// An Answer is what came of a step.
type Answer struct {
	// Step and Variant are the step's.
	Step    string
	Variant int

	Verdict Verdict
	// Err is that of Send or the hook. It may quote a Secret, so it is for looking into and not for showing.
	Err error
	// Reason and Message say what went wrong, in words fit for Ready. RetryAfter goes with Waiting.
	Reason, Message string
	RetryAfter      time.Duration

	// Desired is what a write was meant to bring about, Before the object that it was made to, and Sent the step's Result.
	Desired, Before, Sent pass.Object
	// Stored is the object in the server's answer, if that had one.
	Stored      pass.Object
	ChangedSpec bool
}

// IsRefusal reports whether the server will give the same answer until a person acts.
func (a *Answer) IsRefusal() bool { return a != nil && (a.Verdict == Invalid || a.Verdict == Refused) }

// IsDone reports whether there is an answer, and the step has worked.
func (a *Answer) IsDone() bool { return a != nil && a.Verdict == Done }

// WouldCreate reads the answer to a dry run under a name that may be taken. The name is the last thing that the server checks.
func (a *Answer) WouldCreate() bool {
	return a.IsDone() || a != nil && apierrors.IsAlreadyExists(a.Err)
}
