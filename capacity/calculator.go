package capacity

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/enum"
)

// A Calculator predicts what machines will hold, from an estimate at first and from measurements once it
// has observed their nodes. What it learns stays in the process and is bounded; after a restart it
// estimates until it has observed the nodes again.
//
// It is safe for concurrent use, and predictions do not wait for each other. The zero value has the default
// options. It must not be copied.
type Calculator struct {
	custom *settings
	cache  cache
}

// NewCalculator returns a Calculator that has observed nothing.
func NewCalculator(opts ...Option) (*Calculator, error) {
	s := defaultSettings
	for i, o := range opts {
		if o == nil {
			return nil, refuse(field.Required(field.NewPath("opts").Index(i), ""))
		}
		if err := o.apply(&s); err != nil {
			return nil, err
		}
	}
	return &Calculator{custom: &s}, nil
}

func (c *Calculator) settings() *settings {
	if c.custom == nil {
		return &defaultSettings
	}
	return c.custom
}

// Prediction is the status that a machine's node is expected to report.
type Prediction struct {
	// Capacity and Allocatable lack ephemeral-storage if DiskSource is Unknown.
	Capacity, Allocatable corev1.ResourceList

	// KubeReserved, SystemReserved and Eviction are what lies between the two, as Karpenter's
	// InstanceTypeOverhead takes it: without huge pages, which Karpenter subtracts itself.
	KubeReserved, SystemReserved, Eviction corev1.ResourceList

	// MemorySource and DiskSource say what those two capacities rest on.
	MemorySource, DiskSource Source

	// DiskUnreported says that the kubelet is set to report no ephemeral-storage, so that the scheduler will turn
	// away a pod that asks for some. DiskSource is then Unknown.
	DiskUnreported bool
}

// Source is what a predicted capacity rests on.
type Source int8

const (
	// Unknown means that there is no figure, which is not to say that there is none of the resource. A disk
	// is unknown if it was neither advertised nor measured, or if the kubelet is set not to report it.
	Unknown Source = iota
	// Estimated is the advertised size less an [Overhead].
	Estimated
	// Measured is the smallest size that a node of this machine has reported.
	Measured
)

var sourceNames = []string{"Unknown", "Estimated", "Measured"}

// String returns the name of the constant.
func (s Source) String() string { return enum.Name("Source", s, sourceNames...) }

// MarshalText gives the name of the constant, so that it reads well as JSON.
func (s Source) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (s *Source) UnmarshalText(text []byte) error {
	return enum.Read("Source", s, text, sourceNames...)
}

// Predict returns what a node of machine m will report if its kubelet is as k describes. A nil k has
// declared nothing, and gets the [DefaultKubelet]. The errors are those of [Allocatable]; with
// [ErrOverReserved], skip this machine, unless it is [ErrOnlyByEstimate] too and you want to try one.
func (c *Calculator) Predict(m Machine, k *Kubelet) (Prediction, error) {
	r, err := c.rulesFor(k)
	if err != nil {
		return Prediction{}, err
	}
	return c.predict(m, imageSet(m.Images), r)
}

// MachineResult is the outcome of [Calculator.PredictAll] for one machine.
type MachineResult struct {
	Prediction       // zero if there is an error
	Err        error // such as ErrOverReserved
}

// PredictAll is [Calculator.Predict] for a catalogue, and reads k only once. It returns a result for each
// machine, in order. Its own error is for a k that is valid on no machine.
func (c *Calculator) PredictAll(machines []Machine, k *Kubelet) ([]MachineResult, error) {
	r, err := c.rulesFor(k)
	if err != nil {
		return nil, err
	}
	results := make([]MachineResult, len(machines))
	var images string
	for i, m := range machines {
		if i == 0 || !slices.Equal(m.Images, machines[i-1].Images) {
			images = imageSet(m.Images)
		}
		results[i].Prediction, results[i].Err = c.predict(m, images, r)
	}
	return results, nil
}

func (c *Calculator) rulesFor(k *Kubelet) (*rules, error) {
	switch {
	case c == nil:
		return nil, missing("calculator")
	case k == nil:
		return c.settings().undeclared, nil
	}
	return rulesOf(k)
}

func (c *Calculator) predict(m Machine, images string, r *rules) (Prediction, error) {
	key, err := m.key(images)
	if err != nil {
		return Prediction{}, err
	}
	measured := c.cache.smallest(key)
	capacity := m.Advertised.DeepCopy()
	memorySource := setSize(capacity, memory, measured.memory, key.memory, c.settings().memory)
	diskSource := Unknown
	if r.reportsDisk {
		diskSource = setSize(capacity, disk, measured.disk, key.disk, c.settings().disk)
	}
	// Whatever the machine could take, a kubelet that is not told so stops at its default.
	if room, ok := capacity[pods]; ok && room.Value() > defaultMaxPods {
		delete(capacity, pods)
	}
	p, err := r.apply(capacity)
	if err != nil {
		if memorySource == Estimated {
			capacity[memory] = bytesOf(key.memory)
		}
		if diskSource == Estimated {
			capacity[disk] = bytesOf(key.disk)
		}
		if _, asAdvertised := r.apply(capacity); asAdvertised == nil {
			err = fmt.Errorf("%w (%w)", err, ErrOnlyByEstimate)
		}
		return Prediction{}, err
	}
	p.MemorySource, p.DiskSource, p.DiskUnreported = memorySource, diskSource, !r.reportsDisk
	return p, nil
}

// setSize puts the best figure for a resource into capacity. A size of zero is not known.
func setSize(capacity corev1.ResourceList, name corev1.ResourceName, measured, advertised int64, e estimator) Source {
	switch {
	case measured > 0:
		capacity[name] = bytesOf(measured)
		return Measured
	case advertised > 0:
		capacity[name] = bytesOf(e.visible(advertised))
		return Estimated
	}
	delete(capacity, name)
	return Unknown
}
