// Package quantity compares and adds resource quantities without changing them.
//
// The methods of [resource.Quantity] are not safe on objects from a shared cache: Cmp, Sub and String can
// each rewrite their receiver, and a copy by value shares its big decimal with the original.
package quantity

import (
	"cmp"
	"math"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Cmp returns -1, 0 or 1 as a is less than, equal to or greater than b.
func Cmp(a, b resource.Quantity) int {
	if a.IsZero() || b.IsZero() { // a zero may have any exponent
		return cmp.Compare(a.Sign(), b.Sign())
	}
	// These methods switch the representation of the copies, but never write to a shared decimal.
	if size := a.AsApproximateFloat64() - b.AsApproximateFloat64(); !math.IsInf(size, 0) && !math.IsNaN(size) {
		return a.Cmp(b)
	}
	// Cmp would write out 1e999999999 digit by digit, so the number of digits decides where it can.
	if a.Sign() != b.Sign() {
		return cmp.Compare(a.Sign(), b.Sign())
	}
	if order := cmp.Compare(digits(a), digits(b)); order != 0 {
		return order * a.Sign()
	}
	return a.Cmp(b)
}

// digits returns how many digits q has before its decimal point.
func digits(q resource.Quantity) int {
	decimal := q.AsDec()
	return len(strings.TrimPrefix(decimal.UnscaledBig().String(), "-")) - int(decimal.Scale())
}

// Equal reports whether a and b are the same amount, however they are spelled.
func Equal(a, b resource.Quantity) bool {
	return a == b || Cmp(a, b) == 0
}

// EqualStored reports whether a and b are the same once the API server has stored them in a ResourceList.
func EqualStored(a, b resource.Quantity) bool {
	return Equal(a, b) || Cmp(Stored(a), Stored(b)) == 0
}

// Stored returns q as the API server keeps it in a ResourceList: rounded up to a thousandth.
func Stored(q resource.Quantity) resource.Quantity {
	return RoundUp(q, resource.Milli)
}

// RoundUp returns q rounded away from zero to a multiple of 10^scale.
func RoundUp(q resource.Quantity, scale resource.Scale) resource.Quantity {
	if q.IsZero() {
		return resource.Quantity{Format: q.Format} // rounding 0e-999999999 would take minutes
	}
	q = q.DeepCopy()
	q.RoundUp(scale)
	return q
}

// Add returns a + b.
func Add(a, b resource.Quantity) resource.Quantity {
	sum := a.DeepCopy()
	sum.Add(b)
	return sum
}

// Sub returns a - b.
func Sub(a, b resource.Quantity) resource.Quantity {
	difference := a.DeepCopy()
	difference.Sub(b)
	return difference
}

// String returns the canonical spelling of q.
func String(q resource.Quantity) string {
	q = q.DeepCopy()
	return q.String()
}
