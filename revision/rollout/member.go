package rollout

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/enum"
)

// Member is one pod, machine or other unit of a set, as the caller's cache shows it. [FromPod] makes one
// from a pod.
type Member struct {
	// Name, UID and Revision are required. Revision is the one that the member was made from or has been
	// brought to, and stays the old one until an in-place update is finished.
	Name     string
	UID      types.UID
	Revision string

	// Ordinal is the member's place in an Ordered or Parallel set.
	Ordinal int32

	// Ready says that the member serves, and ReadySince from when. It is available once it has been ready
	// for [Strategy.MinReady]; where that is not zero, a member without ReadySince never is.
	Ready      bool
	ReadySince time.Time

	// Broken says that the member will not become ready as it is. If it is outdated and not in flight, it
	// is replaced at no cost to the budget. Do not set it for a member that may merely be slow.
	Broken bool

	// Stopped says that the member has ended for good, as an evicted pod has. It is replaced at no cost,
	// whatever its revision, and also while the rollout is held.
	Stopped bool

	// Terminating says that the member is being deleted. It keeps its ordinal, and counts against the
	// surge, until it is gone.
	Terminating bool

	// Method is how the member gets to the update revision.
	Method Method

	// InFlight is set from the first write of an in-place update to the last.
	InFlight *InFlight

	// Rank is the caller's own order. A member is updated only when all of a lower rank are up to date
	// and available, so rank 1 for the primary puts it last. A missing member counts as rank 0.
	Rank int32

	// These order an Anonymous set. MarkedForDeletion makes a member the first to go in a scale-down or a
	// rollout, but starts neither.
	MarkedForDeletion bool
	FailureDomain     string
	Created           time.Time
}

// InFlight describes an in-place update that has begun. The member counts as unavailable for as long as it
// carries one, so the caller records it on the member with the first write and removes it with the last.
type InFlight struct {
	Target string    // the revision that it is heading for; empty if that is unknown
	Began  time.Time // the first write, for a caller that gives up after a while
	Done   time.Time // when the change had taken effect, which starts the soak; zero until then
}

// Method is how a member gets to the update revision.
type Method int8

const (
	// Unassessed replaces an outdated member, and lets an update that is in flight go on.
	Unassessed Method = iota
	// InPlace updates the member without replacing it.
	InPlace
	// Recreate deletes the member. For one in flight, it says that the in-place update has failed.
	Recreate
	// Blocked leaves the member outdated until someone acts, and causes no surge. One that is in flight gets
	// no step, and keeps its share of the budget. It can still be scaled away, and is replaced if it stops.
	// Work the method out anew on every pass: nothing else ends the wait.
	Blocked
)

var methodNames = []string{"Unassessed", "InPlace", "Recreate", "Blocked"}

// String returns the constant's name.
func (m Method) String() string { return enum.Name("Method", m, methodNames...) }

// MarshalText returns the same name, for JSON and logs.
func (m Method) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (m *Method) UnmarshalText(text []byte) error {
	return enum.Read("Method", m, text, methodNames...)
}
