package capacity

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// Quantities are of any size and precision, and the cost of adding two grows with their exponents.
// These limits lie far beyond any machine and keep the arithmetic quick and within an int64.
const (
	maxAmount      = 1 << 60
	maxCPUs        = 1 << 20
	maxValueLength = 64
	maxExponent    = 30
)

const mebibyte = 1 << 20

var (
	errNotQuantity = errors.New("must be a quantity, such as 100m, 2 or 512Mi")
	errNegative    = errors.New("must not be negative")
	errOutOfRange  = errors.New("is out of range for a machine")
)

// parseAmount reads a quantity of the named resource.
func parseAmount(name corev1.ResourceName, text string) (resource.Quantity, error) {
	if len(text) > maxValueLength {
		return resource.Quantity{}, errNotQuantity
	}
	if e := strings.LastIndexAny(text, "eE"); e >= 0 {
		// Atoi gives 0 for what is no exponent, such as the rest of "1Ei", and saturates.
		if exponent, _ := strconv.Atoi(text[e+1:]); exponent < -maxExponent || exponent > maxExponent {
			return resource.Quantity{}, errOutOfRange
		}
	}
	q, err := resource.ParseQuantity(text)
	if err != nil {
		return resource.Quantity{}, errNotQuantity
	}
	if err := checkAmount(name, q); err != nil {
		return resource.Quantity{}, err
	}
	// A fraction such as 1.5Gi parses to a big decimal, which would slow down every sum that it is part of.
	for _, scale := range []resource.Scale{0, resource.Milli} {
		if small := resource.NewScaledQuantity(q.ScaledValue(scale), scale); quantity.Equal(*small, q) {
			small.Format = q.Format
			return *small, nil
		}
	}
	return q, nil
}

func checkAmount(name corev1.ResourceName, q resource.Quantity) error {
	limit := float64(maxAmount)
	if name == cpu {
		limit = maxCPUs
	}
	switch size := q.AsApproximateFloat64(); {
	case q.Sign() < 0:
		return errNegative
	case !(size <= limit), size == 0 && !q.IsZero():
		return errOutOfRange
	}
	return nil
}

// checkAmounts refuses a list that has an amount which no machine has. Of several, it names the first.
func checkAmounts(list corev1.ResourceList, path *field.Path) error {
	var (
		first corev1.ResourceName
		cause error
	)
	for name, q := range list {
		if err := checkAmount(name, q); err != nil && (cause == nil || name < first) {
			first, cause = name, err
		}
	}
	if cause != nil {
		return refuse(field.Invalid(path.Key(string(first)), field.OmitValueType{}, cause.Error()))
	}
	return nil
}

func bytesOf(n int64) resource.Quantity {
	return *resource.NewQuantity(n, resource.BinarySI)
}

func countOf(n int64) resource.Quantity {
	return *resource.NewQuantity(n, resource.DecimalSI)
}

// readable spells an amount for a message, where 1.5Mi says more than 1572864.
func readable(name corev1.ResourceName, q resource.Quantity) string {
	if size := q.AsApproximateFloat64(); (name == memory || name == disk) && size >= mebibyte {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", size/mebibyte), ".0") + "Mi"
	}
	return quantity.String(q)
}

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}
