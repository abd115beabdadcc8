package revision

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/enum"
	"github.com/reconcilekit/reconcilekit/internal/excerpt"
	"github.com/reconcilekit/reconcilekit/internal/isnil"
)

// History is what [Sync] decides from. Owner and Template are required.
type History struct {
	// Owner is the object whose template this is, as the server stored it.
	Owner metav1.Object
	// OwnerKind is needed unless Owner holds its own apiVersion and kind, which a typed object from a client
	// often does not.
	OwnerKind schema.GroupVersionKind
	// Namespace is where an owner without one keeps its revisions.
	Namespace string

	// Template is what members are to be made from: a *corev1.PodTemplateSpec, or a value of any type that
	// encoding/json can write and read back. Leave out what should replace no member, such as the replica count.
	Template any

	// Revisions are the existing ones, in any order. They may include those of other owners.
	Revisions []appsv1.ControllerRevision
	// Labels go on each new revision, and a revision without a controller is adopted if it carries them all.
	// Give the labels that select the owner's pods.
	Labels map[string]string
	// Limit is how many unused revisions to keep: 10 if nil, and all if negative.
	Limit *int32

	// Pods are the owner's pods. Each uses the revision that its label names, and the one that it is being
	// resized to. A pod without that label is an error.
	Pods []corev1.Pod
	// RevisionLabel is the label that names a pod's revision. The default is "controller-revision-hash".
	RevisionLabel string
	// Members are whatever else uses a revision, such as machines.
	Members []Member
	// Replicas is how many members must be ready at the update revision before it becomes the current one.
	// If it is nil, that is all there are, and at least one.
	Replicas *int32

	// Current is [Result.Current] of the last pass, from the owner's status. It is empty at first.
	Current string
}

// Member is something made from a revision.
type Member struct {
	// Revision is the ID of the revision that it has. It is required.
	Revision string
	// Target is the ID of the revision that it is being updated to in place, if any.
	Target string
	// Ready says that it works, and is not being deleted.
	Ready bool
}

// Result is what [Sync] decided. It names revisions by ID: the value for a member's label.
type Result struct {
	// Update is the revision that holds the template: the one for members to move to.
	Update string
	// Current is the revision that members had before the rollout. Store it in the owner's status.
	Current string
	// Promoted says that Current has moved up to Update in this pass, since every member is ready at it.
	Promoted bool

	// Reason and Message say how Update was chosen.
	Reason  Reason
	Message string

	// Steps are to be sent in order, before any member is made from Update. A settled history has none.
	Steps []Step

	// Revisions holds the update revision, the current one and those in use, by ID. Pass one to [PodTemplate]
	// or [Decode].
	Revisions map[string]*appsv1.ControllerRevision
	// Unreadable lists the IDs in use whose revision is missing or cannot be decoded. Nothing says whether their
	// members are outdated. A cache may merely be behind, so replace a member only if its revision is [Result.Lost].
	Unreadable []string

	lost    []string
	aliases map[string]string
	stamp   podStamp
}

// Resolve returns the ID to plan with for a member that is labelled id: [Result.Update] if the two revisions mean
// the same, and otherwise id. Two such revisions come about when an upgrade of Kubernetes made a StatefulSet
// store its template again, or when a takeover is half done.
func (r Result) Resolve(id string) string {
	if resolved, ok := r.aliases[id]; ok {
		return resolved
	}
	return id
}

// Lost reports whether a revision in use is gone: [SyncWith] has not found it on the server. One that only the cache
// lacks is not lost, nor is one that is damaged or from a newer release. This is the value for resize.Request.FromLost.
func (r Result) Lost(id string) bool { return slices.Contains(r.lost, id) }

// Step is one request to the API server.
type Step struct {
	Action Action
	// Revision is the object to create, patch or delete.
	Revision *appsv1.ControllerRevision
	// Patch is the JSON merge patch for Adopt and Renumber.
	Patch []byte
	// Preconditions go with Delete, so that a revision that a rollback has just revived survives.
	Preconditions metav1.Preconditions

	Reason  Reason
	Message string
}

// Action says what a [Step] does. The zero value is none of the actions.
type Action int8

// The actions, in the order in which they come.
const (
	Adopt    Action = iota + 1 // patch an orphan to make the owner its controller
	Create                     // create the update revision
	Renumber                   // patch the update revision to make it the newest
	Delete                     // delete an unused revision that is beyond the limit
)

var actionNames = []string{"", "Adopt", "Create", "Renumber", "Delete"}

// String returns the action's name.
func (a Action) String() string { return enum.Name("Action", a, actionNames...) }

// MarshalText gives the action's name, so that it reads well as JSON.
func (a Action) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (a *Action) UnmarshalText(text []byte) error {
	return enum.Read("Action", a, text, actionNames...)
}

// Reason is why a decision was made, fit for an Event or a Condition.
type Reason string

// The reasons of a [Result].
const (
	ReasonUpToDate      Reason = "UpToDate"      // the newest revision holds the template
	ReasonNewTemplate   Reason = "NewTemplate"   // no revision holds it yet
	ReasonRolledBack    Reason = "RolledBack"    // an older revision holds it
	ReasonOwnerDeleting Reason = "OwnerDeleting" // nothing is written, so as not to race the garbage collector
)

// The reasons of a [Step], beside [ReasonNewTemplate] for Create and [ReasonRolledBack] for Renumber.
const (
	ReasonOrphaned    Reason = "Orphaned"    // Adopt: the revision has no controller
	ReasonBeyondLimit Reason = "BeyondLimit" // Delete: it is unused, and the limit leaves no room for it
)

const defaultLimit = 10

// complete checks h and fills in its defaults.
func (h *History) complete() *field.Error {
	owner := field.NewPath("Owner")
	if isnil.Pointer(h.Owner) {
		return field.Required(owner, "")
	}
	if typed, ok := h.Owner.(interface{ GetObjectKind() schema.ObjectKind }); ok && h.OwnerKind.Empty() {
		h.OwnerKind = typed.GetObjectKind().GroupVersionKind()
	}
	if h.Namespace == "" {
		h.Namespace = h.Owner.GetNamespace()
	}
	if h.RevisionLabel == "" {
		h.RevisionLabel = appsv1.ControllerRevisionHashLabelKey
	}
	switch {
	case h.Owner.GetName() == "" || h.Owner.GetUID() == "":
		return field.Required(owner, "it needs a name and a UID: pass the object that the server stored")
	case h.OwnerKind.Kind == "" || h.OwnerKind.Version == "":
		return field.Required(field.NewPath("OwnerKind"), "the owner does not hold its own apiVersion and kind")
	case h.Namespace == "":
		return field.Required(field.NewPath("Namespace"), "the owner has none, and revisions need one")
	case h.Owner.GetNamespace() != "" && h.Namespace != h.Owner.GetNamespace():
		return field.Invalid(field.NewPath("Namespace"), h.Namespace, "an owner cannot own objects in another namespace")
	case h.Replicas != nil && *h.Replicas < 0:
		return field.Invalid(field.NewPath("Replicas"), *h.Replicas, "must not be negative")
	}
	if h.RevisionLabel != appsv1.ControllerRevisionHashLabelKey {
		if err := first(metavalidation.ValidateLabelName(h.RevisionLabel, field.NewPath("RevisionLabel"))); err != nil {
			return err
		}
	}
	return h.checkMembers()
}

// checkMembers refuses a member that names no revision, whose own would look unused and be deleted.
func (h *History) checkMembers() *field.Error {
	for i := range h.Pods {
		if pod := &h.Pods[i]; pod.Labels[h.RevisionLabel] == "" {
			path := field.NewPath("Pods").Index(i).Child("metadata", "labels").Key(h.RevisionLabel)
			return field.Required(path, "it names the revision of pod "+pod.Name)
		}
	}
	for i, member := range h.Members {
		if member.Revision == "" {
			return field.Required(field.NewPath("Members").Index(i).Child("Revision"), "")
		}
	}
	return nil
}

// first returns the same error whatever order a map's errors came in.
func first(errs field.ErrorList) (least *field.Error) {
	for _, err := range errs {
		if least == nil || err.Error() < least.Error() {
			least = err
		}
	}
	return least
}

func badInput(err *field.Error) error {
	return fmt.Errorf("revision: %w", excerpt.Error(err))
}

// invalid leaves the value out, since a template may hold secrets.
func invalid(path *field.Path, cause error) *field.Error {
	return field.Invalid(path, field.OmitValueType{}, cause.Error())
}
