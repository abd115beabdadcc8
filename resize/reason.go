package resize

import (
	"fmt"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

// Reason says in one word why a decision was made. It is fit for an Event or a Condition.
type Reason string

// Why a pod needs no replacement.
const (
	ReasonUpToDate      Reason = "UpToDate"      // it has all that the template asks for
	ReasonResourcesOnly Reason = "ResourcesOnly" // it can be resized
	ReasonMetadataOnly  Reason = "MetadataOnly"  // only labels and annotations that may be patched change
)

// Why a pod cannot be updated in place.
const (
	ReasonDisabled           Reason = "Disabled"           // see Policy.Disabled
	ReasonUnknownRevision    Reason = "UnknownRevision"    // see Request.FromLost
	ReasonSpecChanged        Reason = "SpecChanged"        // in more than resources
	ReasonMetadataChanged    Reason = "MetadataChanged"    // in a key that may not be patched
	ReasonPodTerminating     Reason = "PodTerminating"     // it is being deleted
	ReasonPodFinished        Reason = "PodFinished"        // it has succeeded or failed
	ReasonStaticPod          Reason = "StaticPod"          // it mirrors a kubelet's file
	ReasonWindowsPod         Reason = "WindowsPod"         // only Linux pods are resized
	ReasonContainerMissing   Reason = "ContainerMissing"   // it lacks a container that changes
	ReasonQOSChanged         Reason = "QOSChanged"         // the class is fixed for a pod's life
	ReasonResourceRemoved    Reason = "ResourceRemoved"    // a request or limit would go
	ReasonResourceImmutable  Reason = "ResourceImmutable"  // neither cpu nor memory
	ReasonInitContainer      Reason = "InitContainer"      // see Features.InitContainers and NoSidecars
	ReasonPodLevelResources  Reason = "PodLevelResources"  // see Features.PodLevel
	ReasonResourceClaims     Reason = "ResourceClaims"     // see Features.Claims
	ReasonMemoryLimitLowered Reason = "MemoryLimitLowered" // see Features.LowerMemoryLimits
	ReasonStaleEnv           Reason = "StaleEnv"           // see Policy.AllowStaleEnv
	ReasonRestartNeeded      Reason = "RestartNeeded"      // see Policy.NeedRestart
)

// How far a resize has come.
const (
	ReasonUnobserved   Reason = "Unobserved"   // the kubelet has not reported on this spec
	ReasonInProgress   Reason = "InProgress"   // the kubelet is applying it
	ReasonDeferred     Reason = "Deferred"     // the node has no room now
	ReasonInfeasible   Reason = "Infeasible"   // the node can never hold it
	ReasonErrored      Reason = "Errored"      // the kubelet failed, and tries again
	ReasonDone         Reason = "Done"         // the kubelet has applied it
	ReasonNotRunning   Reason = "NotRunning"   // a container has yet to start with it
	ReasonSoaking      Reason = "Soaking"      // see Policy.Soak
	ReasonTimedOut     Reason = "TimedOut"     // see Policy.DeferredTimeout and StuckTimeout
	ReasonRewritten    Reason = "Rewritten"    // the server stored other resources than were sent
	ReasonMarkerBroken Reason = "MarkerBroken" // the marker is damaged, or from a newer release
)

// What the API server's refusal of a write means. [ReasonInfeasible] is also one.
const (
	ReasonUnsupported     Reason = "Unsupported"     // no subresource, gate off, or an old kubelet
	ReasonIneligible      Reason = "Ineligible"      // a rule for resizes forbids this one
	ReasonPodGone         Reason = "PodGone"         // deleted, or replaced by one of the same name
	ReasonConflict        Reason = "Conflict"        // the pod has changed since it was read
	ReasonNotAuthorized   Reason = "NotAuthorized"   // an RBAC rule is missing
	ReasonQuotaExceeded   Reason = "QuotaExceeded"   // a ResourceQuota
	ReasonLimitRange      Reason = "LimitRange"      // outside a LimitRange
	ReasonAdmissionDenied Reason = "AdmissionDenied" // by a webhook or an admission policy
	ReasonInvalidTarget   Reason = "InvalidTarget"   // no pod could have these resources
	ReasonWrongEndpoint   Reason = "WrongEndpoint"   // sent to the pod, and not to pods/resize
	ReasonTransient       Reason = "Transient"       // anything else
)

// finding is a reason with its sentence.
type finding struct {
	reason  Reason
	message string
}

func found(reason Reason, format string, args ...any) *finding {
	const most = 1024 // an Event's note
	message := fmt.Sprintf(format, args...)
	if len(message) > most {
		message = excerpt.Of(message)
	}
	return &finding{reason, message}
}
