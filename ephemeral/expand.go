package ephemeral

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// Expansion is the decision of [Expand].
type Expansion struct {
	// Patch is a JSON merge patch for the claim, or nil if there is nothing to write. It carries the claim's UID
	// and resourceVersion, so the server refuses it if the claim has changed since.
	Patch   []byte
	Reason  Reason
	Message string
	// EventType is the type of the Event that the claim's owner should get, or "" if there is nothing to report.
	// It is Warning when the claim will not become what the template asks for until somebody acts.
	EventType string
}

// Expand returns the patch that gives claim the size that template asks for, or why there is none. It needs the
// claim's storage class among classes. The first rule that applies decides:
//
//  1. If the template differs in an immutable field, only a new claim will do. Fields that it leaves out are not
//     compared, except that no volumeMode means Filesystem. Nor are labels and volumeAttributesClassName.
//  2. If the claim already requests that size, the reason tells how far the volume has come.
//  3. A smaller size is a shrink, unless the volume has not grown that far. Then the patch takes back a part
//     of the earlier expansion, which is the way out of one that failed. That needs Kubernetes 1.32.
//  4. A larger size needs a bound claim, and a class with allowVolumeExpansion.
//
// Any claim can be expanded, a StatefulSet's too, so it is for the caller to know that the claim is its own: see
// [OwnedBy]. Quota is checked when the patch is sent. A patch for a claim with neither UID nor resourceVersion
// would have no guard, and is an error.
func Expand(
	claim *corev1.PersistentVolumeClaim, template *corev1.PersistentVolumeClaimTemplate, classes []storagev1.StorageClass,
) (Expansion, error) {
	if err := checkExpansion(claim, template); err != nil {
		return Expansion{}, badInput(err)
	}
	size := quantity.Stored(template.Spec.Resources.Requests[corev1.ResourceStorage])
	reason, predicate := judgeSize(claim, size, classes)
	if paths := immutableChanges(claim, template); len(paths) > 0 {
		reason, predicate = ReasonImmutableField, "differs from its template in "+strings.Join(paths, ", ")+", which only a new claim can change"
	}

	expansion := Expansion{Reason: reason, Message: message("Claim %q %s.", claim.Name, predicate)}
	var err error
	switch reason {
	case ReasonExpandable, ReasonReduceExpansion:
		if claim.UID == "" && claim.ResourceVersion == "" {
			return Expansion{}, badInput(field.Required(field.NewPath("claim", "metadata", "resourceVersion"),
				"the patch needs it or a UID as a guard: pass the claim that the server stored"))
		}
		expansion.EventType = corev1.EventTypeNormal
		expansion.Patch, err = requestPatch(claim, size)
	case ReasonShrink, ReasonImmutableField, ReasonNotExpandable, ReasonExpansionInfeasible, ReasonExpansionError:
		expansion.EventType = corev1.EventTypeWarning
	}
	return expansion, err
}

func checkExpansion(claim *corev1.PersistentVolumeClaim, template *corev1.PersistentVolumeClaimTemplate) *field.Error {
	if claim == nil {
		return field.Required(field.NewPath("claim"), "")
	}
	if template == nil {
		return field.Required(field.NewPath("template"), "")
	}
	path := field.NewPath("template", "spec")
	// Rounding or comparing a number such as 1e999999999 would take minutes.
	for _, list := range []corev1.ResourceList{template.Spec.Resources.Requests, template.Spec.Resources.Limits} {
		for _, amount := range list {
			if !(math.Abs(amount.AsApproximateFloat64()) <= math.MaxInt64) {
				return field.Invalid(path.Child("resources"), field.OmitValueType{}, "an amount must be at most 8Ei")
			}
		}
	}
	return validateRequest(&template.Spec, path)
}

func judgeSize(claim *corev1.PersistentVolumeClaim, size resource.Quantity, classes []storagev1.StorageClass) (Reason, string) {
	request := quantity.Stored(claim.Spec.Resources.Requests[corev1.ResourceStorage])
	capacity, measured := claim.Status.Capacity[corev1.ResourceStorage]
	bound, holds := claim.Status.Phase == corev1.ClaimBound, quantity.Cmp(capacity, size) >= 0
	short := bound && measured && !holds
	fromTo := span(request, size)

	switch change := quantity.Cmp(size, request); {
	case change == 0 && short:
		return judgeProgress(&claim.Status, size)
	case change == 0:
		return ReasonUpToDate, "already requests " + quantity.String(size)
	case change < 0 && short && grownPast(&claim.Status, size):
		return ReasonShrink, "cannot shrink " + fromTo + ", since its volume has grown and only its file system has not"
	case change < 0 && short:
		return ReasonReduceExpansion, "can lower its request " + fromTo + ", since its volume has not grown that far"
	case change < 0:
		return ReasonShrink, "cannot shrink " + fromTo
	case !bound:
		return ReasonNotBound, "cannot grow " + fromTo + " until it is bound"
	}

	switch obstacle := classObstacle(claim, classes); {
	case obstacle == "":
		return ReasonExpandable, "can grow " + fromTo
	case holds:
		return ReasonUpToDate, "is bound to a volume that already holds " + quantity.String(capacity)
	default:
		return ReasonNotExpandable, "cannot grow " + fromTo + ", since " + obstacle
	}
}

// judgeProgress reads how a volume is doing that is smaller than its claim requests.
func judgeProgress(status *corev1.PersistentVolumeClaimStatus, request resource.Quantity) (Reason, string) {
	fromTo := span(status.Capacity[corev1.ResourceStorage], request)
	state := status.AllocatedResourceStatuses[corev1.ResourceStorage]
	if tried, ok := status.AllocatedResources[corev1.ResourceStorage]; ok && state == corev1.PersistentVolumeClaimControllerResizeInfeasible &&
		quantity.Cmp(tried, request) > 0 {
		// That failure was of a larger request, and the driver has yet to try this one.
		return ReasonExpanding, "is growing " + fromTo
	}
	failure := cmp.Or(condition(status, corev1.PersistentVolumeClaimControllerResizeError), condition(status, corev1.PersistentVolumeClaimNodeResizeError))
	switch {
	case state == corev1.PersistentVolumeClaimControllerResizeInfeasible, state == corev1.PersistentVolumeClaimNodeResizeInfeasible:
		return ReasonExpansionInfeasible, fmt.Sprintf("failed to grow %s (%s)%s", fromTo, state, driversWords(failure))
	case failure != nil:
		return ReasonExpansionError, fmt.Sprintf("failed to grow %s, and the driver will try again (%s)%s", fromTo, failure.Type, driversWords(failure))
	case condition(status, corev1.PersistentVolumeClaimFileSystemResizePending) != nil, state == corev1.PersistentVolumeClaimNodeResizePending:
		return ReasonFileSystemResizePending, "waits for a node to grow its file system " + fromTo + ", which some drivers do only when a pod starts"
	}
	return ReasonExpanding, "is growing " + fromTo
}

// grownPast reports whether the volume is larger than size already. A claim's capacity does not show that until a
// node has grown the file system too.
func grownPast(status *corev1.PersistentVolumeClaimStatus, size resource.Quantity) bool {
	if reached, ok := status.AllocatedResources[corev1.ResourceStorage]; ok && quantity.Cmp(reached, size) <= 0 {
		return false
	}
	state, stated := status.AllocatedResourceStatuses[corev1.ResourceStorage]
	return slices.Contains(nodeStates, state) || !stated && condition(status, corev1.PersistentVolumeClaimFileSystemResizePending) != nil
}

// nodeStates are those of an expansion whose controller has done its part.
var nodeStates = []corev1.ClaimResourceStatus{
	corev1.PersistentVolumeClaimNodeResizePending, corev1.PersistentVolumeClaimNodeResizeInProgress, corev1.PersistentVolumeClaimNodeResizeInfeasible,
}

// condition returns the condition of this type if it is true.
func condition(status *corev1.PersistentVolumeClaimStatus, kind corev1.PersistentVolumeClaimConditionType) *corev1.PersistentVolumeClaimCondition {
	for i := range status.Conditions {
		if c := &status.Conditions[i]; c.Type == kind && c.Status == corev1.ConditionTrue {
			return c
		}
	}
	return nil
}

func driversWords(failure *corev1.PersistentVolumeClaimCondition) string {
	if failure == nil || failure.Message == "" {
		return ""
	}
	return ": " + strings.TrimRight(failure.Message, ". \n")
}

// classObstacle says why the claim's class stands in the way of an expansion, or "".
func classObstacle(claim *corev1.PersistentVolumeClaim, classes []storagev1.StorageClass) string {
	name, _ := className(claim.Annotations, &claim.Spec)
	switch class := findClass(classes, name); {
	case name == "":
		return "it has no storage class"
	case class == nil:
		return fmt.Sprintf("its storage class %q was not found", name)
	case !ptr.Deref(class.AllowVolumeExpansion, false):
		return fmt.Sprintf("its storage class %q does not allow expansion", name)
	}
	return ""
}

func span(from, to resource.Quantity) string {
	return "from " + quantity.String(from) + " to " + quantity.String(to)
}

func requestPatch(claim *corev1.PersistentVolumeClaim, size resource.Quantity) ([]byte, error) {
	return json.Marshal(struct {
		Metadata metav1.ObjectMeta                `json:"metadata"`
		Spec     corev1.PersistentVolumeClaimSpec `json:"spec"`
	}{
		metav1.ObjectMeta{UID: claim.UID, ResourceVersion: claim.ResourceVersion},
		corev1.PersistentVolumeClaimSpec{
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
		},
	})
}
