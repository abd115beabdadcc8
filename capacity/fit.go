package capacity

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// Fit says whether some pods have room on a node together. It judges room alone: not affinity, taints, ports or
// volumes.
type Fit struct {
	// Fits is true if nothing is short, which leaves open what is Unknown.
	Fits bool
	// Short has each resource of which the pods take more than there is, and how much more. Each pod takes one
	// of the resource "pods".
	Short corev1.ResourceList
	// Unknown lists, in order, the resources that the pods ask for and a [Prediction] has no figure for, such as
	// a disk that was neither advertised nor measured.
	Unknown []corev1.ResourceName

	Reason  Reason
	Message string
}

// Fit compares pods, each given by its [Requests], with the predicted allocatable. Include the DaemonSets' pods
// that the node will get. A cpu or a disk without a figure is unknown, unless the disk is
// [Prediction.DiskUnreported]. Of any other resource there is then none.
//
// The zero Prediction, which comes with an error, is an error here too.
func (p Prediction) Fit(pods ...corev1.ResourceList) (Fit, error) {
	path := field.NewPath("prediction", "allocatable")
	if p.DiskUnreported {
		return fit(p.Allocatable, path, pods, cpu)
	}
	return fit(p.Allocatable, path, pods, cpu, disk)
}

// FitNode is [Prediction.Fit] for a node that exists. Include the pods that are bound to it and have not finished.
// Nothing is unknown: as for the scheduler, a node has none of a resource that it does not report.
func FitNode(node *corev1.Node, pods ...corev1.ResourceList) (Fit, error) {
	if node == nil {
		return Fit{}, missing("node")
	}
	return fit(node.Status.Allocatable, field.NewPath("node", "status", "allocatable"), pods)
}

func fit(allocatable corev1.ResourceList, path *field.Path, requests []corev1.ResourceList, unknownIfAbsent ...corev1.ResourceName) (Fit, error) {
	if len(allocatable) == 0 {
		return Fit{}, refuse(field.Required(path, ""))
	}
	if err := checkAmounts(allocatable, path); err != nil {
		return Fit{}, err
	}
	taken, err := sumOf(requests)
	if err != nil {
		return Fit{}, err
	}
	f := Fit{Fits: true, Reason: ReasonFits, Message: "The pods fit."}
	var short, unknown []string
	for _, name := range slices.Sorted(maps.Keys(taken)) {
		room, known := allocatable[name]
		switch excess := quantity.Sub(taken[name], scheduled(name, room)); {
		case excess.Sign() <= 0:
		case !known && slices.Contains(unknownIfAbsent, name):
			f.Unknown, unknown = append(f.Unknown, name), append(unknown, string(name))
		default:
			if f.Short == nil {
				f.Short = corev1.ResourceList{}
			}
			f.Short[name], short = excess, append(short, string(name)+" is short by "+quantity.String(excess))
		}
	}
	switch {
	case len(short) > 0:
		f.Fits, f.Reason, f.Message = false, ReasonInsufficient, "The pods do not fit: "+excerpt.Of(strings.Join(short, ", "))+"."
	case len(unknown) > 0:
		f.Reason, f.Message = ReasonRoomUnknown, "Nothing is known to be short, but there is no figure for "+strings.Join(unknown, " or ")+"."
	}
	return f, nil
}

func sumOf(requests []corev1.ResourceList) (corev1.ResourceList, error) {
	sum := corev1.ResourceList{}
	for i, pod := range requests {
		if err := checkAmounts(pod, field.NewPath("pods").Index(i)); err != nil {
			return nil, err
		}
		for name, q := range pod {
			sum[name] = quantity.Add(sum[name], scheduled(name, q))
		}
	}
	sum[pods] = countOf(int64(len(requests)))
	return sum, nil
}

// scheduled rounds up as the scheduler does, for each pod and for the node: to millicores, or else to whole units.
func scheduled(name corev1.ResourceName, q resource.Quantity) resource.Quantity {
	switch {
	case q.IsZero():
		return resource.Quantity{}
	case name == cpu:
		return quantity.Stored(q)
	}
	return quantity.RoundUp(q, 0)
}
