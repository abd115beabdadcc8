package capacity

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

// ErrOverReserved means that a kubelet's settings are valid but this machine is too small for them, so the
// kubelet would not start there. Skip the machine: a larger one may do. Test for it with [errors.Is].
var ErrOverReserved = errors.New("the machine is too small for its reservations")

// ErrOnlyByEstimate comes beside [ErrOverReserved] when the machine is large enough as advertised, and too small
// only once the estimated [Overhead] is off. That estimate errs low, most of all under 1Gi, so its kubelet may well
// start. To find out, launch one and [Calculator.Observe] its node.
var ErrOnlyByEstimate = errors.New("by estimate, though not as advertised")

func refuse(err *field.Error) error {
	return fmt.Errorf("capacity: %w", excerpt.Error(err))
}

func missing(argument string) error {
	return refuse(field.Required(field.NewPath(argument), ""))
}

func overReserved(err *field.Error) error {
	return fmt.Errorf("capacity: %w: %w", ErrOverReserved, err)
}
