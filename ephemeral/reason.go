package ephemeral

import (
	"fmt"
	"strings"
)

// Reason says why a decision was taken. It is fit for an Event or a Condition.
type Reason string

// The reasons of [Next].
const (
	ReasonClaimMissing     Reason = "ClaimMissing"     // there is no claim yet, or it was deleted
	ReasonClaimPending     Reason = "ClaimPending"     // the claim is the pod's, and not bound yet
	ReasonClaimBound       Reason = "ClaimBound"       // the claim is the pod's, and bound
	ReasonClaimLost        Reason = "ClaimLost"        // the claim is the pod's, and its volume is gone
	ReasonClaimTerminating Reason = "ClaimTerminating" // the claim is the pod's, and being deleted
	ReasonHeldByEarlierPod Reason = "HeldByEarlierPod" // a pod of the same name left it to the garbage collector
	ReasonClaimConflict    Reason = "ClaimConflict"    // the claim is someone else's
	ReasonPodTerminating   Reason = "PodTerminating"   // the pod is being deleted
	ReasonPodFinished      Reason = "PodFinished"      // the pod has succeeded or failed
	ReasonInvalidTemplate  Reason = "InvalidTemplate"  // the template is missing, or the server finds it invalid
	ReasonLookupFailed     Reason = "LookupFailed"     // the claim could not be read
)

// The reasons of [Step.AfterCreate], beside [ReasonInvalidTemplate].
const (
	ReasonClaimCreated         Reason = "ClaimCreated"
	ReasonAlreadyExists        Reason = "AlreadyExists"        // the lookup was behind; the next plan tells whose claim it is
	ReasonQuotaExceeded        Reason = "QuotaExceeded"        // a ResourceQuota has no room
	ReasonNamespaceTerminating Reason = "NamespaceTerminating" // the namespace is being deleted, or gone
	ReasonForbidden            Reason = "Forbidden"            // RBAC, a LimitRange, a webhook or a policy says no
	ReasonCreateFailed         Reason = "CreateFailed"         // anything else, such as a timeout
)

// The reasons of [Expand].
const (
	ReasonExpandable              Reason = "Expandable"              // the patch raises the request
	ReasonReduceExpansion         Reason = "ReduceExpansion"         // the patch lowers a request that was not met yet
	ReasonUpToDate                Reason = "UpToDate"                // the claim has the size that the template asks for
	ReasonExpanding               Reason = "Expanding"               // the request is made, and the volume has yet to grow
	ReasonFileSystemResizePending Reason = "FileSystemResizePending" // the volume has grown, and its file system waits for a node
	ReasonExpansionInfeasible     Reason = "ExpansionInfeasible"     // the driver has given up on the request
	ReasonExpansionError          Reason = "ExpansionError"          // the driver failed, as on a cloud's quota, and tries again
	ReasonShrink                  Reason = "Shrink"                  // the template asks for less
	ReasonImmutableField          Reason = "ImmutableField"          // the template differs in a field that cannot change
	ReasonNotBound                Reason = "NotBound"                // only a bound claim can change its size
	ReasonNotExpandable           Reason = "NotExpandable"           // the claim has no class that allows expansion
)

// The reasons of [Warnings] and [Collisions].
const (
	ReasonImmediateBinding   Reason = "ImmediateBinding"   // the class binds before the pod is scheduled
	ReasonClassNotFound      Reason = "ClassNotFound"      // the class does not exist, or there is no default one
	ReasonVolumeModeMismatch Reason = "VolumeModeMismatch" // a block volume is mounted, or a file system is used as a device
	ReasonNameCollision      Reason = "NameCollision"      // several pods want a claim of the same name
)

// maxMessage is the length in bytes past which the events.k8s.io API refuses a note.
const maxMessage = 1024

// message formats a sentence that fits in an Event.
func message(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	if len(text) <= maxMessage {
		return text
	}
	const ellipsis = "..."
	return strings.ToValidUTF8(text[:maxMessage-len(ellipsis)], "") + ellipsis
}
