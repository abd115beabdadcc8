package resize

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/enum"
)

// Action is the kind of a [Step].
type Action int8

// The actions. A resize that goes well is Mark, Resize, Wait, StampDone, Wait and Finish, and then Nothing.
const (
	Wait      Action = iota // look again when the pod changes, or after RequeueAfter
	Mark                    // record the resize on the pod, or bring that record up to date
	Resize                  // send the new resources to pods/resize
	StampDone               // record that the kubelet has finished, which starts the soak
	Finish                  // label the pod with the new revision, and remove the marker

	NeedsRecreate // only a new pod will do; deleting this one is up to the caller
	Blocked       // someone must act, as the message says; leave the pod running
	Nothing       // the pod is up to date, terminating or gone
)

var actionNames = []string{"Wait", "Mark", "Resize", "StampDone", "Finish", "NeedsRecreate", "Blocked", "Nothing"}

// String returns the action's name.
func (a Action) String() string { return enum.Name("Action", a, actionNames...) }

// MarshalText returns the same name, for JSON and logs.
func (a Action) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (a *Action) UnmarshalText(text []byte) error {
	return enum.Read("Action", a, text, actionNames...)
}

// Step is the answer of [Next].
type Step struct {
	Action  Action
	Reason  Reason
	Message string
	// EventType is the type of the Event that the step deserves, or "" if it is routine. A step with a patch
	// deserves it once that has been accepted. One without comes back on every pass, so report it when it changes.
	EventType string

	// Patch is to be sent whenever it is not nil, whatever the Action. It carries the pod's UID and
	// resourceVersion, so a step worked out from a stale pod fails and changes nothing.
	Patch     []byte
	PatchType types.PatchType
	// Subresource is "resize", or empty for the pod itself. The patch methods of client-go and
	// controller-runtime take either.
	Subresource string

	// RequeueAfter is when to ask again if the pod does not change before, with Wait and Blocked.
	RequeueAfter time.Duration
	// Restarts names the containers that the resize will restart, with Mark and Resize.
	Restarts []string
}

// How soon to look again.
const (
	afterConflict = time.Second
	afterFailure  = 5 * time.Second
	whileWaiting  = 10 * time.Second
	whileBlocked  = time.Minute
)

// troubles are the reasons that make a wait or a new pod worth a warning.
var troubles = []Reason{
	ReasonDeferred, ReasonErrored, ReasonInfeasible, ReasonTimedOut, ReasonUnsupported, ReasonIneligible, ReasonUnknownRevision,
	ReasonTransient,
}

func eventType(action Action, reason Reason) string {
	switch {
	case action == Blocked, (action == Wait || action == NeedsRecreate) && slices.Contains(troubles, reason):
		return corev1.EventTypeWarning
	case action == Resize, action == Finish, action == NeedsRecreate:
		return corev1.EventTypeNormal
	}
	return ""
}

func (f *finding) step(action Action) Step {
	s := Step{Action: action, Reason: f.reason, Message: f.message, EventType: eventType(action, f.reason)}
	if action == Blocked {
		s.RequeueAfter = whileBlocked
	}
	return s
}

func (f *finding) wait(span time.Duration) Step {
	s := f.step(Wait)
	s.RequeueAfter = span
	return s
}
