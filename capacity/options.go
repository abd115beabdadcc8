package capacity

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// An Option configures a [Calculator]. Of two of a kind, the later holds.
type Option interface {
	apply(*settings) error
}

type option func(*settings) error

func (o option) apply(s *settings) error { return o(s) }

type settings struct {
	memory, disk estimator
	undeclared   *rules
	isOurs       func(*corev1.Node) bool
	maxMachines  int
}

var defaultSettings = settings{
	memory: estimator{fixed: 256 * mebibyte, fraction: 0.05},
	disk:   estimator{fixed: 256 * mebibyte, fraction: 0.075},
	undeclared: func() *rules {
		r, _ := compile(&Kubelet{KubeReserved: map[string]string{"cpu": "100m", "memory": "100Mi"}}, nil)
		return r
	}(),
	isOurs:      func(*corev1.Node) bool { return true },
	maxMachines: 10_000,
}

// MemoryOverhead sets how memory is estimated until it has been measured. The default is 256Mi and 5%.
// Karpenter providers use a flat Overhead{Fraction: 0.075}; see [ParseVMMemoryOverheadPercent].
func MemoryOverhead(o Overhead) Option {
	return option(func(s *settings) (err error) {
		s.memory, err = o.estimator(field.NewPath("MemoryOverhead"))
		return err
	})
}

// DiskOverhead sets how the kubelet's filesystem is estimated from the size of the disk until it has been
// measured. The default is 256Mi and 7.5%. An image with large partitions of its own needs a larger Fixed.
func DiskOverhead(o Overhead) Option {
	return option(func(s *settings) (err error) {
		s.disk, err = o.estimator(field.NewPath("DiskOverhead"))
		return err
	})
}

// DefaultKubelet sets what stands in for a nil [Kubelet]. The default reserves 100m of CPU and 100Mi of
// memory and has the default thresholds. It is never mixed into a Kubelet that is not nil.
func DefaultKubelet(k Kubelet) Option {
	r, errs := compile(&k, field.NewPath("DefaultKubelet"))
	return option(func(s *settings) error {
		if len(errs) > 0 {
			return refuse(errs[0])
		}
		s.undeclared = r
		return nil
	})
}

// NodeFilter makes [Calculator.Observe] and [Calculator.CheckDrift] pass over the nodes for which isOurs is
// false, such as those with another provider's spec.providerID. It may be called from many goroutines.
func NodeFilter(isOurs func(*corev1.Node) bool) Option {
	return option(func(s *settings) error {
		if isOurs == nil {
			return missing("NodeFilter")
		}
		s.isOurs = isOurs
		return nil
	})
}

// MaxMachines sets for how many machines readings are kept; the default is 10,000. Beyond that, the one
// that was observed longest ago makes room.
func MaxMachines(n int) Option {
	return option(func(s *settings) error {
		if n < 1 {
			return refuse(field.Invalid(field.NewPath("MaxMachines"), n, "must be at least 1"))
		}
		s.maxMachines = n
		return nil
	})
}
