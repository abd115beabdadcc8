package statefulset

import (
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
)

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

// The reasons of Ready and of problems. Beside these stand those of package pass, those of packages rollout and resize
// for a pod, and those of ephemeral.Expand for a claim.
const (
	ReasonTerminating      = "Terminating"      // someone has deleted the set; it is created again once it is gone
	ReasonUnobserved       = "Unobserved"       // the StatefulSet controller has yet to see the set, or to adopt or count its pods
	ReasonReplacing        = "Replacing"        // the set is being made anew with larger claim templates
	ReasonTooLarge         = "TooLarge"         // the set does not fit into the record, and so is not replaced
	ReasonRecordUnreadable = "RecordUnreadable" // the record is damaged, or from a newer release

	ReasonRevisionLost    = roll.ReasonRevisionLost    // "RevisionLost": see Request.ReplaceLost
	ReasonTemplateRefused = roll.ReasonTemplateRefused // "TemplateRefused": the server would not make a pod from the template
)
