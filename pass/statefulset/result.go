package statefulset

import "github.com/reconcilekit/reconcilekit/pass"

// Result is how the set stands after a pass.
//
// Ready is True when the set matches Desired, its claims have their size, and it has exactly its replicas, all
// available. They are also all up to date, except those that a partition or OnDelete holds back.
type Result struct {
	pass.Outcome
	Counts
}

// Counts are for the owner's status. Unlike the StatefulSet's own, they know of resizes. They leave out the pods that
// are being deleted. A status can embed them inline.
type Counts struct {
	// +optional
	Replicas int32 `json:"replicas"`
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// AvailableReplicas have been ready for minReadySeconds, and are not being updated.
	// +optional
	AvailableReplicas int32 `json:"availableReplicas"`
	// UpdatedReplicas is 0 until the StatefulSet controller has seen the latest spec.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`
	// +optional
	ResizingReplicas int32 `json:"resizingReplicas"`
}

// Sum adds up the counts of several sets, such as those of a Group.
func Sum(counts ...Counts) (sum Counts) {
	for _, c := range counts {
		sum.Replicas += c.Replicas
		sum.ReadyReplicas += c.ReadyReplicas
		sum.AvailableReplicas += c.AvailableReplicas
		sum.UpdatedReplicas += c.UpdatedReplicas
		sum.ResizingReplicas += c.ResizingReplicas
	}
	return sum
}

// The reasons of Ready and of Problems. Beside these stand those of package pass, those of packages rollout and resize
// for a pod, and those of ephemeral.Expand for a claim. docs/reasons.md says what to do about each.
const (
	ReasonTerminating      = "Terminating"      // someone has deleted the set; it is created again once it is gone
	ReasonUnobserved       = "Unobserved"       // the StatefulSet controller has yet to see the set, or to adopt or count its pods
	ReasonReplacing        = "Replacing"        // the set is being made anew around its pods
	ReasonTooLarge         = "TooLarge"         // the set does not fit into the record, and so is not replaced
	ReasonRecordUnreadable = "RecordUnreadable" // the record is damaged, or from a newer release
	ReasonNotListed        = "NotListed"        // the set has pods or claims that the request never shows
	ReasonClaimDeleting    = "ClaimDeleting"    // a claim has been deleted, and would go with its pod

	ReasonRevisionLost     = "RevisionLost"     // see Request.ReplaceLost
	ReasonTemplateRefused  = "TemplateRefused"  // the server would not admit a pod's successor, or may not
	ReasonDisruptionBudget = "DisruptionBudget" // a PodDisruptionBudget allows no eviction now
	ReasonGroup            = "Group"            // another set of the group has a pod down
	ReasonPreparing        = "Preparing"        // Before has said "not yet"
	ReasonFinishing        = "Finishing"        // After has
	ReasonHookFailed       = "HookFailed"       // one of them has returned an error
)
