package capacity

import (
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

// Overhead is how much of an advertised size a guest never sees: Fixed, plus Fraction of the size rounded
// up to a whole MiB. The zero value is no overhead.
type Overhead struct {
	Fixed    resource.Quantity
	Fraction float64 // at least 0 and below 1
}

// ParseVMMemoryOverheadPercent reads the VM_MEMORY_OVERHEAD_PERCENT setting of Karpenter providers, for
// [MemoryOverhead]. Despite its name that is a fraction: "0.075" is 7.5%, which is also what an empty value
// means. "0" is no overhead. A value of 1 or more, a negative one, NaN, and text over 64 bytes are errors.
func ParseVMMemoryOverheadPercent(value string) (Overhead, error) {
	const conventional = 0.075
	text := strings.TrimSpace(value)
	if text == "" {
		return Overhead{Fraction: conventional}, nil
	}
	if len(text) <= maxValueLength {
		if fraction, err := strconv.ParseFloat(text, 64); err == nil && isFraction(fraction) {
			return Overhead{Fraction: fraction}, nil
		}
	}
	return Overhead{}, refuse(field.Invalid(field.NewPath("VM_MEMORY_OVERHEAD_PERCENT"), excerpt.Of(value), wantFraction))
}

const wantFraction = "must be at least 0 and below 1, such as 0.075 for 7.5%"

func isFraction(f float64) bool {
	return 0 <= f && f < 1
}

// estimator is an Overhead that has been checked.
type estimator struct {
	fixed    int64
	fraction float64
}

func (o Overhead) estimator(path *field.Path) (estimator, error) {
	if err := checkAmount(memory, o.Fixed); err != nil {
		return estimator{}, refuse(field.Invalid(path.Child("Fixed"), field.OmitValueType{}, err.Error()))
	}
	if !isFraction(o.Fraction) {
		return estimator{}, refuse(field.Invalid(path.Child("Fraction"), o.Fraction, wantFraction))
	}
	return estimator{fixed: o.Fixed.Value(), fraction: o.Fraction}, nil
}

func (e estimator) visible(advertised int64) int64 {
	proportional := int64(math.Ceil(float64(advertised)*e.fraction/mebibyte)) * mebibyte
	return max(0, advertised-e.fixed-proportional)
}
