package capacity

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// Observation is what [Calculator.Observe] made of a node.
type Observation struct {
	// Changed is true if predictions for the machine now differ, so that any which you keep are stale.
	Changed bool
	Reason  Reason
	Message string
}

// Observe records the memory and disk capacity of a node that was launched as m. From then on, predictions
// for m use the smallest reading in place of the estimate, even where the estimate was lower. Call it on
// every reconcile of a node: a repeated reading only renews its time, for [Calculator.Expire].
//
// m.Images must be those that this node was launched with, not those that a new one would get. Otherwise
// an old node's reading is filed under a new image, which may leave less memory.
//
// A node that cannot be trusted is passed over with a reason, and no error. Memory is plausible from half
// of the advertised size up to all of it; a disk from a tenth up to 110%, or at any size above zero if none
// was advertised. A node with more huge pages than m advertises is passed over too. A zero now is an error.
func (c *Calculator) Observe(node *corev1.Node, m Machine, now time.Time) (Observation, error) {
	switch {
	case c == nil:
		return Observation{}, missing("calculator")
	case node == nil:
		return Observation{}, missing("node")
	case now.IsZero():
		return Observation{}, missing("now")
	}
	// Before m is checked, since the caller may have no machine to give for such a node.
	if reason, message := c.distrust(node); reason != "" {
		return Observation{Reason: reason, Message: message}, nil
	}
	if m.Type == "" {
		return Observation{}, refuse(field.Required(field.NewPath("machine", "type"), "readings are kept by type"))
	}
	key, err := m.key(imageSet(m.Images))
	if err != nil {
		return Observation{}, err
	}
	if err := checkAmounts(node.Status.Capacity, field.NewPath("node", "status", "capacity")); err != nil {
		return Observation{}, err
	}

	reported := sizes{memory: node.Status.Capacity.Memory().Value(), disk: node.Status.Capacity.StorageEphemeral().Value()}
	if reported.memory < key.memory/2 || reported.memory > key.memory {
		return Observation{
			Reason:  ReasonImplausibleMemory,
			Message: implausible(node, memory, reported.memory, key.memory) + ".",
		}, nil
	}
	if name, found := unadvertisedHugePages(node, m); found {
		return Observation{
			Reason: ReasonUnadvertisedHugePages,
			Message: implausible(node, name, node.Status.Capacity.Name(name, "").Value(), m.Advertised.Name(name, "").Value()) +
				", so predictions for " + m.Type + " overstate memory until its huge pages are advertised.",
		}, nil
	}
	if _, hasDisk := node.Status.Capacity[disk]; hasDisk && !plausibleDisk(reported.disk, key.disk) {
		return Observation{
			Changed: c.cache.add(key, sizes{memory: reported.memory}, now, c.settings().maxMachines),
			Reason:  ReasonImplausibleDisk,
			Message: implausible(node, disk, reported.disk, key.disk) + ", so only its memory is recorded.",
		}, nil
	}

	message := fmt.Sprintf("Node %s reports %s of memory", node.Name, readable(memory, bytesOf(reported.memory)))
	if reported.disk > 0 {
		message += fmt.Sprintf(" and %s of disk", readable(disk, bytesOf(reported.disk)))
	}
	if c.cache.add(key, reported, now, c.settings().maxMachines) {
		return Observation{Changed: true, Reason: ReasonLearned, Message: message + ", which changes predictions for " + m.Type + "."}, nil
	}
	return Observation{Reason: ReasonNothingNew, Message: message + ", no less than is known for " + m.Type + "."}, nil
}

// unadvertisedHugePages finds a size of which the node has more than m says. They come out of its allocatable
// memory, which a reading of capacity would not show.
func unadvertisedHugePages(node *corev1.Node, m Machine) (first corev1.ResourceName, found bool) {
	for name, reported := range node.Status.Capacity {
		if isHugePages(name) && quantity.Cmp(reported, m.Advertised[name]) > 0 && (!found || name < first) {
			first, found = name, true
		}
	}
	return first, found
}

// plausibleDisk is lenient: images take partitions of their own, and catalogues write GB for GiB.
func plausibleDisk(reported, advertised int64) bool {
	return reported > 0 && (advertised == 0 || advertised/10 <= reported && reported <= advertised+advertised/10)
}

func implausible(node *corev1.Node, name corev1.ResourceName, reported, advertised int64) string {
	return fmt.Sprintf("Node %s reports %s of %s where %s is advertised",
		node.Name, readable(name, bytesOf(reported)), name, readable(name, bytesOf(advertised)))
}

// distrust says why nothing should be concluded from a node's status, or returns no reason.
func (c *Calculator) distrust(node *corev1.Node) (Reason, string) {
	if !c.settings().isOurs(node) {
		return ReasonOtherProvider, fmt.Sprintf("Node %s belongs to another provider.", node.Name)
	}
	if !slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	}) {
		return ReasonNotReady, fmt.Sprintf("Node %s is not Ready.", node.Name)
	}
	for _, taint := range node.Spec.Taints {
		if slices.Contains(unregisteredTaints, taint.Key) {
			return ReasonNotRegistered, fmt.Sprintf("Node %s still has the taint %s.", node.Name, taint.Key)
		}
	}
	for _, name := range [...]corev1.ResourceName{memory, cpu} {
		if reported := node.Status.Capacity[name]; reported.Sign() <= 0 {
			return ReasonZeroCapacity, fmt.Sprintf("Node %s reports no %s.", node.Name, name)
		}
	}
	return "", ""
}

// Forget drops the readings of m, which is then estimated again. It reports whether there were any.
func (c *Calculator) Forget(m Machine) bool {
	key, err := m.key(imageSet(m.Images))
	return c != nil && err == nil && c.cache.forget(key)
}

// Expire drops the readings that were last observed before cutoff, and returns for how many machines that
// changes predictions. The smallest of a machine's later readings takes over, or else the estimate.
// Nothing expires unless you call it.
func (c *Calculator) Expire(cutoff time.Time) int {
	if c == nil {
		return 0
	}
	return c.cache.expire(cutoff)
}
