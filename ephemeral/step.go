package ephemeral

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/enum"
)

// Action is what to do about one volume.
type Action int8

// The actions of a [Step].
const (
	Wait    Action = iota // the pod cannot have the claim now; try again after RequeueAfter
	Create                // create Step.Claim
	Use                   // the claim is the pod's, bound or not
	Nothing               // do nothing, and do not try again
)

var actionNames = []string{"Wait", "Create", "Use", "Nothing"}

// String returns the action's name.
func (a Action) String() string { return enum.Name("Action", a, actionNames...) }

// MarshalText gives the action's name, so that it reads well as JSON.
func (a Action) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (a *Action) UnmarshalText(text []byte) error {
	return enum.Read("Action", a, text, actionNames...)
}

// Step is the decision for one ephemeral volume.
type Step struct {
	Volume    string
	ClaimName string
	Action    Action
	Claim     *corev1.PersistentVolumeClaim // with Create
	Reason    Reason
	Message   string
	// EventType is the type of the Event that the pod should get, or "" if there is nothing to report.
	EventType string
	// RequeueAfter is when to try again. It is set with Wait, and only then.
	RequeueAfter time.Duration
}

// Plan is the decision of [Next].
type Plan struct {
	// Steps has a step for every ephemeral volume of the pod, in the pod's order.
	Steps []Step
}

// RequeueAfter returns the shortest wait of any step, or 0 if none waits. Call it once each step that said [Create]
// has been replaced by its [Step.AfterCreate], which may wait.
func (p Plan) RequeueAfter() time.Duration {
	var shortest time.Duration
	for _, step := range p.Steps {
		if step.RequeueAfter > 0 && (shortest == 0 || step.RequeueAfter < shortest) {
			shortest = step.RequeueAfter
		}
	}
	return shortest
}

// How long to wait depends on who has to act.
const (
	waitForCache   = time.Second
	waitForCluster = 5 * time.Second
	waitForPerson  = 30 * time.Second
)

// outcomes holds all that follows from the reason of a step.
var outcomes = map[Reason]Step{
	ReasonClaimMissing:         {Action: Create},
	ReasonClaimCreated:         {Action: Use},
	ReasonClaimPending:         {Action: Use},
	ReasonClaimBound:           {Action: Use},
	ReasonAlreadyExists:        {Action: Wait, EventType: corev1.EventTypeNormal, RequeueAfter: waitForCache},
	ReasonHeldByEarlierPod:     {Action: Wait, EventType: corev1.EventTypeNormal, RequeueAfter: waitForCluster},
	ReasonLookupFailed:         {Action: Wait, EventType: corev1.EventTypeWarning, RequeueAfter: waitForCluster},
	ReasonCreateFailed:         {Action: Wait, EventType: corev1.EventTypeWarning, RequeueAfter: waitForCluster},
	ReasonClaimTerminating:     {Action: Wait, EventType: corev1.EventTypeWarning, RequeueAfter: waitForCluster},
	ReasonClaimLost:            {Action: Wait, EventType: corev1.EventTypeWarning, RequeueAfter: waitForPerson},
	ReasonClaimConflict:        {Action: Wait, EventType: corev1.EventTypeWarning, RequeueAfter: waitForPerson},
	ReasonQuotaExceeded:        {Action: Wait, EventType: corev1.EventTypeWarning, RequeueAfter: waitForPerson},
	ReasonForbidden:            {Action: Wait, EventType: corev1.EventTypeWarning, RequeueAfter: waitForPerson},
	ReasonInvalidTemplate:      {Action: Nothing, EventType: corev1.EventTypeWarning},
	ReasonNamespaceTerminating: {Action: Nothing, EventType: corev1.EventTypeWarning},
	ReasonPodTerminating:       {Action: Nothing},
	ReasonPodFinished:          {Action: Nothing},
}

// because returns a new decision for the volume of s. The predicate continues a sentence about the claim.
func (s Step) because(reason Reason, predicate string) Step {
	step := outcomes[reason]
	step.Volume, step.ClaimName, step.Reason = s.Volume, s.ClaimName, reason
	step.Message = message("Claim %q %s.", s.ClaimName, predicate)
	return step
}
