package rollout

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/enum"
)

// Plan is what to do now, and how the set stands.
type Plan struct {
	// Steps are the writes to make, after Pending has been stored.
	Steps []Step

	// Waits explain each member that is unavailable, or due for a step that it does not get. Their Action
	// is Wait.
	Waits []Step

	// Pending goes into the owner's status, and comes back in the next [Request].
	Pending Pending

	// Status counts the members of the request, with the deletions and updates in Steps taken as sent. One that
	// Steps creates counts only once the cache shows it.
	Status Status

	// Reason and Message sum the plan up, for a condition: the first step, or else what is waited for.
	// They do not change with time alone, so storing them starts no loop.
	Reason  Reason
	Message string

	// RequeueAfter is when the plan may change although no member has; zero if never. It does not cover
	// the progress of in-place updates, or a veto.
	RequeueAfter time.Duration
}

// Status counts the members that are not being deleted.
type Status struct {
	Replicas  int32
	Ready     int32
	Available int32 // ready for long enough, and neither in flight nor named by a pending step
	Updated   int32 // at the update revision, and not in flight
	InFlight  int32

	// Complete says that there are exactly as many members as asked for, all updated and available, and
	// that nothing is pending. A rollout that has stopped at its partition is not complete.
	Complete bool
}

// Step is what to do about one member.
type Step struct {
	Action Action

	// Name and Ordinal are the member's; with Create, those that it must be given. UID is empty if the
	// member does not exist yet.
	Name    string
	Ordinal int32
	UID     types.UID

	// Revision is what to create the member from, or update it to.
	Revision string

	// Repeat says that an earlier plan ordered or began this already, so that it is no news for an Event.
	// Send it all the same.
	Repeat bool

	Reason  Reason
	Message string
}

// Action is the kind of a [Step].
type Action int8

const (
	// Wait does nothing.
	Wait Action = iota
	// Create makes a member under the step's name. AlreadyExists is a success.
	Create
	// UpdateInPlace takes an in-place update one write further. Every plan holds this step until the
	// member is no longer in flight, except while it soaks or is [Blocked].
	UpdateInPlace
	// Delete removes a member. NotFound is a success.
	Delete
)

var actionNames = []string{"Wait", "Create", "UpdateInPlace", "Delete"}

// String returns the constant's name.
func (a Action) String() string { return enum.Name("Action", a, actionNames...) }

// MarshalText returns the same name, for JSON and logs.
func (a Action) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (a *Action) UnmarshalText(text []byte) error {
	return enum.Read("Action", a, text, actionNames...)
}

// Reason says why, in a word fit for an Event or a condition.
type Reason string

// The reasons for a write.
const (
	ReasonMissing           Reason = "Missing"           // Create: the set is short of a member
	ReasonSurge             Reason = "Surge"             // Create: an extra member makes room for an update
	ReasonOutdated          Reason = "Outdated"          // UpdateInPlace or Delete: it is the member's turn
	ReasonInFlight          Reason = "InFlight"          // UpdateInPlace: go on with it
	ReasonSoaked            Reason = "Soaked"            // UpdateInPlace: finish, by setting Revision and removing InFlight
	ReasonInPlaceFailed     Reason = "InPlaceFailed"     // Delete: fall back to replacement
	ReasonBroken            Reason = "Broken"            // Delete: outdated and broken
	ReasonStopped           Reason = "Stopped"           // Delete: it has ended for good
	ReasonScaleDown         Reason = "ScaleDown"         // Delete: the set has too many members
	ReasonMarkedForDeletion Reason = "MarkedForDeletion" // Delete: up to date, but marked during a rollout
)

// The reasons for a wait, and for a plan without steps.
const (
	ReasonVetoed      Reason = "Vetoed"      // the message holds the caller's reason
	ReasonBlocked     Reason = "Blocked"     // see [Blocked]
	ReasonNotReady    Reason = "NotReady"    // the member is not ready, or missing and another controller's to make
	ReasonSoaking     Reason = "Soaking"     // MinReady has not passed yet
	ReasonTerminating Reason = "Terminating" // the member is not gone yet
	ReasonPending     Reason = "Pending"     // the cache may yet show an earlier step
	ReasonBudget      Reason = "Budget"      // too few members would be left available
	ReasonOrder       Reason = "Order"       // another member comes first
	ReasonPaused      Reason = "Paused"      // see [Strategy.Paused]
	ReasonOnDelete    Reason = "OnDelete"    // see [Strategy.OnDelete]
	ReasonPartition   Reason = "Partition"   // see [Strategy.Partition]
	ReasonNoRevision  Reason = "NoRevision"  // the request names no update revision
	ReasonComplete    Reason = "Complete"    // see [Status.Complete]
)
