package capacity

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ErrOverReserved means that a kubelet's settings are valid but this machine is too small for them, so the
// kubelet would not start there. Skip the machine: a larger one may do. Test for it with [errors.Is].
var ErrOverReserved = errors.New("the machine is too small for its reservations")

func refuse(err *field.Error) error {
	return fmt.Errorf("capacity: %w", err)
}

func missing(argument string) error {
	return refuse(field.Required(field.NewPath(argument), ""))
}

func overReserved(err *field.Error) error {
	return fmt.Errorf("capacity: %w: %w", ErrOverReserved, err)
}

// clip shortens a user's text, so that an error that quotes it still fits in a condition.
func clip(text string) string {
	const limit = 160
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
