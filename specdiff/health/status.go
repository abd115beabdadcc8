package health

import (
	"fmt"

	"github.com/reconcilekit/reconcilekit/internal/enum"
)

// A Status is how an object stands.
type Status struct {
	State State
	// Reason is in CamelCase, fit for a Condition or an Event.
	Reason string
	// Message is a sentence about the object, without its name.
	Message string
}

// A State says whether an object has become what it was asked to be.
type State int8

// The states.
const (
	Unknown     State = iota // it shows nothing to go by
	Progressing              // it is on its way
	Healthy                  // it is there, and nothing more is due
	Failed                   // it reports an error
	Suspended                // it was told to pause
	Terminating              // it is being deleted
)

var stateNames = []string{"Unknown", "Progressing", "Healthy", "Failed", "Suspended", "Terminating"}

func (s State) String() string { return enum.Name("State", s, stateNames...) }

// MarshalText gives the name of s.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a name that MarshalText gave.
func (s *State) UnmarshalText(text []byte) error { return enum.Read("State", s, text, stateNames...) }

// The reasons that a caller may want to tell from others of the same State.
const (
	ReasonExists                  = "Exists"                  // Healthy: nothing more is asked of its kind
	ReasonNoComplaint             = "NoComplaint"             // Healthy: it has a status, in which nothing could be a verdict
	ReasonOutdatedPods            = "OutdatedPods"            // Healthy: OnDelete or a partition leaves some pods as they were
	ReasonTerminatingPods         = "TerminatingPods"         // Healthy: it has all its pods, and some that it no longer needs have yet to stop
	ReasonUnobserved              = "Unobserved"              // Progressing: the status is from an older generation
	ReasonNoAddress               = "NoAddress"               // Progressing: a load balancer or an Ingress has no address
	ReasonUnbound                 = "Unbound"                 // Progressing: a claim is not bound, perhaps for want of a first consumer
	ReasonFileSystemResizePending = "FileSystemResizePending" // Progressing: a claim has grown, and waits for a pod
	ReasonNoStatus                = "NoStatus"                // Unknown: it has no status, or an empty one
	ReasonUnreadable              = "Unreadable"              // Unknown: a field, which the message names, holds a verdict that only a [Rule] can read
	ReasonMetadataOnly            = "MetadataOnly"            // Unknown: a PartialObjectMetadata does not show the status
)

var (
	exists      = Status{Healthy, ReasonExists, "it exists"}
	noStatus    = Status{Unknown, ReasonNoStatus, "it shows no status"}
	terminating = Status{Terminating, "Terminating", "it is being deleted"}
	suspended   = Status{Suspended, "Suspended", "its spec suspends it"}
)

func progressing(reason, format string, args ...any) Status {
	return Status{Progressing, reason, fmt.Sprintf(format, args...)}
}

func notObserved(generation int64) Status {
	return progressing(ReasonUnobserved, "its controller has not reported on generation %d", generation)
}

// explain joins a sentence of ours and the object's own words, which may be missing.
func explain(sentence string, details ...string) string {
	for _, detail := range details {
		if detail != "" {
			sentence += ": " + detail
		}
	}
	return sentence
}
